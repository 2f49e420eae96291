name: Deploy
on:
  push:
    branches: [main]
permissions:
  contents: read
  id-token: write  # planton signs in to the mirror with the job's OIDC token
jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ./deploy/github-action
        with:
          mirror: ${{ vars.PLANTON_MIRROR }}
          url: ${{ vars.PLANTON_URL }}
          sha256: ${{ vars.PLANTON_SHA256 }}
      - run: planton apply --locked -f infra/namespace.yaml
        env:
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
