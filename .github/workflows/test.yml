# This project's own tests. A fleet's workflows are templates, which `tenantctl init` writes.
name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The upgrade tests run a released commit.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - run: .ci/run
        env:
          # Upstream's schemas and Cozystack's renders are not in the repository.
          TALOS_TENANTS_TEST_WITHOUT_SHARED: "1"
