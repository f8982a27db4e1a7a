// Writes the messages of a subtask's commit and of a swarm's squash. They say what was done, never what was asked:
// an instruction is written for a model, and may hold a stranger's text.
import type { Assignment } from "../../schema/runner/protocol.ts";
import { attributedName } from "../../schema/swarm/filled-name.ts";
import { listSome, oneLine } from "../../schema/text.ts";
import { inertMessage } from "../git/inert-message.ts";

const SUBJECT_CHARACTERS = 72;
const BODY_CHARACTERS = 2000;
const MOST_SQUASHED = 50;
const MOST_TRAILERS = 100;
const UNFINISHED = "Unfinished: ";

const CONTROL_CHARACTER = /[^\P{Cc}\t\n]/gu;
/** The marks that a prompt puts around outside text, which an agent may quote. */
const UNTRUSTED_TAG = /<\/?untrusted>/gi;
/** Headings and sentences that say nothing of the change, as their bare words. */
const FILLERS = [
  /^(?:(?:all )?done|finished|perfect|great|excellent|ok|okay)$/i,
  /^(?:here (?:s|is) )?(?:(?:a |the )?summary(?: of (?:the )?changes)?|what (?:I )?(?:did|changed))$/i,
  /^(?:changes(?: made)?|results?)$/i,
];
/** What starts a heading, a quotation or an item of a list. */
const LINE_MARKER = /^(?:#+|[-*>]|\d+[.)]) +/;
/** The stars of a glob are no emphasis. */
const BOLD = /(?<![\w/])\*\*(?![\s/])(.+?)\*\*(?![\w/])/g;
const SENTENCE_GAP = /(?<=[.!])(?<!\b(?:e\.g|i\.e|vs)\.)\s+(?=\p{Lu})/u;
/** The trailers that still hold once commits are squashed. */
const TRAILER = /^(?:Swarm|Subtask|Agent|Co-authored-by|Signed-off-by): /i;

interface Message {
  subject: string;
  body: string;
  trailers: string[];
}

function shorten(text: string, most: number): string {
  const characters = [...text.slice(0, 2 * most + 2)];
  if (characters.length <= most) return text;
  const beginning = characters.slice(0, most - 3).join("");
  const wholeWords = beginning.replace(/\s+\S*$/, "");
  return `${wholeWords}...`;
}

function printable(text: string): string {
  return text.replace(CONTROL_CHARACTER, "").replace(UNTRUSTED_TAG, "").trim();
}

function toSubject(title: string): string {
  return shorten(inertMessage(oneLine(printable(title))), SUBJECT_CHARACTERS);
}

function format({ subject, body, trailers }: Message): string {
  const paragraphs = [subject, body, trailers.join("\n")];
  return inertMessage(printable(paragraphs.filter(Boolean).join("\n\n")));
}

/** An account's first sentence, and what a body has to add to it. `null` if the account says nothing. */
function readAccount(account: string): { title: string; body: string } | null {
  const lines = shorten(printable(account), BODY_CHARACTERS).split("\n");
  const first = lines.findIndex((line) => tellingSentences(line).length > 0);
  if (first < 0) return null;
  const sentences = tellingSentences(lines[first] ?? "");
  const [sentence = "", ...otherSentences] = sentences;
  const title = sentence.replace(/[.:]$/, "");
  const fitsSubject = [...title].length <= SUBJECT_CHARACTERS;
  const restOfLine = (fitsSubject ? otherSentences : sentences).join(" ");
  return { title, body: [restOfLine, ...lines.slice(first + 1)].join("\n").trim() };
}

/** A line's sentences that say something, without Markdown's marks. */
function tellingSentences(line: string): string[] {
  const plain = line.trim().replace(BOLD, "$1").replace(LINE_MARKER, "");
  return plain.split(SENTENCE_GAP).filter(saysSomething);
}

function saysSomething(sentence: string): boolean {
  const words = (sentence.match(/[\p{L}\p{N}]+/gu) ?? []).join(" ");
  return words !== "" && !FILLERS.some((filler) => filler.test(words));
}

interface CommitDetails {
  finished: boolean;
  /** The subtask's result, with the runner's secrets masked. A command's is its output, and is not used. */
  account?: string;
  /** The paths whose conflicts the commit settles. */
  disputed?: readonly string[];
}

function describeWork({ subtask }: Assignment, details: CommitDetails): { title: string; body: string } {
  const { finished, account = "", disputed = [] } = details;
  const name = subtask.name === subtask.id ? null : attributedName(subtask);
  const settled = disputed.length > 0 ? `Settle the conflicts in ${listSome(disputed, 3)}` : null;
  if (subtask.run !== null) {
    const command = subtask.run.trim();
    const title = name ?? settled ?? `${subtask.id}: run ${command.split("\n", 1)[0]}`;
    return { title, body: toSubject(title).endsWith(command) ? "" : shorten(command, BODY_CHARACTERS) };
  }
  if (settled) return { title: settled, body: shorten(account.trim(), BODY_CHARACTERS) };
  const told = finished ? readAccount(account) : null;
  return told ?? { title: name ?? `The work of ${subtask.id}`, body: "" };
}

function subtaskTrailers({ swarm_id, subtask }: Assignment): string[] {
  return [`Swarm: ${swarm_id}`, `Subtask: ${subtask.id}`];
}

/** From an agent's account, or a command's name or text; then trailers that lead back to the swarm. */
export function commitMessage(assignment: Assignment, details: CommitDetails): string {
  const { subtask, agent } = assignment;
  const { title, body } = describeWork(assignment, details);
  const subject = toSubject(details.finished ? title : UNFINISHED + title) || subtask.id;
  const trailers = subtaskTrailers(assignment);
  if (agent) trailers.push(oneLine(`Agent: ${agent.name} (${agent.model})`));
  return format({ subject, body, trailers });
}

export function mergeSubject({ swarm_name }: Pick<Assignment, "swarm_name">): string {
  return inertMessage(oneLine(printable(`Merge the work of ${swarm_name}`)));
}

function parse(message: string): Message {
  const [subject = "", ...lines] = message.trim().split("\n");
  const lastParagraphStart = lines.lastIndexOf("") + 1;
  const isTrailer = (line: string, index: number): boolean => index >= lastParagraphStart && TRAILER.test(line);
  const body = lines.filter((line, index) => !isTrailer(line, index)).join("\n");
  const trailers = lines.filter(isTrailer);
  return { subject, body: shorten(body.trim(), BODY_CHARACTERS), trailers };
}

/** Whether `commitMessage` wrote this message for the same subtask. */
export function isCommitOf(assignment: Assignment, message: string): boolean {
  const { trailers } = parse(message);
  return subtaskTrailers(assignment).every((trailer) => trailers.includes(inertMessage(trailer)));
}

export function isUnfinished(message: string): boolean {
  return message.startsWith(UNFINISHED);
}

/** One message from those of the swarm's commits, oldest first. */
export function squashMessage({ swarm_id, swarm_name }: Assignment, messages: readonly string[]): string {
  const parts = messages.map(parse);
  const allTrailers = new Set([`Swarm: ${swarm_id}`, ...parts.flatMap((part) => part.trailers)]);
  const trailers = [...allTrailers].slice(0, MOST_TRAILERS);
  const [first] = parts;
  if (!first) return format({ subject: toSubject(`The work of ${swarm_name}`), body: "", trailers });
  if (parts.length === 1) return format({ subject: first.subject, body: first.body, trailers });

  const accounts = parts.slice(0, MOST_SQUASHED).map(({ subject, body }) => `* ${subject}\n\n${body}`.trim());
  if (parts.length > MOST_SQUASHED) accounts.push(`* ${parts.length - MOST_SQUASHED} more`);
  // A name of one word is a file's or a template's, and says less than the first change does.
  const isNameATitle = /\S\s+\S/.test(swarm_name);
  const more = ` (and ${parts.length - 1} more)`;
  const title = isNameATitle ? swarm_name : shorten(first.subject, SUBJECT_CHARACTERS - more.length) + more;
  return format({ subject: toSubject(title), body: accounts.join("\n\n"), trailers });
}
