name: Example

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  flights:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - id: retake
        uses: ./
        with:
          suite: examples/flights
          lift-apparmor: true
          isolation: required
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.retake.outputs.directory }}
        with:
          name: ${{ steps.retake.outputs.artifact-name }}
          path: ${{ steps.retake.outputs.directory }}
          overwrite: true
