name: Take a pull request's stack files
description: Keeps the base's as base/stacks. Only data comes from the pull request, and nothing of it runs
runs:
  using: composite
  steps:
    - uses: actions/checkout@v4
      with:
        ref: refs/pull/${{ github.event.number }}/merge
        path: proposed
        sparse-checkout: stacks
        fetch-depth: 2
        persist-credentials: false
    - run: |
        if [ "$(git -C proposed rev-parse HEAD^2)" != "$HEAD_SHA" ]; then
          echo "::error::The merge commit is not that of this push. Resolve any conflict, and run this again."
          exit 1
        fi
        if [ -n "$(find proposed/stacks -type l)" ]; then
          echo "::error::stacks/ may hold no symbolic link."
          exit 1
        fi
        mkdir base && mv stacks base/ && mv proposed/stacks . && rm -rf proposed
      shell: bash
      env:
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
