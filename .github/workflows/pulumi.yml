name: pulumi
on:
  workflow_call:
    inputs:
      jobs:
        description: Entries of `tenantctl fleet --format github`
        type: string
        required: true
      command:
        type: string
        required: true
      environment:
        type: string
        default: production
permissions:
  contents: read
jobs:
  stacks:
    if: inputs.jobs != '[]'
    runs-on: ubuntu-latest
    environment: ${{ inputs.environment }}
    strategy:
      # Cancelling would leave other stacks half-applied.
      fail-fast: false
      max-parallel: 10
      matrix:
        include: ${{ fromJSON(inputs.jobs) }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          kubeconfig: ${{ secrets.KUBECONFIG_YAML }}
      - if: github.event_name == 'pull_request_target'
        uses: ./.github/actions/proposed
      - run: |
          read -ra stacks <<< "$STACKS"
          read -ra command <<< "$COMMAND"
          failed=0
          for stack in "${stacks[@]}"; do
            pulumi stack select --create --stack="$stack" &&
              pulumi "${command[@]}" --non-interactive --policy-pack policy || failed=1
          done
          exit "$failed"
        env:
          STACKS: ${{ matrix.stack }}
          COMMAND: ${{ inputs.command }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
