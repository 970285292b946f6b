name: drift
on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  all:
    if: vars.PULUMI_BACKEND_URL != ''
    runs-on: ubuntu-latest
    outputs:
      jobs: ${{ steps.fleet.outputs.jobs }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      # Against an empty folder, every stack is listed.
      - id: fleet
        run: |
          tenantctl fleet --base "$(mktemp -d)" --format github > matrix.json
          echo "jobs=$(jq -c .include matrix.json)" >> "$GITHUB_OUTPUT"
  drift:
    needs: all
    uses: ./.github/workflows/pulumi.yml
    secrets: inherit
    with:
      jobs: ${{ needs.all.outputs.jobs }}
      command: preview --refresh --expect-no-changes --diff
