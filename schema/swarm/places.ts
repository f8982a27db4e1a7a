// The places where text from outside could change what runs. An event, an input, an output and a found item obey alike.
import type { TextPath } from "./placeholders.ts";

export const MOST_PLACEHOLDERS = 100;

const SHELL = /^(?:subtasks\.\d+\.)?(?:run|setup|check|verify)$/;
const SUBTASK_TEXT = /^subtasks\.\d+\.(?:name|(?:review\.)?instruction|env\.\w+)$/;

/** Variables that a shell, a loader or a common tool runs, loads code by, or sends its traffic by. */
const ACTIVE_VARIABLE = new RegExp(
  `^(?:${[
    "ENV|SHELL|SHELLOPTS|BASHOPTS|IFS|PS[0-4]|PROMPT_COMMAND|ZDOTDIR|HOME|TMPDIR|(?:CD|F|LOC|NLS|CLASS|GCONV_|GEM_)?PATH",
    "(?:BASH|LD|DYLD|GIT|SSH|XDG|NODE|NPM_CONFIG|YARN|PIP|UV|CARGO|GLIBC|OPENSSL|SSL|CLAUDE|ANTHROPIC)_\\w*",
    "(?:PYTHON|PERL|RUBY|RUSTC)\\w*|\\w*JAVA_(?:TOOL_)?OPTIONS|(?:JAVA|MAVEN|GRADLE)_(?:OPTS|HOME)|\\w*_PROXY",
    "(?:MAKE|GO|RUST|C|CXX|LD)FLAGS|CC|CXX|EDITOR|VISUAL|(?:MAN)?PAGER|BROWSER|LESS(?:OPEN|CLOSE)|TAR_OPTIONS|\\w*ASKPASS",
  ].join("|")})$`,
  "i",
);

export function isSubtaskText(path: TextPath): boolean {
  return SUBTASK_TEXT.test(path.join("."));
}

/** Why a value at this place would be code. */
export function whyCode(path: TextPath): string | null {
  if (SHELL.test(path.join(".")))
    return 'would be run as a command. Put it in a subtask\'s `env`, and write "$NAME" in `run`';
  const isActive = path[2] === "env" && ACTIVE_VARIABLE.test(String(path[3]));
  return isActive ? `cannot go in ${path[3]}, which programs act on. Choose another name` : null;
}

/** Why an output, or the item of a found list, cannot stand at this place. */
export function whyNoReference(path: TextPath): string | null {
  return (
    whyCode(path) ?? (isSubtaskText(path) ? null : "is read only in a subtask's `name`, `instruction` and `env` values")
  );
}
