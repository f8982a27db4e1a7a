// Scripts that look as if they check something, and that bash would pass whatever happens.

import { oneLine } from "../text.ts";
import type { Plan } from "./plan.ts";

export function runsNothing(script: string): boolean {
  return script.split("\n").every((line) => /^\s*(?:#|$)/.test(line));
}

/** An escaped character, a quoted text or a comment: none of them holds an operator. */
const INERT = /\\[\s\S]|'[^']*'|"(?:[^"\\]|\\[\s\S])*"|(?<=^|[\s;])#.*/g;

interface Statement {
  written: string;
  /** With what is inert blanked out. */
  code: string;
}

/** A script's lines, where one that goes on after `\`, an operator or an open quote counts as one. */
function linesOf(script: string): Statement[] {
  const blanked = script
    .replace(INERT, (inert) => (/^(?:#|\\\n)/.test(inert) ? " " : "_").repeat(inert.length))
    .replace(/(?<=&&|\|)\s+/g, (space) => " ".repeat(space.length));
  return [...blanked.matchAll(/\S.*/g)].map(({ 0: code, index }) => ({
    written: script.slice(index, index + code.trimEnd().length),
    code: code.trimEnd(),
  }));
}

/** After one of these, a `;` may belong to a block or a substitution. */
const NESTING = /[(){}`]|(?:^|[\s&|])(?:if|then|elif|else|fi|for|select|while|until|do|done|case|esac)(?:\s|$)/;
/** Quotes inside these are not the ones that `INERT` knows. */
const OWN_QUOTING = /\$[(']|`|\$\{[^}]*["']/;
/** A `;` that is part of `;;` or `; then` ends no statement of its own. */
const SEPARATOR = /(?<!;);(?![;&]|\s*(?:then|elif|else|fi|do|done|esac)\b)\s*/g;

/** Splits off the plain commands that a line starts with. The rest, whose shape is not known, stays in one piece. */
function splitLine({ written, code }: Statement): Statement[] {
  const statements: Statement[] = [];
  let start = 0;
  for (const { 0: separator, index } of code.matchAll(SEPARATOR)) {
    const command = { written: written.slice(start, index).trimEnd(), code: code.slice(start, index).trimEnd() };
    if (NESTING.test(command.code) || OWN_QUOTING.test(command.written)) break;
    statements.push(command);
    start = index + separator.length;
  }
  if (start < code.length) statements.push({ written: written.slice(start), code: code.slice(start) });
  return statements;
}

/** The statement before is the last of a block, or its status is read. */
const USES_STATUS = /^(?:[})]|(?:then|do|exit|return)$)|\$\{?(?:\?|PIPESTATUS)/;

/** The statements whose status nothing looks at, unless `bash -e` does. */
function unwatchedStatements(script: string): Statement[] {
  // In a here-document the line may be text, and after `set +e` going on is what was asked for.
  if (script.includes("<<") || script.includes("set +e")) return [];
  const statements = linesOf(script).flatMap(splitLine);
  // The last command of a closing `if` gives the script its status.
  const last = statements.findLastIndex(({ code }) => code !== "fi");
  return statements.slice(0, last).filter(({ code }, index) => {
    const handlesFailure = /\|\||;/.test(code);
    return !handlesFailure && !USES_STATUS.test(statements[index + 1]?.written ?? "");
  });
}

/** `bash -e` never stops at a command that starts with `!`. */
function isNegation({ code }: Statement): boolean {
  return code.startsWith("! ") && !code.includes("&&");
}

/** `[ -f a ] && b` and `grep -q a b && exit 1` are short for an `if`. */
const CONDITION =
  /^(?:[[!]|(?:test|if|elif|while|until|command|which|type|grep)\s)|&&\s*(?:exit|return|break|continue|\{)|&$/;

/** Nor does it stop at a failure on the left of `&&`, as in `npm run lint && npm test`. */
function isChainOfChecks({ code }: Statement): boolean {
  const [left = "", right] = code.split("&&", 2);
  return right !== undefined && !left.includes("(") && !CONDITION.test(code);
}

export function findScriptFault({ setup, verify, subtasks }: Plan): string | null {
  const scripts = [
    { place: "setup", script: setup, judgesWork: false },
    { place: "verify", script: verify, judgesWork: true },
    ...subtasks.flatMap((subtask, position) => [
      { place: `subtasks[${position}].setup`, script: subtask.setup, judgesWork: false },
      { place: `subtasks[${position}].run`, script: subtask.run, judgesWork: false },
      { place: `subtasks[${position}].check`, script: subtask.check, judgesWork: true },
    ]),
  ];
  for (const { place, script, judgesWork } of scripts) {
    if (!script) continue;
    if (judgesWork && runsNothing(script)) return `${place}: Runs nothing, and so would pass whatever the work is`;
    const ignored = unwatchedStatements(script).find(
      (statement) => isNegation(statement) || (judgesWork && isChainOfChecks(statement)),
    );
    if (!ignored) continue;
    const line = oneLine(ignored.written).slice(0, 80);
    return `${place}: bash goes on after "${line}" even if it fails. Add "|| exit 1" right after it`;
  }
  return null;
}
