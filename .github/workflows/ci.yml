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

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - run: docker build --tag fairlead .
      - name: Run it read-only, by each of its commands
        run: |
          docker run --rm --read-only --cap-drop=ALL --network=none --tmpfs /tmp fairlead demo --once
          for command in /bin/openstack-cloud-controller-manager /app/cloudstack-ccm cloud-controller-manager; do
            docker run --rm --read-only --network=none --entrypoint "$command" fairlead --version
          done
