# .github/workflows/post.yml: posts the review that github-review.yml saved for a fork.
# Its token can write, so it must never check out or run anything of the fork's.
name: Post a fork's review

on:
  workflow_run:
    workflows: [Review]
    types: [completed]

permissions:
  actions: read
  pull-requests: write

jobs:
  post:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.conclusion != 'cancelled' &&
      github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: review
          path: ${{ runner.temp }}/from-fork
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/esker@COMMIT
        with:
          plan: ${{ runner.temp }}/from-fork/review.json
