# Plans on a pull request, applies on main, and looks for drift each night.
# Make the environments plan and production, each with its own secrets, and let only main deploy to production.
name: Deploy
on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 5 * * *"
permissions: {}
env:
  MANIFESTS: infra  # its planton.yaml names the backend
jobs:
  plan:
    # GitHub gives a fork's pull request neither secrets nor an OIDC token.
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    environment: plan  # a plan runs what the pull request chooses, so its cloud credentials should only read
    permissions:
      contents: read
      id-token: write  # planton signs in to the mirror with the job's OIDC token
    outputs:
      summary: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./deploy/github-action
        with:
          mirror: ${{ vars.PLANTON_MIRROR }}
          url: ${{ vars.PLANTON_URL }}
          sha256: ${{ vars.PLANTON_SHA256 }}
      - run: planton lock --check
      - run: planton validate -f "$MANIFESTS"
      - run: planton plan -f "$MANIFESTS" --locked --markdown "$RUNNER_TEMP/plan.md"
        env:
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
      # A plan that failed has a summary too.
      - if: ${{ !cancelled() }}
        run: if [ -f "$RUNNER_TEMP/plan.md" ]; then cat "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"; fi
      - if: ${{ !cancelled() }}
        id: upload
        uses: actions/upload-artifact@v4
        with:
          name: plan
          path: ${{ runner.temp }}/plan.md
          if-no-files-found: ignore
          overwrite: true
          retention-days: 7

  # A job of its own, so that no component runs beside the token that can write.
  comment:
    needs: plan
    if: ${{ !cancelled() && needs.plan.outputs.summary != '' }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: plan
      - run: gh pr comment "$NUMBER" --body-file plan.md
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: production
    concurrency:
      group: planton-apply
      cancel-in-progress: false  # a job that is killed leaves its stacks locked
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./deploy/github-action
        with:
          mirror: ${{ vars.PLANTON_MIRROR }}
          url: ${{ vars.PLANTON_URL }}
          sha256: ${{ vars.PLANTON_SHA256 }}
      - run: planton lock --check
      - run: planton apply -f "$MANIFESTS" --locked --lock-timeout 10m
        env:
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}

  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    environment: plan
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./deploy/github-action
        with:
          mirror: ${{ vars.PLANTON_MIRROR }}
          url: ${{ vars.PLANTON_URL }}
          sha256: ${{ vars.PLANTON_SHA256 }}
      # Any difference fails the job, with code 2.
      - run: planton plan -f "$MANIFESTS" --locked --refresh --detailed-exitcode --markdown "$GITHUB_STEP_SUMMARY"
        env:
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
