import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { LogPage } from "../../schema/swarm/swarm.ts";
import { count, plainText } from "../format.ts";
import { Loaded } from "../parts/states.tsx";
import { useResource } from "../resource.ts";
import { useClient } from "../session.ts";

const POLL_MS = 700;
const KEPT_CHARACTERS = 300_000;
const NEAR_END = 24;

interface KeptLog extends LogPage {
  /** Its beginning was dropped, to keep the page quick. */
  isCut: boolean;
}

export function Log({ swarm, attempt }: { swarm: string; attempt: string }): VNode {
  const client = useClient();
  const readOn = async (read: KeptLog | undefined): Promise<KeptLog> => {
    const page = await client.log(swarm, attempt, read?.next);
    const text = (read?.text ?? "") + page.text;
    const isCut = read?.isCut === true || text.length > KEPT_CHARACTERS;
    return { ...page, text: text.slice(-KEPT_CHARACTERS), isCut };
  };
  const resource = useResource(attempt, readOn, ({ done }) => (done ? null : POLL_MS));
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [resource.value?.next]);

  return (
    <Loaded resource={resource}>
      {({ text, done, isCut }) => (
        <>
          {isCut && (
            <p class="notice pending">This log is cut: only its last {count(KEPT_CHARACTERS)} characters are shown.</p>
          )}
          <pre
            class="log"
            ref={box}
            onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
              follows.current = scrollHeight - scrollTop - clientHeight < NEAR_END;
            }}
          >
            {plainText(text) || (done ? "It wrote nothing." : "Nothing yet…")}
          </pre>
        </>
      )}
    </Loaded>
  );
}
