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
          key: retake-answers-1-${{ github.sha }}
          restore-keys: retake-answers-1-
      - uses: actions/cache/restore@v5
        with:
          path: .retake/answers
          key: retake-answers-2-${{ github.sha }}
          restore-keys: retake-answers-2-
      - uses: actions/cache/restore@v5
        with:
          path: .retake/answers
          key: retake-answers-3-${{ github.sha }}
          restore-keys: retake-answers-3-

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
        if: ${{ !cancelled() && github.event_name == 'push' }}
        with:
          path: .retake/answers
          key: retake-answers-${{ matrix.shard }}-${{ github.sha }}

  retake:
    needs: shard
    # GitHub counts a skipped check as passed, so this job runs whatever became of the shards.
    if: ${{ always() }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        continue-on-error: true # Retake names the shards that are missing
        with:
          pattern: retake-shard-*
          path: ${{ runner.temp }}/shards

      - id: retake
        uses: retake/retake@main
        with:
          results: ${{ runner.temp }}/shards

      # The reports, and the takes for "retake accept --from".
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.retake.outputs.directory }}
        with:
          name: ${{ steps.retake.outputs.artifact-name }}
          path: ${{ steps.retake.outputs.directory }}
          overwrite: true
