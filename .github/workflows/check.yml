name: check
# The base branch's code runs on the pull request's stack files, so a fork can change neither the
# rules nor the comment. It uses no secret.
on: pull_request_target
permissions: {}
concurrency:
  group: check-${{ github.event.number }}
  cancel-in-progress: true
jobs:
  check:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: ./.github/actions/proposed
      - run: tenantctl check --format github
      - if: ${{ !cancelled() }}
        run: tenantctl diff --base base --format markdown > comment.md
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: comment
          path: comment.md
  comment:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: comment
      - run: |
          [ -s comment.md ] || printf '<!-- talos-tenants diff -->\n## The check did not finish\n' > comment.md
          id=$(gh api --paginate "repos/$GH_REPO/issues/$NUMBER/comments" --jq '.[]
            | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- talos-tenants diff -->")))
            | .id' | head -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/$id" --field body=@comment.md
          else
            gh api --silent "repos/$GH_REPO/issues/$NUMBER/comments" --field body=@comment.md
          fi
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.number }}
