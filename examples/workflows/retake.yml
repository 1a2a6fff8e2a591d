name: Retake

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write # for the comment

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  retake:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      # Install what the agent needs here.

      # The model's answers that the default branch has paid for, and then this pull request's own.
      - uses: actions/cache/restore@v5
        with:
          path: .retake/answers
          key: retake-answers-push-${{ github.run_id }}
          restore-keys: retake-answers-push-
      - uses: actions/cache/restore@v5
        if: ${{ github.event_name == 'pull_request' }}
        with:
          path: .retake/answers
          key: retake-answers-pull_request-${{ github.run_id }}
          restore-keys: retake-answers-pull_request-

      # Spares the build of Retake, where an earlier job has made it.
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/retake-build
          key: retake-build-${{ runner.os }}-${{ runner.arch }}-
          restore-keys: retake-build-${{ runner.os }}-${{ runner.arch }}-

      - id: retake
        uses: retake/retake@main
        with:
          suite: retake.yaml
          lift-apparmor: true # lets Retake seal the agent's network
        env:
          # Only a change to what the model sees needs a key. Name your provider's.
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}

      # The reports, and the takes that can be accepted.
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.retake.outputs.directory }}
        with:
          name: ${{ steps.retake.outputs.artifact-name }}
          path: ${{ steps.retake.outputs.directory }}
          overwrite: true

      # A re-run pays for nothing twice, and later pull requests, forks too, pay nothing for what was merged.
      - uses: actions/cache/save@v5
        if: ${{ always() && github.event_name != 'merge_group' }}
        with:
          path: .retake/answers
          key: retake-answers-${{ github.event_name }}-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && steps.retake.outputs.build-key }}
        with:
          path: ${{ runner.temp }}/retake-build
          key: ${{ steps.retake.outputs.build-key }}
