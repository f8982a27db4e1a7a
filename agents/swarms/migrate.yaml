# yaml-language-server: $schema=../../dist/swarm.schema.json
# Finds the packages that still use something, shows you the list, and moves each off it in a subtask of its own.
# swarmdex run migrate --input old=legacyLog --input change="Call logger.info in place of legacyLog"
description: Migrates each package that still uses something, and then cleans up.
inputs:
  old: { description: "The exact text that marks a use, and that only Markdown may hold afterwards" }
  change: { description: What to do in its place }
budget: { usd: 25 }
publish: { branch: "migrate-{{ inputs.old }}", history: squash }
# Your own commands, so that only a branch that passes them is published:
# setup: npm ci
# verify: npm test
subtasks:
  - id: survey
    agent: researcher
    needs_worktree: false
    instruction: |
      Find the packages of this repository that hold this text outside Markdown files: {{ inputs.old }}
      Each will be migrated on its own, so no folder that you list may lie inside another. Say how the old thing is used,
      and what is hard about this change: {{ inputs.change }}
    outputs:
      packages: { type: list, description: "Each package's folder, from the repository's root. Empty if there is none" }
  - id: migrate
    name: "Migrate {{ item }}"
    dependencies: [survey]
    when: "{{ outputs.survey.packages }}"
    for_each: "{{ outputs.survey.packages }}"
    max_items: 30
    # Nothing is edited until a person has seen the list.
    approval: true
    agent: implementer
    needs_worktree: true
    instruction: |
      Migrate the package in this folder: {{ item }}
      The change: {{ inputs.change }}
      Keep its behaviour, and run its tests. Edit nothing outside that folder, not even a shared lockfile: other
      packages are being migrated at the same time, and a later subtask cleans up.
    env: { OLD: "{{ inputs.old }}", FOLDER: "{{ item }}" }
    # git grep exits with 1 if it finds nothing, and with more if it could not search.
    check: &no_use_is_left |
      cd "./$FOLDER"
      uses=$(git grep -nF -e "$OLD" -- . ':!*.md' || test $? = 1)
      echo "${uses:-No use is left.}"
      test -z "$uses"
    review: reviewer
  - id: clean-up
    dependencies: [migrate]
    when: "{{ outputs.survey.packages }}"
    agent: implementer
    needs_worktree: true
    instruction: |
      The packages have had this change: {{ inputs.change }}
      Remove what only the old way needed, such as dependencies, shims and settings, and bring lockfiles and
      documentation up to date. Search first: a package may have been skipped, and what it still uses must stay.
    review: reviewer
  # Fails if the survey missed a use. If you skip a package, skip this too.
  - id: leftovers
    dependencies: [clean-up]
    env: { OLD: "{{ inputs.old }}", FOLDER: . }
    run: *no_use_is_left
