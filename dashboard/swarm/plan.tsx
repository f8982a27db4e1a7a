import type { VNode } from "preact";
import { Loaded } from "../parts/states.tsx";
import { ExactBlock } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { useClient } from "../session.ts";

interface PlanProps {
  swarm: string;
  /** The planner's. Each gives another plan, so it is read again when this changes. */
  attempts: number;
}

/** What an approval would start. The planner's own answer is JSON, and may be anywhere in its text. */
export function Plan({ swarm, attempts }: PlanProps): VNode {
  const client = useClient();
  const resource = useResource(`${swarm} ${attempts}`, () => client.plan(swarm));
  return (
    <Loaded resource={resource}>
      {({ subtasks }) =>
        subtasks.map(({ id, instruction, agent, dependencies = [] }) => {
          const title = [id, agent && `by ${agent}`, dependencies.length > 0 && `after ${dependencies.join(", ")}`];
          return <ExactBlock key={id} title={title.filter(Boolean).join(" · ")} text={instruction} />;
        })
      }
    </Loaded>
  );
}
