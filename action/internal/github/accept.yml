# Answers "/retake accept SHA CASE..." on a pull request, by committing the takes
# that were reviewed. It takes effect once it is on the default branch. Keep this
# file's name: the gate offers the command only if it finds the file.
#
# This workflow can write, so it must never check out or run the pull request's code.
name: Retake accept

on:
  issue_comment:
    types: [created]

permissions:
  actions: read # for the artifact
  contents: write # for the commit
  pull-requests: write # for the reply

jobs:
  accept:
    if: ${{ github.event.issue.pull_request && startsWith(github.event.comment.body, '/retake accept') }}
    runs-on: ubuntu-latest
    steps:
      # Spares the build of Retake, where an earlier job has made it.
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/retake-build
          key: retake-build-${{ runner.os }}-${{ runner.arch }}-
          restore-keys: retake-build-${{ runner.os }}-${{ runner.arch }}-

      - uses: retake/retake@main
        with:
          accept: true
          # After a commit made with the job's own token, the checks wait for approval.
          # With an app's token or a personal one they start by themselves:
          # github-token: ${{ secrets.RETAKE_TOKEN }}
