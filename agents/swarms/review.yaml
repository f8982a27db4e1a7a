# yaml-language-server: $schema=../../dist/swarm.schema.json
# Reviews a pull request when it opens and after each push. The summary arrives as one comment. No file is changed.
on:
  github: { event: pull_request, action: [opened, reopened, synchronize, ready_for_review] }
  gitea: { event: pull_request, action: [opened, reopened, synchronize, ready_for_review] }
description: Reviews a pull request from several sides at once, and sums up any findings.
# A newer push cancels the review of the older one.
concurrency: "review {{ event.repository.full_name }}#{{ event.pull_request.number }}"
budget: { usd: 5 }
report:
  pull_request: false
  # The commit status is green only if the summary approves, or if no reviewer found anything to sum up.
  status: { subtask: summary, output: approved, if_ruled_out: success }
subtasks:
  - id: review
    for_each: [correctness, security, tests]
    agent: reviewer
    needs_worktree: false
    instruction: |
      Review this pull request with one concern: {{ item }}. Other reviewers have the rest. The checkout is its head,
      so read the code around each change. Where the diff is cut, read the files. If it is empty, give that as your
      one finding and stop.

      Title: {{ event.pull_request.title }}
      Description: {{ event.pull_request.body }}
      Diff: {{ event.diff }}
    outputs:
      findings: { type: list, description: "One line for each finding, with its path:line. Empty if there is none" }
  - id: summary
    agent: reviewer
    needs_worktree: false
    dependencies: [review]
    when: "{{ outputs.review.findings }}"
    instruction: |
      Make one review of the others, for the pull request's author. Check each finding against the code, drop those
      that do not hold, and join those that say the same. Give the review, in under 400 words, as `feedback`,
      and one sentence as your result.

      Findings: {{ outputs.review.findings }}
    outputs:
      approved: { type: boolean, description: True only if every review was made and no finding blocks the merge }
      feedback: { description: The review }
