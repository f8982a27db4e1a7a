// The webhooks and schedule ticks that came, with what each started, and a replay.
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { stringifyAsWritten } from "../../schema/exact-json.ts";
import { describeKeptEvents, type Payload, type TriggerDelivery } from "../../schema/templates/deliveries.ts";
import { cutText } from "../../schema/text.ts";
import { useMay } from "../access.ts";
import { UNKNOWN } from "../format.ts";
import { useAction } from "../parts/action.ts";
import { Confirm } from "../parts/confirm.tsx";
import { Panel } from "../parts/panel.tsx";
import { Empty, Failure, Loaded } from "../parts/states.tsx";
import { Pager, Table } from "../parts/table.tsx";
import { Ago, Block, Facts, Heading, Status } from "../parts/text.tsx";
import { useResource } from "../resource.ts";
import { link, type Query } from "../route.ts";
import { useClient } from "../session.ts";

const POLL_MS = 5000;
const PENDING_POLL_MS = 2000;
const SHOWN_PAYLOAD_BYTES = 256 * 1024;

const eventOf = ({ event, action }: TriggerDelivery): string => (action ? `${event}.${action}` : event);

export function DeliveriesPage({ query: { id, cursor } }: { query: Query }): VNode {
  const client = useClient();
  const here = link("deliveries", { cursor });
  const page = useResource(
    here,
    () => client.deliveries({ cursor }),
    () => POLL_MS,
  );
  return (
    <>
      <Heading title="Deliveries" />
      <KeptEvents count={page.value?.kept ?? 0} />
      <Loaded resource={page}>
        {({ deliveries, next_cursor }) =>
          deliveries.length === 0 ? (
            <Empty title="Nothing has come yet">
              Webhooks to <code>{location.origin}/hooks/github</code> or <code>/hooks/TEMPLATE</code>, and schedule
              ticks, are listed here with what they started.
            </Empty>
          ) : (
            <>
              <Table
                rows={deliveries}
                keyOf={(delivery) => delivery.id}
                selected={id}
                columns={{
                  Event: (delivery) => (
                    <>
                      <a href={link("deliveries", { cursor, id: delivery.id })}>{eventOf(delivery)}</a>{" "}
                      {delivery.replay_of && <Status value="replay" />}
                      <p class="muted">
                        {delivery.trigger}, delivery {delivery.id}
                        {delivery.replay_of && `, a replay of ${delivery.replay_of}`}
                      </p>
                    </>
                  ),
                  Outcome: (delivery) => <Outcomes delivery={delivery} />,
                  Repository: ({ repository }) => repository ?? UNKNOWN,
                  By: ({ requester }) => requester,
                  Received: ({ received_at }) => <Ago time={received_at} />,
                }}
              />
              <Pager cursor={cursor} next={next_cursor} linkTo={(next) => link("deliveries", { cursor: next })} />
            </>
          )
        }
      </Loaded>
      {id && (
        <Panel key={id} title={`Delivery ${id}`} closeLink={here}>
          <DeliveryDetail id={id} onReplay={page.refresh} />
        </Panel>
      )}
    </>
  );
}

/** Without this, an event that waits in the inbox would seem never to have come. */
function KeptEvents({ count }: { count: number }): VNode | null {
  if (count === 0) return null;
  return (
    <p class="notice pending" role="status">
      {describeKeptEvents(count)}.
    </p>
  );
}

function Outcomes({ delivery: { outcomes, effects, reason, pending } }: { delivery: TriggerDelivery }): VNode {
  if (outcomes.length + effects.length === 0)
    return <span class="muted">{pending ? "Still being tried" : reason}</span>;
  return (
    <ul>
      {outcomes.map(({ template, status, swarm, reason }) => (
        <li key={template}>
          <Status value={status} /> {swarm ? <a href={link(`swarms/${swarm}`)}>{template}</a> : template}{" "}
          <span class="muted">{reason}</span>
        </li>
      ))}
      {effects.map(({ handler, status, reason }) => (
        <li key={`(${handler})`}>
          <Status value={status} /> {handler} <span class="muted">{reason}</span>
        </li>
      ))}
    </ul>
  );
}

function DeliveryDetail({ id, onReplay }: { id: string; onReplay(): void }): VNode {
  const client = useClient();
  // Only one that is still being tried can change, and its payload may be megabytes.
  const resource = useResource(
    id,
    () => client.delivery(id),
    ({ pending }) => (pending ? PENDING_POLL_MS : null),
  );
  const mayReplay = useMay("replay");
  const action = useAction(onReplay);
  const replay = async (fields: FormData): Promise<void> => {
    const project = fields.get("project")?.toString().trim() || undefined;
    const replayed = await client.replay(id, { again: fields.has("again"), project });
    location.assign(link("deliveries", { id: replayed.id }));
  };
  return (
    <Loaded resource={resource}>
      {(delivery) => (
        <>
          <Outcomes delivery={delivery} />
          {delivery.outcomes.some(({ status }) => status === "repeat") && (
            <p class="muted">A repeat starts nothing: the event has its swarm already. A replay can start it anew.</p>
          )}
          <Facts
            of={{
              Event: eventOf(delivery),
              Project: delivery.project,
              Repository: delivery.repository,
              By: delivery.requester,
              "Sender's id": delivery.sender_id,
              "Replay of": delivery.replay_of && (
                <a href={link("deliveries", { id: delivery.replay_of })}>Delivery {delivery.replay_of}</a>
              ),
              Received: <Ago time={delivery.received_at} />,
            }}
          />
          {mayReplay && (
            <div class="actions">
              <Confirm
                label="Replay"
                question="Put this event to today's templates?"
                disabled={action.busy}
                onConfirm={(fields) => action.run(() => replay(fields))}
              >
                <label>
                  Start its swarms anew, once
                  <input type="checkbox" name="again" />
                </label>
                {delivery.trigger !== "schedule" && (
                  <label>
                    Project
                    <input name="project" defaultValue={delivery.project} />
                  </label>
                )}
              </Confirm>
            </div>
          )}
          <Failure error={action.error} />
          <PayloadBlock payload={delivery.payload} />
        </>
      )}
    </Loaded>
  );
}

function PayloadBlock({ payload }: { payload: Payload }): VNode {
  const text = useMemo(() => cutText(stringifyAsWritten(payload, 2), SHOWN_PAYLOAD_BYTES), [payload]);
  return <Block title="Payload" text={text} />;
}
