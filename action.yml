name: Proofrun
description: Runs plain-English tests in a real browser, on this runner or on a Proofrun server.
branding:
  icon: check-circle
  color: green

inputs:
  plan:
    description: A plan, a case, or `all`. By default, the default of proofrun.yml.
  environment:
    description: An environment in proofrun.yml. With `url`, it lends its variables and headers.
  url:
    description: The address of the app.
  base-url:
    description: The address of the app as it was before the change, to tell whose fault a failure is.
  server:
    description: The address of a Proofrun server. With this and `key`, the plan runs there.
  key:
    description: An API key of that server, with the scopes runs:write and runs:read.
  timeout:
    description: How many minutes a server is waited for.
    default: "60"
  comment:
    description: >-
      `false` writes no comment on the pull request. Any other text names the comment, so that each job
      of a matrix can have its own.
    default: "true"
  github-token:
    description: The token that writes the comment.
    default: ${{ github.token }}
  working-directory:
    description: The folder with proofrun.yml.
    default: .
  binary:
    description: The path of a proofrun program, in place of a release.
  version:
    description: The release to download, like v0.1.0. By default the action's own tag, or else the latest.

outputs:
  status:
    description: passed, failed, errored, timed_out or cancelled.
    value: ${{ steps.proofrun.outputs.status }}
  passed:
    description: How many scenarios passed.
    value: ${{ steps.proofrun.outputs.passed }}
  failed:
    description: How many scenarios did not pass.
    value: ${{ steps.proofrun.outputs.failed }}
  evidence:
    description: The folder with the evidence page, or that page's address on the server.
    value: ${{ steps.proofrun.outputs.evidence }}
  results:
    description: The file with the results as JSON, for a run on this runner.
    value: ${{ steps.proofrun.outputs.results }}
  request-id:
    description: The id of the request, for a run on a server.
    value: ${{ steps.proofrun.outputs.request-id }}

runs:
  using: composite
  steps:
    # Inputs travel as variables, so that no shell reads them as code.
    - id: proofrun
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action"
      env:
        PROOFRUN_ACTION_PLAN: ${{ inputs.plan }}
        PROOFRUN_ACTION_ENVIRONMENT: ${{ inputs.environment }}
        PROOFRUN_ACTION_URL: ${{ inputs.url }}
        PROOFRUN_BASE_URL: ${{ inputs.base-url }}
        PROOFRUN_ACTION_SERVER: ${{ inputs.server }}
        PROOFRUN_ACTION_KEY: ${{ inputs.key }}
        PROOFRUN_ACTION_TIMEOUT: ${{ inputs.timeout }}
        PROOFRUN_ACTION_COMMENT: ${{ inputs.comment }}
        PROOFRUN_ACTION_TOKEN: ${{ inputs.github-token }}
        PROOFRUN_ACTION_FOLDER: ${{ inputs.working-directory }}
        PROOFRUN_ACTION_BINARY: ${{ inputs.binary }}
        PROOFRUN_ACTION_VERSION: ${{ inputs.version }}
        PROOFRUN_ACTION_REPOSITORY: ${{ github.action_repository }}
        PROOFRUN_ACTION_REF: ${{ github.action_ref }}
