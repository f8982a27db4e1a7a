name: Deploy

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      replace:
        description: Deploy agents/ even if most of the layer would go, or a version that was rolled back would return
        type: boolean

permissions:
  contents: read

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm ci
      - run: node bin/swarmdex.js check agents --strict
      - name: Show what a deploy would change
        # A fork's pull request gets no secrets.
        if: env.SWARMDEX_TOKEN != ''
        run: node bin/swarmdex.js deploy agents --dry-run --markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          SWARMDEX_URL: ${{ secrets.SWARMDEX_URL }}
          SWARMDEX_TOKEN: ${{ secrets.SWARMDEX_READ_TOKEN }}

  deploy:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: deploy-agents
    env:
      REPLACE: ${{ inputs.replace && 'yes' || '' }}
      # A step's `if` cannot read secrets.
      DEPLOYS: >-
        ${{ secrets.CLOUDFLARE_API_TOKEN != '' && 'everything'
        || secrets.SWARMDEX_URL != '' && secrets.SWARMDEX_TOKEN != '' && 'agents'
        || 'nothing' }}
    steps:
      - if: env.DEPLOYS == 'nothing'
        run: echo "::notice::Nothing was deployed. Set the secret SWARMDEX_TOKEN, and CLOUDFLARE_API_TOKEN or SWARMDEX_URL."
      - if: env.DEPLOYS != 'nothing'
        uses: actions/checkout@v5
        with:
          # The branch as it is now, so that a late or repeated run cannot bring back older code or agents.
          ref: main
          persist-credentials: false
      - if: env.DEPLOYS != 'nothing'
        uses: actions/setup-node@v5
        with:
          node-version: 22
      - if: env.DEPLOYS != 'nothing'
        run: npm ci
      - if: env.DEPLOYS == 'agents'
        run: node bin/swarmdex.js deploy agents ${REPLACE:+--replace}
        env:
          SWARMDEX_URL: ${{ secrets.SWARMDEX_URL }}
          SWARMDEX_TOKEN: ${{ secrets.SWARMDEX_TOKEN }}
      - if: env.DEPLOYS == 'everything'
        run: npm run deploy -- ${SWARMDEX_URL:+--url "$SWARMDEX_URL"} ${REPLACE:+--replace-agents}
        env:
          CLOUDFLARE_API_TOKEN: ${{ secrets.CLOUDFLARE_API_TOKEN }}
          CLOUDFLARE_ACCOUNT_ID: ${{ secrets.CLOUDFLARE_ACCOUNT_ID }}
          SWARMDEX_URL: ${{ secrets.SWARMDEX_URL }}
          SWARMDEX_TOKEN: ${{ secrets.SWARMDEX_TOKEN }}
          # One that the repository lacks stays as it is on Cloudflare.
          SWARMDEX_MODEL_API_KEY: ${{ secrets.SWARMDEX_MODEL_API_KEY }}
          SWARMDEX_GITHUB_TOKEN: ${{ secrets.SWARMDEX_GITHUB_TOKEN }}
          SWARMDEX_GITHUB_APP_ID: ${{ secrets.SWARMDEX_GITHUB_APP_ID }}
          SWARMDEX_GITHUB_PRIVATE_KEY: ${{ secrets.SWARMDEX_GITHUB_PRIVATE_KEY }}
          SWARMDEX_GITHUB_WEBHOOK_SECRET: ${{ secrets.SWARMDEX_GITHUB_WEBHOOK_SECRET }}
          SWARMDEX_GITEA_URL: ${{ secrets.SWARMDEX_GITEA_URL }}
          SWARMDEX_GITEA_TOKEN: ${{ secrets.SWARMDEX_GITEA_TOKEN }}
          SWARMDEX_GITEA_WEBHOOK_SECRET: ${{ secrets.SWARMDEX_GITEA_WEBHOOK_SECRET }}
          SWARMDEX_WEBHOOK_SECRET: ${{ secrets.SWARMDEX_WEBHOOK_SECRET }}
          SWARMDEX_NOTIFY_SECRET: ${{ secrets.SWARMDEX_NOTIFY_SECRET }}
