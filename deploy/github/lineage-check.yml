# Copy to .github/workflows/ in the repository that holds your schemas and jobs,
# here under pipelines/. It fails a pull request that would break a reader.
name: Lineage check

on:
  pull_request:
    paths: ["pipelines/**"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: {path: new, persist-credentials: false}
      - uses: actions/checkout@v5
        with: {path: old, persist-credentials: false, ref: "${{ github.event.pull_request.base.sha }}"}
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", cache: false}
      - run: go install github.com/watershed/watershed/cmd/watershed@latest

      # To include the readers that only a running Watershed knows of, replace
      # --against by --server URL, and set WATERSHED_TOKEN from a secret.
      - name: What would this break?
        shell: bash # named, so that the pipe keeps the exit code
        run: watershed check new/pipelines --against old/pipelines --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
