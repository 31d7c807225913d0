name: Esker
description: Keep a review of the plan on a pull request, or apply the plan that was reviewed

inputs:
  command:
    description: "`review`, or `apply` for the merged pull request's reviewed plan"
    default: review
  folder:
    description: The folder of the configuration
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
    description: The token that comments, and that reads the comment for `apply`
    default: ${{ github.token }}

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
        GITHUB_TOKEN: ${{ inputs.token }}
