// One file of a skill. Whoever may deploy chooses its bytes, so it is shown as plain text or saved, and never opened.
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { LinkedFile } from "../../schema/catalog/skill-files.ts";
import { useResource } from "../resource.ts";
import { useClient } from "../session.ts";
import { Loaded } from "./states.tsx";

/** A longer text would stall the page. */
const SHOWN_BYTES = 256 * 1024;

export function FileContent({ skill, file }: { skill: string; file: LinkedFile }): VNode {
  const client = useClient();
  // The link's query names the layers and the version that listed the file.
  const query = Object.fromEntries(new URL(file.url).searchParams);
  const resource = useResource(file.sha256, () => client.skillBytes(skill, file.path, query));
  const section = useRef<HTMLElement>(null);
  // It stands below a list that may be long.
  useLayoutEffect(() => void section.current?.scrollIntoView({ block: "nearest" }), [resource.value]);
  return (
    <section class="skill-file" ref={section}>
      <Loaded resource={resource}>
        {(bytes) => (
          <>
            <div class="heading">
              <h3>{file.path}</h3>
              <button type="button" onClick={() => save(file.path, bytes)}>
                Download
              </button>
            </div>
            <Preview bytes={bytes} />
          </>
        )}
      </Loaded>
    </section>
  );
}

function Preview({ bytes }: { bytes: Uint8Array }): VNode {
  if (bytes.length > SHOWN_BYTES) return <p class="muted">Too large to show.</p>;
  // As git tells a binary file from a text.
  if (bytes.includes(0)) return <p class="muted">A binary file.</p>;
  return <pre>{new TextDecoder().decode(bytes)}</pre>;
}

/** A plain link to the server would carry no token. */
function save(path: string, bytes: Uint8Array<ArrayBuffer>): void {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  anchor.download = path.replace(/.*\//, "");
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}
