name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    container:
      image: python:${{ matrix.python }}-bookworm
      # The tests make namespaces and mounts, and need orphaned processes to be reaped.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0  # a test runs earlier releases from the history
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      # The runner makes the checkout as another user than the container's root.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run
