# make dist runs this for the archives and the krew manifest, and then tools/dist for the rest.
# It is always a snapshot to GoReleaser, so that building never publishes.
version: 2
project_name: unmoor
dist: dist/build

snapshot:
  version_template: '{{ trimprefix .Env.UNMOOR_VERSION "v" }}'

builds:
  - main: ./cmd/unmoor
    env: [CGO_ENABLED=0]
    # The version is the one that Go records from git.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64_v1, linux_arm64_v8.0, darwin_amd64_v1, darwin_arm64_v8.0, windows_amd64_v1]

archives:
  - name_template: "unmoor_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides:
      - goos: windows
        formats: [zip]
    # Nothing may depend on who checked the files out, when, or with which umask.
    builds_info: {owner: root, group: root, mode: 0755}
    files:
      - src: LICENSE
        info: &document {owner: root, group: root, mode: 0644, mtime: "{{ .CommitDate }}"}
      - {src: README.md, info: *document}
      - {src: SECURITY.md, info: *document}
      - {src: CHANGELOG.md, info: *document}
      - {src: CONTRIBUTING.md, info: *document}
      - {src: docs/*.md, info: *document}
      - {src: docs/development/*.md, info: *document}
      - {src: docs/schemas/*.json, info: *document}
      - {src: deploy/k9s/unmoor.yaml, info: *document}
      - {src: examples/*.txt, info: *document}
      - {src: examples/*.yaml, info: *document}
      - src: examples/fence/*.sh
        info: {owner: root, group: root, mode: 0755, mtime: "{{ .CommitDate }}"}

krews:
  - name: unmoor
    homepage: https://github.com/unmoor/unmoor
    url_template: "https://github.com/unmoor/unmoor/releases/download/v{{ .Version }}/{{ .ArtifactName }}"
    short_description: Find out why a volume is stuck, and free it
    description: |
      Finds out why a volume does not attach, mount, unmount or detach. It shows
      its plan, asks, and frees the volume without losing data.
    caveats: |
      To have kubectl complete its arguments, see: kubectl unmoor completion --help
    repository: {owner: unmoor, name: unmoor}
    skip_upload: true

checksum:
  disable: true
changelog:
  disable: true
