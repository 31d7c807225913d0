# .github/workflows/review.yml: an offline review of each pull request. It needs no state or secret.
# Replace OWNER/esker@COMMIT with the repository and commit that you take Esker from.
name: Review

# A merge queue waits for the checks that are required, so this one must run there too.
on: [pull_request, merge_group]

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    runs-on: ubuntu-latest
    env:
      IS_FORK: ${{ github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository }}
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/esker@COMMIT
        with:
          folder: infra
          offline: true
          arguments: -fail-on=destroy,replace
          # A fork's token cannot comment, so github-post.yml does that.
          save: ${{ env.IS_FORK == 'true' && format('{0}/review.json', runner.temp) || '' }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && env.IS_FORK == 'true' }}
        with:
          name: review
          path: ${{ runner.temp }}/review.json
          overwrite: true
