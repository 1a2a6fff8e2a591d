name: Retake
description: Replay recorded runs against the changed agent, and comment on what it now decides differently.
branding:
  icon: repeat
  color: blue

inputs:
  suite:
    description: The manifest, or its folder. By default, retake.yaml at the repository's root.
  github-token:
    description: The token that writes the comment, fetches the base, and commits accepted takes.
    default: ${{ github.token }}
  cases:
    description: The cases to run, one name or glob a line. By default, all.
  base:
    description: What to test against. auto is the event's base; none runs without one; else a branch, a tag or a commit.
    default: auto
  fail-on-inconclusive:
    description: Whether a run that could not be judged fails the step.
    default: 'true'
  comment:
    description: Whether to comment on the pull request.
    default: 'true'
  label:
    description: Tells apart the comments and artifacts of several jobs that run one suite.
  shard:
    description: Run one part of the suite, as I/N. A shard writes no comment.
  results:
    description: A folder of downloaded artifacts. The action merges and reports them, and runs no agent.
  mutate:
    description: Whether to find out, with the live model, which of the change's new rules no case checks.
    default: 'false'
  accept:
    description: Under issue_comment, answer a "/retake accept" comment by committing the reviewed takes. No agent runs.
    default: 'false'

  model:
    description: Where model answers come from. One of auto, recorded and live.
  jobs:
    description: How many cases run at once.
  timeout:
    description: The time limit of a take, such as 90s.
  isolation:
    description: Whether to seal the agent's network. One of auto, required and off.
  explain:
    description: Whether to find which part of the change caused each regression.
  max-steps:
    description: The most model requests in a take.
  max-takes:
    description: The most takes of a case.
  max-requests:
    description: The most live model requests.
  max-tokens:
    description: The most live tokens.
  max-time:
    description: How long the whole run may take, such as 10m.

  binary:
    description: The path of a retake binary to run. By default, this version's release, or else a build.
  lift-apparmor:
    description: On a GitHub-hosted Linux runner, allow unprivileged user namespaces, so that the agent's network can be sealed.
    default: 'false'

outputs:
  verdict:
    description: pass, fail or inconclusive; error where Retake could not run.
    value: ${{ steps.gate.outputs.verdict }}
  regressions:
    description: The number of cases that fail the gate.
    value: ${{ steps.gate.outputs.regressions }}
  directory:
    description: The folder of the reports and the takes.
    value: ${{ steps.gate.outputs.directory }}
  json:
    description: The path of the JSON result.
    value: ${{ steps.gate.outputs.json }}
  junit:
    description: The path of the JUnit file.
    value: ${{ steps.gate.outputs.junit }}
  html:
    description: The path of the HTML report.
    value: ${{ steps.gate.outputs.html }}
  artifact-name:
    description: The name to upload that folder under.
    value: ${{ steps.gate.outputs.artifact-name }}
  comment-url:
    description: The address of the comment, if one was written.
    value: ${{ steps.gate.outputs.comment-url }}
  build-key:
    description: Set if this step built Retake. It is the key under which to cache the folder retake-build in runner.temp.
    value: ${{ steps.install.outputs.build-key }}

# No step uses another action. A runner fetches those even for a step that it
# skips, which fails offline and on GitHub Enterprise Server.
runs:
  using: composite
  steps:
    - id: install
      name: Get Retake
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"

    - id: apparmor
      name: Allow user namespaces
      if: ${{ inputs.lift-apparmor == 'true' && runner.os == 'Linux' }}
      shell: bash
      run: |
        setting=kernel.apparmor_restrict_unprivileged_userns
        if [ "$(sysctl -n "$setting" 2>/dev/null)" != 1 ]; then
          exit 0
        elif [ "${RUNNER_ENVIRONMENT:-}" != github-hosted ]; then
          echo "::warning title=Retake::lift-apparmor leaves a self-hosted machine as it is; set $setting=0 there to seal the agent's network"
        elif ! sudo -n sysctl -w "$setting=0"; then
          echo "::warning title=Retake::cannot set $setting=0, so the agent's network will not be sealed"
        fi

    - id: gate
      name: Run Retake
      shell: bash
      env:
        INPUT_BINARY: ${{ steps.install.outputs.path }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_CASES: ${{ inputs.cases }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON_INCONCLUSIVE: ${{ inputs.fail-on-inconclusive }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_LABEL: ${{ inputs.label }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_RESULTS: ${{ inputs.results }}
        INPUT_MUTATE: ${{ inputs.mutate }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_JOBS: ${{ inputs.jobs }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_ISOLATION: ${{ inputs.isolation }}
        INPUT_EXPLAIN: ${{ inputs.explain }}
        INPUT_MAX_STEPS: ${{ inputs.max-steps }}
        INPUT_MAX_TAKES: ${{ inputs.max-takes }}
        INPUT_MAX_REQUESTS: ${{ inputs.max-requests }}
        INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_MAX_TIME: ${{ inputs.max-time }}
      run: exec "$INPUT_BINARY" action
