import { cutText } from "../../schema/text.ts";

/** The start of a body as text, cut to `maxBytes`. The rest is not downloaded. */
export async function readStart(body: ReadableStream, maxBytes: number): Promise<string> {
  let text = "";
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.length > maxBytes) break;
  }
  return cutText(text, maxBytes);
}
