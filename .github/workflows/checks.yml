# The same make targets as .ci/run, each in a job of its own.
name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        targets: [torch test, lint, docs, lowest, newest, packaged]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # `make packaged` clones the checkout.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: make ${{ matrix.targets }}
      - if: matrix.targets == 'docs'
        uses: actions/upload-artifact@v4
        with:
          name: manual
          path: build/docs
