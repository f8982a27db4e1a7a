// The form that starts a template. The server reads each field's text, as it does the command line's.
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError, isTransient } from "../../client/errors.ts";
import { reusedKeySchema } from "../../schema/swarm/swarm.ts";
import type { ListedTemplate, TemplateStart } from "../../schema/templates/api.ts";
import { type Input, isTrue, typeOf, writeInput } from "../../schema/templates/inputs.ts";
import { messageOf } from "../../schema/text.ts";
import { link, type Query } from "../route.ts";
import { useClient } from "../session.ts";
import { useAction } from "./action.ts";
import { layersOf } from "./layers.tsx";
import { Failure } from "./states.tsx";

/** `randomUUID` is missing from a page that is served over plain HTTP. */
const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function StartForm({ template, query }: { template: ListedTemplate; query: Query }): VNode {
  const client = useClient();
  const action = useAction();
  // Sending the form again, after a lost answer, must not start a second swarm.
  const key = useRef(newKey());
  const [earlier, setEarlier] = useState<string>();
  const button = useRef<HTMLButtonElement>(null);
  // A notice pushes the button down, and in a long form both would end below the screen.
  useLayoutEffect(() => {
    if (action.error || earlier) button.current?.scrollIntoView({ block: "nearest" });
  }, [action.error, earlier]);
  const start = async (form: FormData): Promise<void> => {
    const given = { inputs: readInputs(template, form), repo: readRepo(template, form), ...layersOf(query) };
    try {
      const { id } = await client.startTemplate(template.name, given, key.current);
      location.assign(link(`swarms/${id}`));
    } catch (error) {
      const reused = reusedKeySchema.safeParse(error instanceof ApiError && error.body);
      if (!reused.success) throw error;
      setEarlier(reused.data.swarm);
      key.current = newKey();
    }
  };
  return (
    <form
      class="start"
      onSubmit={(event) => {
        event.preventDefault();
        const form = new FormData(event.currentTarget);
        action.run(() => start(form));
      }}
    >
      {template.description && <p>{template.description}</p>}
      {Object.entries(template.inputs).map(([name, input]) => (
        <Field key={name} name={name} input={input} />
      ))}
      <RepoFields own={template.repo} />
      {earlier && (
        <p class="notice pending" role="alert">
          <span>
            The Start that got no answer did start <a href={link(`swarms/${earlier}`)}>a swarm</a>, with the values that
            it had then. Press Start to run these as well.
          </span>
        </p>
      )}
      <Failure error={isTransient(action.error) ? safeToRepeat(action.error) : action.error} />
      <button ref={button} type="submit" class="primary" disabled={action.busy}>
        Start
      </button>
    </form>
  );
}

function safeToRepeat(error: unknown): Error {
  const advice =
    "The swarm may have started. It is safe to press Start again: that finds it, and starts no second one.";
  return new Error(`${messageOf(error)}\n${advice}`);
}

function textOf(form: FormData, name: string): string {
  return String(form.get(name) ?? "");
}

/** A field that is left as it was takes the default. */
function readInputs({ inputs }: ListedTemplate, form: FormData): TemplateStart["inputs"] {
  const given = Object.entries(inputs).flatMap(([name, input]) => {
    const text = textOf(form, `input.${name}`);
    if (typeOf(input) === "boolean") return [[name, String(text !== "")]];
    if (input.default !== undefined && text === writeInput(input.default)) return [];
    const isClearedList = typeOf(input) === "list" && text.trim() === "";
    return [[name, isClearedList ? "[]" : text]];
  });
  return Object.fromEntries(given);
}

function readRepo({ repo: own }: ListedTemplate, form: FormData): TemplateStart["repo"] {
  const url = textOf(form, "url").trim();
  const ref = textOf(form, "ref").trim() || null;
  if (url) return { url, ref };
  if (!ref) return undefined;
  if (!own) throw new Error("A ref needs a repository, and this template names none");
  return { url: own.url, ref };
}

function RepoFields({ own }: { own: ListedTemplate["repo"] }): VNode {
  const [isOther, setOther] = useState(false);
  // The template's ref belongs to the template's repository.
  const ownRef = isOther ? null : own?.ref;
  return (
    <>
      <label>
        Repository
        <input
          name="url"
          autocapitalize="off"
          onInput={({ currentTarget }) => setOther(currentTarget.value.trim() !== "")}
        />
        <small class="muted">
          {own ? (
            <>
              Left empty, it is the template's <code>{own.url}</code>. Another one replaces that and its ref.
            </>
          ) : (
            "The template names none. Left empty, the swarm has no repository."
          )}
        </small>
      </label>
      <label>
        Ref
        <input name="ref" autocapitalize="off" />
        <small class="muted">
          The branch, tag or commit to start from. Left empty, it is{" "}
          {ownRef ? (
            <>
              the template's <code>{ownRef}</code>
            </>
          ) : (
            "the repository's default branch"
          )}
          .
        </small>
      </label>
    </>
  );
}

function Field({ name, input }: { name: string; input: Input }): VNode {
  const type = typeOf(input);
  const id = `input.${name}`;
  const required = input.default === undefined && type !== "list" && type !== "boolean";
  const text = { id, name: id, required, defaultValue: writeInput(input.default ?? "") };
  return (
    <label for={id}>
      {required ? `${name} (required)` : name}
      {type === "boolean" && <input type="checkbox" id={id} name={id} defaultChecked={isTrue(input.default)} />}
      {type === "number" && <input inputMode="decimal" {...text} />}
      {(type === "string" || type === "list") && <textarea rows={2} {...text} />}
      {input.description && <small class="muted">{input.description}</small>}
      {type === "list" && <small class="muted">One on each line, or with commas, or as JSON.</small>}
    </label>
  );
}
