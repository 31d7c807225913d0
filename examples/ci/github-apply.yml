# .github/workflows/apply.yml: reviews each pull request against the state, and applies that plan after the merge.
# Use it in place of github-review.yml, and only in a private repository: a pull request's code runs with the
# job's credentials. The state must be in a remote backend.
# Replace OWNER/esker@COMMIT with the repository that you got Esker from, and a release tag or a commit.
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
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Sign in to your backend and your providers here, or give their credentials to the next step in `env`.
      - uses: OWNER/esker@COMMIT
        with:
          folder: infra
          command: ${{ github.event_name == 'push' && 'apply' || 'review' }}
