name: Esker
description: Keep a review of the plan on a pull request, or apply the plan that was reviewed

inputs:
  command:
    description: "`review`, or `apply` for the merged pull request's reviewed plan"
    default: review
  folder:
    description: The folder of the root module
    default: .
  all:
    description: "`true` for every root module in `folder` and below it, with one comment and one apply"
    default: "false"
  workspace:
    description: The workspace, if not the selected one
  arguments:
    description: More flags for Esker, one on each line, such as `-var-file=prod.tfvars`
  backend-config:
    description: Settings of the backend, one on each line, each as `NAME=VALUE` or the name of a file
  base:
    description: The branch or full commit id to compare with. Empty for no comparison
    default: ${{ github.base_ref || github.event.merge_group.base_sha }}
  offline:
    description: "`true` to review against the base alone, with no state or credentials"
    default: "false"
  plan:
    description: A saved plan, plan JSON or saved review to post in place of a fresh plan
  save:
    description: A file to write the review to as JSON, in place of posting it
  token:
    description: The token with which Esker posts its comment, and reads it for `apply`
    default: ${{ github.token }}
  version:
    description: The tag of the release to run, or `source` to build Esker. By default, the release of the Action's own commit
  sha256:
    description: The checksum that the release's archive must have, in place of the one that the release lists

runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/tools/action/run"
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_FOLDER: ${{ inputs.folder }}
        INPUT_ALL: ${{ inputs.all }}
        INPUT_WORKSPACE: ${{ inputs.workspace }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_BACKEND_CONFIG: ${{ inputs.backend-config }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_OFFLINE: ${{ inputs.offline }}
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_SAVE: ${{ inputs.save }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GITHUB_TOKEN: ${{ inputs.token }}
