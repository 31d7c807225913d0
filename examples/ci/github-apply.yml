# .github/workflows/apply.yml: reviews against the state, and applies that plan after the merge.
# Use it in place of github-review.yml, in a private repository: a pull request runs on the machine
# that holds the state.
name: Review and apply

on:
  pull_request:
    branches: [main]
  merge_group: # A merge queue waits for this check. It leaves the comment as it is.
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

jobs:
  esker:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - name: Link to the state, which must outlive the checkout
        run: ln -s /var/lib/esker/infra.db infra/esker.db
      - uses: OWNER/esker@COMMIT
        with:
          folder: infra
          command: ${{ github.event_name == 'push' && 'apply' || 'review' }}
