# .gitlab-ci.yml: reviews each merge request against the state, and applies that plan after the
# merge. The runner has git, esker and the credentials for a remote backend.
# GITLAB_TOKEN is a masked CI variable.
# Clear its "Protect variable", or a merge request's pipeline does not get it.
.esker:
  tags: [esker]
  variables:
    GIT_DEPTH: "0"
  before_script:
    - esker -chdir=infra init -input=false

review:
  extends: .esker
  rules:
    # A fork's pipeline can run in this project, with its variables and runners. A configuration
    # can read those and send them away, so a fork's request gets no job.
    - if: $CI_MERGE_REQUEST_SOURCE_PROJECT_ID != $CI_MERGE_REQUEST_PROJECT_ID
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - test -n "$GITLAB_TOKEN" || { echo "GITLAB_TOKEN is not set. Is the variable protected?"; exit 1; }
    # The first is set if the checkout is a temporary merge with the target branch.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - esker -chdir=infra review -input=false -base="$base" -post

apply:
  extends: .esker
  resource_group: infra
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - esker -chdir=infra apply -input=false -auto-approve -expect=comment
