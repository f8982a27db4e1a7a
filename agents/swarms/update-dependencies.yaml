# yaml-language-server: $schema=../../dist/swarm.schema.json
# Updates an npm project's dependencies within the ranges in package.json. If all are current, no agent starts and no
# branch is made. For another package manager, change the commands and the instruction.
# By hand: swarmdex run update-dependencies
#
# A schedule spends money with nobody there, so it is off. To turn it on, name your repository:
# on: { schedule: "0 4 * * *" }
# repo: { url: "https://github.com/OWNER/NAME.git" }
description: Updates dependencies within their ranges, and publishes that only if the tests pass and a reviewer approves.
budget: { usd: 5 }
publish: { branch: update-dependencies, history: squash }
# Nobody has read the new releases, so their install scripts do not run. Add `npm rebuild NAME` for one that must.
setup: npm ci --ignore-scripts
verify: npm test
subtasks:
  - id: outdated
    # npm exits with 1 both when something is outdated and when it fails, so its report decides.
    run: |
      report=$(npm outdated --json || true)
      node -e '
        const report = JSON.parse(fs.readFileSync(0));
        if (report.error && "summary" in report.error) throw new Error(report.error.summary);
        const isBehind = ({ current, wanted }) => current && current !== wanted;
        const packages = Object.keys(report).filter((name) => [report[name]].flat().some(isBehind));
        fs.writeFileSync(process.env.SWARMDEX_OUTPUTS, JSON.stringify({ packages }));
      ' <<< "$report"
      echo "$report"
    outputs:
      packages: { type: list, description: Those with a newer version in their range }
  # One subtask for all of them, since separate changes to the lockfile would conflict.
  - id: update
    dependencies: [outdated]
    when: "{{ outputs.outdated.packages }}"
    agent: implementer
    needs_worktree: true
    env: { npm_config_ignore_scripts: "true" }
    instruction: |
      Run `npm update` on these packages: {{ outputs.outdated.packages }}
      Mend whatever that breaks in this repository. If an update needs more than a small change, leave that package as
      it was and say why. Change no range in package.json. In your result, give each old and new version.
    check: |
      npm ci
      npm test --ignore-scripts=false
    review:
      agent: reviewer
      instruction: |
        Refuse if a test was weakened, a range or a script in package.json changed, the lockfile names a new host, or
        code changed that no update called for. An update needs no new tests.
