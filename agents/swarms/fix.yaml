# yaml-language-server: $schema=../../dist/swarm.schema.json
# Comment /fix on an issue to get a pull request, or on a pull request to have its review comments addressed.
# By hand: swarmdex run fix --input task="Totals are off by one cent"
on:
  github: { event: issue_comment, action: created, command: /fix }
  gitea: { event: issue_comment, action: created, command: /fix }
description: Makes the change that an issue or a review asks for, and publishes it only once a reviewer approves.
inputs:
  task: { description: What to fix when there is no issue, default: "" }
budget: { usd: 10 }
publish:
  branch: "fix-{{ event.issue.number }}-{{ event.issue.title }}-{{ inputs.task }}"
  history: squash
# Your own commands, so that only a branch that passes them is published:
# setup: npm ci
# setup_inputs: [package-lock.json, package.json]
# verify: npm test
subtasks:
  - id: implement
    agent: implementer
    needs_worktree: true
    # A failed check or a refusal sends the work back. If it stands after the last round, nothing is published.
    # check: npm test
    review: reviewer
    max_rounds: 3
    ask: true
    instruction: |
      Make the change to this repository that is described below, with tests. Parts that are empty do not apply.
      If there are review comments, the checkout is the pull request that they are about: address each of them, or
      say why not. If no change is described, ask what is wanted.
      Your result describes the whole change for its pull request: the cause, the fix, and how it was tested.

      Task: {{ inputs.task }}
      Title: {{ event.issue.title }}
      Description: {{ event.issue.body }}
      The comment that asked for this work: {{ event.comment.body }}
      Review comments: {{ event.reviews }}
