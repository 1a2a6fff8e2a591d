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

      - uses: actions/cache/restore@v5
        with:
          path: .retake/answers
          key: retake-answers-${{ github.sha }}
          restore-keys: retake-answers-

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

      # The reports, and the takes for "retake accept --from".
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.retake.outputs.directory }}
        with:
          name: ${{ steps.retake.outputs.artifact-name }}
          path: ${{ steps.retake.outputs.directory }}
          overwrite: true

      # Later pull requests, forks too, pay nothing for what was merged.
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && github.event_name == 'push' }}
        with:
          path: .retake/answers
          key: retake-answers-${{ github.sha }}
