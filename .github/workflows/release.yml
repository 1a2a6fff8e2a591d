name: Release

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+*']

permissions:
  contents: read

concurrency: release

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  release:
    needs: ci
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - uses: goreleaser/goreleaser-action@v7
        with:
          version: ~> v2
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ github.token }}

      # The commit is on no branch, so main never holds checksums that are out of date.
      - name: Move the major tag to this release and its checksums
        if: ${{ !contains(github.ref_name, '-') }}
        run: |
          major=${GITHUB_REF_NAME%%.*}
          newest=$(git tag --list "$major.*" --sort=-version:refname | grep -v -e - | sed -n 1p)
          if [ "$newest" != "$GITHUB_REF_NAME" ]; then
            echo "$major stays with $newest"
            exit 0
          fi
          cp dist/checksums.txt action/checksums.txt
          git add action/checksums.txt
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Pin the binaries of $GITHUB_REF_NAME"
          git push --force origin "HEAD:refs/tags/$major"
