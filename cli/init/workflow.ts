interface WorkflowSettings {
  /** What `swarmdex deploy` is given. */
  folder: string;
  branch: string;
  /** What npm installs: a URL or a path, never a name on the registry. */
  source: string;
}

export function renderWorkflow({ folder, branch, source }: WorkflowSettings): string {
  const install = `      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - name: Install swarmdex
        run: |
          # Without the two --allow flags, npm 12 refuses a package that is given as a URL.
          npm install --prefix "$RUNNER_TEMP/swarmdex" --no-audit --no-fund --allow-git=root --allow-remote=root "$SWARMDEX_PACKAGE"
          echo "$RUNNER_TEMP/swarmdex/node_modules/.bin" >> "$GITHUB_PATH"`;
  return `# Checks ${folder}/ in each pull request, and deploys it on each push.
# If \`swarmdex connect\` has the server deploy the folder, set no secrets: then this only checks.
# To deploy it needs two secrets: SWARMDEX_URL, and a SWARMDEX_TOKEN from
# \`swarmdex token create ci --scopes read,deploy --layers project:default\`. For another layer, change both lines
# that deploy (--layer) and the token. With a third, SWARMDEX_READ_TOKEN from
# \`swarmdex token create review --scopes read\`, a pull request's summary shows what it would change.
name: swarmdex

on:
  pull_request:
    paths: ["${folder}/**", ".github/**"]
  push:
    branches: [${JSON.stringify(branch)}]
  workflow_dispatch:
    inputs:
      replace:
        description: Deploy even if most of the layer would go, or a version that was rolled back would return
        type: boolean

permissions:
  contents: read

env:
  # A packed copy or a git URL. This swarmdex is not on the npm registry: do not install it by name.
  SWARMDEX_PACKAGE: ${JSON.stringify(source)}

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
${install}
      - run: swarmdex check ${folder} --strict
      - name: Show what a deploy would change
        # A fork's pull request gets no secrets.
        if: env.SWARMDEX_TOKEN != ''
        run: swarmdex deploy ${folder} --dry-run --markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          SWARMDEX_URL: \${{ secrets.SWARMDEX_URL }}
          SWARMDEX_TOKEN: \${{ secrets.SWARMDEX_READ_TOKEN }}

  # A job's \`if\` cannot read a secret, so this job tells the next whether it is set.
  secrets:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 1
    outputs:
      has_token: \${{ steps.missing.outcome == 'skipped' }}
    steps:
      - id: missing
        if: env.SWARMDEX_TOKEN == ''
        run: echo "::notice::This workflow deploys nothing without the secret SWARMDEX_TOKEN. A connected layer needs none."
        env:
          SWARMDEX_TOKEN: \${{ secrets.SWARMDEX_TOKEN }}

  deploy:
    needs: secrets
    if: needs.secrets.outputs.has_token == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    concurrency: swarmdex-deploy
    steps:
      - uses: actions/checkout@v5
        with:
          # The branch as it is now, so that a late or repeated run cannot bring back older agents.
          ref: ${JSON.stringify(branch)}
          persist-credentials: false
${install}
      - run: swarmdex deploy ${folder} \${REPLACE:+--replace}
        env:
          REPLACE: \${{ inputs.replace && 'yes' || '' }}
          SWARMDEX_URL: \${{ secrets.SWARMDEX_URL }}
          SWARMDEX_TOKEN: \${{ secrets.SWARMDEX_TOKEN }}
`;
}
