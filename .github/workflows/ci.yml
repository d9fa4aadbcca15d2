name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  all:
    runs-on: ubuntu-latest
    # The OpenStack servers are this release's packages. The traffic rig makes network and mount namespaces.
    container:
      image: node:24-bookworm
      options: --init --privileged
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      # The tests built and ran this image. A release publishes it as it is.
      - uses: actions/upload-artifact@v4
        with:
          name: image
          path: build/fairlead-image.tar
          if-no-files-found: error

  oldest-node:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: '22.19'
          package-manager-cache: false
      - run: npm test
