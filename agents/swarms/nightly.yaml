# yaml-language-server: $schema=../../dist/swarm.schema.json
# Keeps the documentation true to the last day's commits. It leaves a branch only if something was wrong, and a
# reviewer approves the correction. With no new commit, no agent starts.
# By hand: swarmdex run nightly --input since="1 week ago"
#
# A schedule spends money with nobody there, so it is off. To turn it on, name your repository:
# on: { schedule: "0 3 * * *" }
# repo: { url: "https://github.com/OWNER/NAME.git" }
description: Brings the documentation up to date with recent commits.
inputs:
  since: { description: "How far back to look, as git log --since reads it", default: 1 day ago }
budget: { usd: 5 }
publish: { branch: nightly-docs, history: squash }
subtasks:
  - id: changes
    run: |
      git log --since="$SINCE" --no-merges --max-count=100 --stat --format='%h %s%n%b'
      commits=$(git rev-list --since="$SINCE" --no-merges --count HEAD)
      echo "{\"commits\": $commits}" > "$SWARMDEX_OUTPUTS"
    env: { SINCE: "{{ inputs.since }}" }
    outputs:
      commits: { type: number, description: How many were made in that time }
  - id: docs
    agent: docs-writer
    needs_worktree: true
    dependencies: [changes]
    when: "{{ outputs.changes.commits }}"
    review:
      agent: reviewer
      instruction: |
        Check each changed statement against the code. Refuse if one is untrue, or if anything but documentation was
        changed. Documentation needs no tests, and to change nothing is right if the commits made nothing untrue.
    max_rounds: 2
    instruction: |
      The result of "changes" lists recent commits. Find the statements in the README and the documentation that those
      commits made untrue, and correct them. Document the options and commands that they added. Leave alone whatever
      is still right.
