version: 2
project_name: watershed

before:
  hooks:
    - make web

builds:
  - main: ./cmd/watershed
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/watershed/watershed/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    name_template: "watershed_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files: [LICENSE, "README*", docs, deploy]

checksum:
  name_template: checksums.txt
