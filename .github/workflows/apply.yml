name: apply
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read
concurrency: apply
jobs:
  changed:
    if: vars.PULUMI_BACKEND_URL != ''
    runs-on: ubuntu-latest
    outputs:
      waves: ${{ steps.fleet.outputs.waves }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup
      # The tag moves only after every wave, so the next run takes up what a failed one left.
      - id: fleet
        run: |
          base=$(git rev-parse --verify --quiet refs/tags/applied || mktemp -d)
          tenantctl fleet --base "$base" --format github > matrix.json
          waves=$(jq -c '[range(1; 6) as $wave | [.include[] | select(.wave == $wave)]]' matrix.json)
          echo "waves=$waves" >> "$GITHUB_OUTPUT"
  wave-1:
    needs: [changed]
    if: ${{ !failure() && !cancelled() && needs.changed.result == 'success' }}
    uses: ./.github/workflows/pulumi.yml
    secrets: inherit
    with:
      jobs: ${{ toJSON(fromJSON(needs.changed.outputs.waves)[0]) }}
      command: up --yes
  wave-2:
    needs: [changed, wave-1]
    if: ${{ !failure() && !cancelled() && needs.changed.result == 'success' }}
    uses: ./.github/workflows/pulumi.yml
    secrets: inherit
    with:
      jobs: ${{ toJSON(fromJSON(needs.changed.outputs.waves)[1]) }}
      command: up --yes
  wave-3:
    needs: [changed, wave-1, wave-2]
    if: ${{ !failure() && !cancelled() && needs.changed.result == 'success' }}
    uses: ./.github/workflows/pulumi.yml
    secrets: inherit
    with:
      jobs: ${{ toJSON(fromJSON(needs.changed.outputs.waves)[2]) }}
      command: up --yes
  wave-4:
    needs: [changed, wave-1, wave-2, wave-3]
    if: ${{ !failure() && !cancelled() && needs.changed.result == 'success' }}
    uses: ./.github/workflows/pulumi.yml
    secrets: inherit
    with:
      jobs: ${{ toJSON(fromJSON(needs.changed.outputs.waves)[3]) }}
      command: up --yes
  wave-5:
    needs: [changed, wave-1, wave-2, wave-3, wave-4]
    if: ${{ !failure() && !cancelled() && needs.changed.result == 'success' }}
    uses: ./.github/workflows/pulumi.yml
    secrets: inherit
    with:
      jobs: ${{ toJSON(fromJSON(needs.changed.outputs.waves)[4]) }}
      command: up --yes
  record:
    needs: [changed, wave-1, wave-2, wave-3, wave-4, wave-5]
    if: ${{ !failure() && !cancelled() && needs.changed.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: git push --force origin HEAD:refs/tags/applied
