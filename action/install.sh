#!/usr/bin/env bash
# The first step of action.yml. It finds, downloads or builds the binary and
# sets the outputs "path" and "build-key". It changes no setting of the job.
# macOS runs it with bash 3.2, and Windows with Git's.
set -euo pipefail

say() { echo "::$1 title=Retake::$2"; }
fail() { say error "$1"; exit 2; }
use() { echo "path=$1" >>"$GITHUB_OUTPUT"; exit 0; }
get() { curl --fail --silent --show-error --location --retry 2 --max-time 120 --output "$2" "$1"; }

# Reads stdin, since both programs escape a Windows path in their output.
sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Leaves the released binary in $dir, or returns 1 if there is none to be had.
release() {
  local sums=$GITHUB_ACTION_PATH/action/checksums.txt
  local releases=${GITHUB_SERVER_URL:-}/${ACTION_REPOSITORY:-}/releases/download
  local ref=${ACTION_REF:-} platform line sum archive version
  [ -n "${ACTION_REPOSITORY:-}" ] || return 1

  # A major tag carries its release's checksums. An exact tag is what the
  # release was built from, so it cannot.
  if [ ! -f "$sums" ]; then
    [[ $ref =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || return 1
    sums=$dir/checksums.txt
    get "$releases/$ref/checksums.txt" "$sums" || { say warning "cannot download the checksums of $ref; building it"; return 1; }
  fi

  case ${RUNNER_OS:-} in Linux) platform=linux ;; macOS) platform=darwin ;; Windows) platform=windows ;; *) return 1 ;; esac
  case ${RUNNER_ARCH:-} in X64) platform+=_amd64 ;; ARM64) platform+=_arm64 ;; *) return 1 ;; esac
  line=$(tr -d '\r' <"$sums" | grep -E "^[0-9a-f]{64}  retake_[0-9A-Za-z.-]+_$platform\.(tar\.gz|zip)\$") || return 1
  read -r sum archive <<<"$line"
  version=${archive#retake_}
  version=${version%%_*}

  get "$releases/v$version/$archive" "$dir/$archive" || { say warning "cannot download $archive; building it"; return 1; }
  [ "$(sha256 <"$dir/$archive")" = "$sum" ] || fail "$archive does not match its checksum, so it was not run"
  case $archive in
    *.zip) (cd "$dir" && unzip -q "$archive" "$name") ;;
    *) (cd "$dir" && tar -xzf "$archive" "$name") ;;
  esac || fail "cannot unpack $archive"
}

# Prints a digest of the files that go into the binary, with their names.
source_digest() (
  cd "$GITHUB_ACTION_PATH"
  files() {
    find . -type f \( -name 'go.mod' -o -name 'go.sum' -o -path './action/*' -o -path './report/*' -o -path './runner/*' \
      -o -path './suite/*' \) ! -name '*_test.go' ! -path '*/testdata/*' | LC_ALL=C sort
  }
  { files && files | tr '\n' '\0' | xargs -0 cat; } </dev/null | sha256
)

# Builds into a folder that the workflow may cache, unless that folder holds a build of this very source.
build() {
  local go candidate builds=${RUNNER_TEMP:-$dir}/retake-build key
  key=retake-build-${RUNNER_OS:-}-${RUNNER_ARCH:-}-$(source_digest)
  if [ -x "$builds/$key/$name" ]; then use "$builds/$key/$name"; fi

  if ! go=$(command -v go); then
    for candidate in "${RUNNER_TOOL_CACHE:-}"/go/*/*/bin/go; do
      if [ -x "$candidate" ]; then go=$candidate; fi
    done
  fi
  [ -n "$go" ] || fail 'this version has no released binary and the runner has no Go; add actions/setup-go, or set the input "binary"'
  # The job's own Go settings are for the job's code. An older Go fetches the
  # toolchain that go.mod asks for.
  (
    cd "$GITHUB_ACTION_PATH"
    unset GOROOT GOOS GOARCH GOEXPERIMENT
    GOFLAGS=-mod=readonly GO111MODULE=on GOWORK=off GOTOOLCHAIN=auto CGO_ENABLED=0 \
      "$go" build -trimpath -buildvcs=false -ldflags='-s -w' -o "$dir/$name" ./action/cmd/retake
  ) || fail "cannot build Retake with $go"
  rm -rf "$builds"
  mkdir -p "$builds/$key"
  mv "$dir/$name" "$builds/$key/$name"
  echo "build-key=$key" >>"$GITHUB_OUTPUT"
  use "$builds/$key/$name"
}

if [ -n "${INPUT_BINARY:-}" ]; then
  if [ -f "$INPUT_BINARY" ] && [ -x "$INPUT_BINARY" ]; then
    use "$(cd "$(dirname "$INPUT_BINARY")" && pwd)/$(basename "$INPUT_BINARY")"
  fi
  found=$(type -P "$INPUT_BINARY") || fail "input \"binary\": $INPUT_BINARY is not a program"
  use "$found"
fi

name=retake
if [ "${RUNNER_OS:-}" = Windows ]; then name=retake.exe; fi
dir=$(mktemp -d "${RUNNER_TEMP:-/tmp}/retake-bin.XXXXXX")
release || build
use "$dir/$name"
