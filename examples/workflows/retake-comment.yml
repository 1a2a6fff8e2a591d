# Comments on the pull requests of forks and of Dependabot, whose own runs have
# a read-only token. It pairs with retake.yml or retake-shards.yml, and takes
# effect once it is on the default branch.
#
# This workflow can write, so it must never check out or run the pull request's code.
name: Retake comment

on:
  workflow_run:
    workflows: [Retake]
    types: [completed]

permissions:
  actions: read
  pull-requests: write

jobs:
  comment:
    if: ${{ github.event.workflow_run.event == 'pull_request' }}
    runs-on: ubuntu-latest
    steps:
      # A run that failed early has no artifact. The comment then says so.
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          pattern: retake-result-*
          path: ${{ runner.temp }}/results
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}

      # Spares the build of Retake, where an earlier job has made it.
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/retake-build
          key: retake-build-${{ runner.os }}-${{ runner.arch }}-
          restore-keys: retake-build-${{ runner.os }}-${{ runner.arch }}-

      - uses: retake/retake@main
        with:
          suite: retake.yaml
          results: ${{ runner.temp }}/results
