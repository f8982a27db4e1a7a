import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { LogPage } from "../../schema/swarm/swarm.ts";
import { plainText } from "../format.ts";
import { Loaded } from "../parts/states.tsx";
import { useResource } from "../resource.ts";
import { useClient } from "../session.ts";

const POLL_MS = 700;
const KEPT_CHARACTERS = 300_000;
const NEAR_END = 24;

export function Log({ swarm, attempt }: { swarm: string; attempt: string }): VNode {
  const client = useClient();
  const readOn = async (read: LogPage | undefined): Promise<LogPage> => {
    const page = await client.log(swarm, attempt, read?.next);
    return { ...page, text: ((read?.text ?? "") + page.text).slice(-KEPT_CHARACTERS) };
  };
  const resource = useResource(attempt, readOn, ({ done }) => (done ? null : POLL_MS));
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [resource.value?.next]);

  return (
    <Loaded resource={resource}>
      {({ text, done }) => (
        <pre
          class="log"
          ref={box}
          onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
            follows.current = scrollHeight - scrollTop - clientHeight < NEAR_END;
          }}
        >
          {plainText(text) || (done ? "It wrote nothing." : "Nothing yet…")}
        </pre>
      )}
    </Loaded>
  );
}
