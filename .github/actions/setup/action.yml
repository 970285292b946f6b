name: Set up talos-tenants
description: Installs the package and, given a kubeconfig, Pulumi
inputs:
  kubeconfig:
    description: The management clusters' kubeconfig
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: "3.12"
    - run: pip install --quiet -r requirements.txt
      shell: bash
    - if: inputs.kubeconfig != ''
      uses: pulumi/actions@v6
    - if: inputs.kubeconfig != ''
      run: |
        umask 077
        printf '%s\n' "$CONTENT" > "$RUNNER_TEMP/kubeconfig"
        echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"
      shell: bash
      env:
        CONTENT: ${{ inputs.kubeconfig }}
