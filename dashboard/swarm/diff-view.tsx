// Draws a diff file by file, and only as much of it as a person has asked to see.
import type { VNode } from "preact";
import { useErrorBoundary, useMemo } from "preact/hooks";
import { Decoration, Hunk, parseDiff, Diff as Table } from "react-diff-view";
import { withoutCutNotice } from "../../schema/swarm/diff.ts";
import { count } from "../format.ts";
import { Disclosure } from "../parts/disclosure.tsx";
import { usePortion } from "../parts/more.tsx";
import { type DiffFile, isGitDiff, showReordering, splitDiff } from "./diff-files.ts";

const FIRST_FILES = 50;
const FIRST_LINES = 300;
/** The parser wants a header above the hunks. The real one has been read already. */
const ANY_HEADER = ["diff --git a/file b/file", "--- a/file", "+++ b/file"];

export function DiffView({ text }: { text: string }): VNode {
  // A runner of someone's own may report any text, which is then shown as it came.
  const [isUnreadable] = useErrorBoundary();
  const { diff, notice } = withoutCutNotice(text);
  if (text === "") return <p class="muted">No file changed.</p>;
  return (
    <div class="diff-files" tabIndex={-1}>
      {notice && <p class="notice pending">{notice}</p>}
      {isGitDiff(diff) && !isUnreadable ? <Files diff={diff} isCut={notice !== null} /> : <pre>{diff}</pre>}
    </div>
  );
}

function Files({ diff, isCut }: { diff: string; isCut: boolean }): VNode {
  const files = useMemo(() => splitDiff(diff), [diff]);
  const { shown, more } = usePortion(files.length, FIRST_FILES, "files");
  const sum = (side: "added" | "removed"): number => files.reduce((total, file) => total + file[side], 0);
  let linesAbove = 0;
  return (
    <>
      <p class="muted">
        {isCut && "Before the cut: "}
        {count(files.length)} {files.length === 1 ? "file" : "files"}{" "}
        <Tally added={sum("added")} removed={sum("removed")} />
      </p>
      {files.slice(0, shown).map((file, index) => {
        const startsOpen = linesAbove < FIRST_LINES;
        linesAbove += file.lines.length;
        const notes = isCut && index === files.length - 1 ? [...file.notes, "cut here"] : file.notes;
        // A file that changes its type is in the diff twice, so its path is no key.
        return <File key={index} file={{ ...file, notes }} startsOpen={startsOpen} />;
      })}
      {more}
    </>
  );
}

function File({ file, startsOpen }: { file: DiffFile; startsOpen: boolean }): VNode {
  const { path, notes, lines, added, removed } = file;
  const title = (
    <>
      <code>{showReordering(path)}</code> <span class="muted">{showReordering(notes.join(", "))}</span>
    </>
  );
  if (lines.length === 0) return <p class="diff-file">{title}</p>;
  const summary = (
    <>
      {title} <Tally added={added} removed={removed} />
    </>
  );
  return (
    <Disclosure kind="diff-file" summary={summary} startsOpen={startsOpen}>
      <Lines lines={lines} />
    </Disclosure>
  );
}

function Tally({ added, removed }: Pick<DiffFile, "added" | "removed">): VNode {
  return (
    <span class="tally">
      <span class="added">+{count(added)}</span> <span class="removed">−{count(removed)}</span>
    </span>
  );
}

function Lines({ lines }: Pick<DiffFile, "lines">): VNode {
  const { shown, more } = usePortion(lines.length, FIRST_LINES, "lines");
  const table = useMemo(() => drawLines(lines.slice(0, shown)), [lines, shown]);
  return (
    <>
      {table}
      {more}
    </>
  );
}

function drawLines(lines: string[]): VNode[] {
  const files = parseDiff(showReordering([...ANY_HEADER, ...lines].join("\n")));
  return files.map(({ hunks, oldEndingNewLine, newEndingNewLine }) => (
    <div key="lines">
      <Table viewType="unified" diffType="modify" hunks={hunks}>
        {() =>
          hunks.flatMap((hunk) => [
            <Decoration key={`above ${hunk.content}`}>{hunk.content}</Decoration>,
            <Hunk key={hunk.content} hunk={hunk} />,
          ])
        }
      </Table>
      {oldEndingNewLine !== newEndingNewLine && (
        <p class="muted more">The line break at the end of the file is {newEndingNewLine ? "added" : "missing"}.</p>
      )}
    </div>
  ));
}
