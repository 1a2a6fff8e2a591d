# Splits a large suite over three runners. Make "retake" the required check.
name: Retake

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      # Install what the agent needs here.

      # One step for each shard's answers, since a new case can move another to this shard.
      - uses: actions/cache/restore@v5
        with:
          path: .retake/answers
          key: retake-answers-push-1-${{ github.run_id }}
          restore-keys: retake-answers-push-1-
      - uses: actions/cache/restore@v5
        with:
          path: .retake/answers
          key: retake-answers-push-2-${{ github.run_id }}
          restore-keys: retake-answers-push-2-
      - uses: actions/cache/restore@v5
        with:
          path: .retake/answers
          key: retake-answers-push-3-${{ github.run_id }}
          restore-keys: retake-answers-push-3-
      # And this pull request's own.
      - uses: actions/cache/restore@v5
        if: ${{ github.event_name == 'pull_request' }}
        with:
          path: .retake/answers
          key: retake-answers-pull_request-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: retake-answers-pull_request-${{ matrix.shard }}-

      # Spares the build of Retake, where an earlier job has made it.
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/retake-build
          key: retake-build-${{ runner.os }}-${{ runner.arch }}-
          restore-keys: retake-build-${{ runner.os }}-${{ runner.arch }}-

      - id: retake
        uses: retake/retake@main
        with:
          shard: ${{ matrix.shard }}/3
          lift-apparmor: true
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.retake.outputs.directory }}
        with:
          name: ${{ steps.retake.outputs.artifact-name }}
          path: ${{ steps.retake.outputs.directory }}
          overwrite: true

      - uses: actions/cache/save@v5
        if: ${{ always() && github.event_name != 'merge_group' }}
        with:
          path: .retake/answers
          key: retake-answers-${{ github.event_name }}-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && steps.retake.outputs.build-key && matrix.shard == 1 }}
        with:
          path: ${{ runner.temp }}/retake-build
          key: ${{ steps.retake.outputs.build-key }}

  retake:
    needs: shard
    # GitHub counts a skipped check as passed, so this job runs whatever became of the shards.
    if: ${{ always() }}
    runs-on: ubuntu-latest
    permissions:
      contents: read # to see whether retake-accept.yml is there
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        continue-on-error: true # Retake names the shards that are missing
        with:
          pattern: retake-shard-*
          path: ${{ runner.temp }}/shards

      # Spares the build of Retake, where an earlier job has made it.
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/retake-build
          key: retake-build-${{ runner.os }}-${{ runner.arch }}-
          restore-keys: retake-build-${{ runner.os }}-${{ runner.arch }}-

      - id: retake
        uses: retake/retake@main
        with:
          results: ${{ runner.temp }}/shards

      # The reports, and the takes that can be accepted.
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.retake.outputs.directory }}
        with:
          name: ${{ steps.retake.outputs.artifact-name }}
          path: ${{ steps.retake.outputs.directory }}
          overwrite: true
