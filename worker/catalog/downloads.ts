// Links to a skill's files, and the answers that send them. Anyone who may deploy chooses these bytes, and the
// dashboard's token lives on the same origin, so a browser must save them and never show or run them.
import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { AppEnv } from "../http/routing.ts";
import { publicOrigin } from "../settings.ts";

export const DOWNLOAD_ANSWER = {
  content: { "application/octet-stream": { schema: z.string().meta({ format: "binary" }) } },
  description: "The bytes, as an attachment",
};

/** A link below a skill, for the layers that the request selects. It names the version, so it outlives a deploy. */
export function skillUrl(c: Context<AppEnv>, version: string, ...segments: string[]): string {
  const url = new URL(`/v1/skills/${segments.map(encodeURIComponent).join("/")}`, publicOrigin(c.env, c.req.url));
  for (const key of ["user", "project"]) {
    const layer = c.req.query(key);
    if (layer !== undefined) url.searchParams.set(key, layer);
  }
  url.searchParams.set("version", version);
  return url.href;
}

interface Attachment {
  name: string;
  type: string;
  sha256: string;
}

export function download(chunks: AsyncIterator<Uint8Array>, { name, type, sha256 }: Attachment): Response {
  const filename = name.replace(/.*\//, "").replace(/[^\w.-]/g, "_");
  const body = new ReadableStream<Uint8Array>(
    {
      async pull(controller): Promise<void> {
        const next = await chunks.next();
        if (next.done) controller.close();
        else controller.enqueue(next.value);
      },
    },
    // Nothing is read for an answer that becomes a 304.
    { highWaterMark: 0 },
  );
  return new Response(body, {
    headers: {
      "content-type": type,
      "content-disposition": `attachment; filename="${filename}"`,
      "content-security-policy": "sandbox; default-src 'none'",
      "x-content-type-options": "nosniff",
      etag: `"${sha256}"`,
    },
  });
}
