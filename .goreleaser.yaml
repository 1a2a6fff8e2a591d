version: 2
project_name: retake

builds:
  - main: ./action/cmd/retake
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ['-s -w -X github.com/retake/retake/action.release=v{{ .Version }}']
    mod_timestamp: '{{ .CommitTimestamp }}'
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]

# action/install.sh depends on these names.
archives:
  - name_template: 'retake_{{ .Version }}_{{ .Os }}_{{ .Arch }}'
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt
  algorithm: sha256

release:
  prerelease: auto
