name: preview
# It holds credentials, so it runs the base branch's program, never for a fork, and only on stack
# files that the rules have passed.
on:
  pull_request_target:
    paths: [stacks/**]
permissions:
  contents: read
jobs:
  changed:
    if: vars.PULUMI_BACKEND_URL != '' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    outputs:
      jobs: ${{ steps.fleet.outputs.jobs }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: ./.github/actions/proposed
      - id: fleet
        run: |
          tenantctl fleet --base base --format github > matrix.json
          echo "jobs=$(jq -c .include matrix.json)" >> "$GITHUB_OUTPUT"
  preview:
    needs: changed
    uses: ./.github/workflows/pulumi.yml
    secrets: inherit
    with:
      jobs: ${{ needs.changed.outputs.jobs }}
      command: preview --diff
      environment: preview
