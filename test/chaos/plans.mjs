/** Mulberry32. */
export function seededRandom(seed) {
  let state = seed;
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  return { chance: (odds) => next() < odds, below: (count) => Math.floor(next() * count) };
}

/**
 * Each execution makes a file of a name that no other has, so a second merge of one subtask shows as a second file.
 * The file lists the marks that the execution found, and the ledger, outside git, counts executions.
 * A later round replaces the mark of the one before, and each adds its number to a list.
 */
function markingCommand(random) {
  return [
    'echo "$SWARM $SUBTASK" >> "$LEDGER"',
    "mkdir -p marks rounds",
    '{ [ "$SWARMDEX_ROUND" = 1 ] || rm "marks/$SUBTASK".*; }',
    'echo "$SWARMDEX_ROUND" >> "rounds/$SUBTASK"',
    "found=$(ls marks)",
    'mark=$(mktemp "marks/$SUBTASK.XXXXXXXX")',
    'echo "$found" > "$mark"',
    random.chance(0.05) && "(sleep 900 > /dev/null 2>&1 &)",
    `sleep 0.${random.below(5)}`,
    random.chance(0.2) && 'git add marks && git -c user.name=c -c user.email=c@example.com commit -qm "$SUBTASK"',
    'echo "$SWARM $SUBTASK $SWARMDEX_ROUND" >> "$LEDGER.finished"',
    'basename "$mark"',
  ]
    .filter(Boolean)
    .join(" && ");
}

/** Some subtasks are sent back by a check, by a reviewer or by each in turn, until their last round. */
function conditions(random) {
  const [hasCheck, hasReview] = [random.chance(0.2), random.chance(0.15)];
  const passesFrom = 1 + (hasCheck ? random.below(2) : 0);
  const rounds = passesFrom + (hasReview ? random.below(2) : 0);
  return {
    rounds,
    check: hasCheck ? `test "$(wc -l < "rounds/$SUBTASK")" -ge ${passesFrom}` : null,
    review: hasReview ? { agent: "Explore", instruction: `Approve from round ${rounds}` } : null,
  };
}

const QUESTION = {
  id: "question",
  agent: "Explore",
  instruction: "Choose",
  ask: true,
  needs_worktree: false,
};

/**
 * A survey finds a list, which may be empty, and one of two subtasks is ruled out by it. It also outputs its own mark,
 * which each item looks for: so an item fails if it was made from another execution than the one that was merged.
 */
function listAndConditions(command, itemCount) {
  const items = Array.from({ length: itemCount }, (_, before) => String(before + 1));
  const list = "{{ outputs.survey.items }}";
  const survey = command("survey", ["t0"]);
  survey.outputs = { items: { type: "list" }, mark: { type: "string" } };
  survey.env.ITEMS = JSON.stringify(items);
  survey.run += ` && printf '{"items": %s, "mark": "%s"}' "$ITEMS" "$mark" > "$SWARMDEX_OUTPUTS"`;

  const group = { ...command("each", ["survey"]), for_each: list };
  group.env.SUBTASK = "each-{{ item }}";
  group.env.SURVEY_MARK = "{{ outputs.survey.mark }}";
  group.run = `test -f "$SURVEY_MARK" && ${group.run}`;
  const made = items.map((item) => ({ ...group, id: `each-${item}` }));

  const [when, unless] = ["when", "unless"].map((key) => ({ ...command(key, ["survey"]), [key]: list }));
  const [ruledIn, ruledOut] = itemCount > 0 ? [when, unless] : [unless, when];
  const gather = command("gather", ["each", "when", "unless"]);
  const gathered = [survey, ruledIn, ...made].map(({ id }) => id);
  return {
    written: [survey, group, when, unless, gather],
    running: [survey, ...made, ruledIn, { ...gather, dependencies: gathered }],
    ruledOut: [ruledOut.id],
  };
}

const NO_LIST = { written: [], running: [], ruledOut: [] };
/** Taken by the swarms in turn, so that even a short run has a full list and an empty one. */
const LIST_LENGTHS = [4, 0, null, 7, null, 1];

/** Each has the `plan` to submit, the `running` subtasks that must come of it, and the ids that must be `ruledOut`. */
export function makeCases(random, { subtasks, swarmSize, origin, ledger, prefix, max_attempts }) {
  return Array.from({ length: Math.ceil(subtasks / swarmSize) }, (_, number) => {
    const [name, size] = [`${prefix}-${number}`, Math.min(swarmSize, subtasks - number * swarmSize)];
    const earlier = (position) =>
      Array.from({ length: position && random.below(4) }, () => `t${random.below(position)}`);
    const command = (id, dependencies) => {
      const { rounds, check, review } = conditions(random);
      return {
        id,
        dependencies,
        run: markingCommand(random),
        ...{ check, review, max_rounds: rounds },
        env: { SWARM: name, SUBTASK: id, LEDGER: ledger },
        needs_worktree: true,
        max_attempts,
      };
    };
    const commands = Array.from({ length: size }, (_, position) =>
      command(`t${position}`, [...new Set(earlier(position)), ...(position === size - 1 ? [QUESTION.id] : [])]),
    );
    const question = { ...QUESTION, max_attempts };
    const listLength = LIST_LENGTHS[number % LIST_LENGTHS.length];
    const { written, running, ruledOut } = listLength === null ? NO_LIST : listAndConditions(command, listLength);
    const plan = {
      name,
      budget: { usd: 10 },
      repo: { url: origin, ref: "main" },
      advance: random.chance(0.2) ? "stage" : "eager",
      verify: `test "$(ls marks | wc -l)" -eq ${size + running.length}`,
      subtasks: [...commands, question, ...written],
    };
    return { plan, running: [...commands, question, ...running], ruledOut };
  });
}
