// The forms with which a person answers a question, or has a subtask's work revised.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Budget } from "../../schema/swarm/plan.ts";
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { awaitsAnswer } from "../../schema/swarm/wording.ts";
import { useMay } from "../access.ts";
import { useAction } from "../parts/action.ts";
import { Confirm } from "../parts/confirm.tsx";
import { usePortion } from "../parts/more.tsx";
import { Failure } from "../parts/states.tsx";
import { useClient } from "../session.ts";
import { type CommandProps, hasFailed, isOpenToChanges } from "./commands.tsx";

const FIRST_QUESTIONS = 5;

interface QuestionsProps extends CommandProps {
  linkTo(subtask: string): string;
}

/** An answer that is being written, and the question that it is for. */
interface Draft {
  asked: SubTaskOverview;
  text: string;
}

/** A form with a draft in it stays, even when someone else answers or more questions arrive. */
export function Questions({ swarm, linkTo, onChange }: QuestionsProps): VNode {
  const [drafts, setDrafts] = useState(new Map<string, Draft>());
  const asking = swarm.subtasks.filter(awaitsAnswer);
  const open = new Map(asking.map((each) => [questionKey(each), each]));
  const portion = usePortion(open.size, FIRST_QUESTIONS, "questions");
  const shown = new Map([...open].slice(0, portion.shown));
  for (const [key, { asked }] of drafts) shown.set(key, asked);

  function setDraft(asked: SubTaskOverview, text: string): void {
    setDrafts((earlier) => {
      const next = new Map(earlier);
      if (text === "") next.delete(questionKey(asked));
      else next.set(questionKey(asked), { asked, text });
      return next;
    });
  }

  return (
    <>
      {[...shown].map(([key, subtask]) => (
        <Question
          key={key}
          swarm={swarm}
          subtask={subtask}
          link={linkTo(subtask.id)}
          isOpen={open.has(key)}
          text={drafts.get(key)?.text ?? ""}
          onText={(text) => setDraft(subtask, text)}
          onChange={onChange}
        />
      ))}
      {portion.more}
    </>
  );
}

/** A subtask that starts afresh counts its rounds from 1 again, but not its attempts. */
function questionKey({ id, round, attempts }: SubTaskOverview): string {
  return `${id} ${round} ${attempts}`;
}

interface QuestionProps extends CommandProps {
  subtask: SubTaskOverview;
  link: string;
  isOpen: boolean;
  text: string;
  onText(text: string): void;
}

function Question({ swarm, subtask, link, isOpen, text, onText, onChange }: QuestionProps): VNode {
  const client = useClient();
  const { id, name, round, waiting_for } = subtask;
  const { busy, error, run } = useAction(onChange);
  const maySubmit = useMay("submit");

  function send(event: Event): void {
    event.preventDefault();
    run(() => client.answer(swarm.id, id, text.trim(), { round }).then(() => onText("")));
  }

  const asked = (
    <>
      <h2>
        <a href={link}>{name}</a> asks
      </h2>
      <p class="asked">{waiting_for?.question}</p>
    </>
  );
  if (!maySubmit) return <section class="card question pending">{asked}</section>;

  return (
    <form class="card question pending" aria-label={`Question from ${name}`} onSubmit={send}>
      {asked}
      <label>
        Your answer
        <textarea rows={2} value={text} readOnly={busy} onInput={(event) => onText(event.currentTarget.value)} />
      </label>
      <div class="actions">
        {isOpen || busy ? (
          <button type="submit" class="primary" disabled={busy || text.trim() === ""}>
            Answer
          </button>
        ) : (
          <>
            <span role="status">This question is no longer open.</span>
            <button type="button" onClick={() => onText("")}>
              Discard
            </button>
          </>
        )}
      </div>
      <Failure error={error} />
    </form>
  );
}

export function canRevise(swarm: SwarmOverview, subtask: SubTaskOverview): boolean {
  // A group does no work of its own: its items are revised one by one.
  if (subtask.for_each !== null) return false;
  return isOpenToChanges(swarm) && (subtask.status === "completed" || hasFailed(subtask));
}

interface ReviseProps extends CommandProps {
  subtask: SubTaskOverview;
  label?: string;
  /** A text to start from. */
  suggestion?: string;
  /** In place of one that is spent. */
  budget?: Budget;
}

export function Revise({
  swarm,
  subtask: { id, name, round },
  label = "Revise",
  suggestion,
  budget,
  onChange,
}: ReviseProps): VNode {
  const client = useClient();
  const { busy, error, run } = useAction(onChange);
  return (
    <>
      <Confirm
        label={label}
        question={`Revise “${name}”?`}
        confirmLabel="Revise"
        disabled={busy}
        onConfirm={(fields, clear) =>
          run(() => client.revise(swarm.id, id, String(fields.get("text")).trim(), { round, budget }).then(clear))
        }
      >
        <p>Another round goes on from its saved work, and what depends on it runs again.</p>
        {budget && <p>This raises the budget to twice what is spent.</p>}
        <label>
          What should change
          <textarea name="text" rows={4} required defaultValue={suggestion} />
        </label>
      </Confirm>
      <Failure error={error} />
    </>
  );
}
