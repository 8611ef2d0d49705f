name: CI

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
  make:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, test-slow, test-team]
        python: ["3.11"]
        include:
          - { target: demo, python: "3.11" }
          - { target: demo, python: "3.12" }
          - { target: demo, python: "3.13" }
          - { target: demo, python: "3.14" }
    name: make ${{ matrix.target }} (${{ matrix.python }})
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Allow the network namespace that Ray's tests run in
        if: matrix.target == 'test-slow'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install PostgreSQL, SeaweedFS and Compose
        if: matrix.target == 'test-team'
        run: |
          "$CONDA/bin/conda" create --quiet --yes --prefix "$RUNNER_TEMP/tools" \
            --override-channels --channel conda-forge --file .ci/tools.txt
          echo "$RUNNER_TEMP/tools/bin" >> "$GITHUB_PATH"
      - run: make ${{ matrix.target }}

  lowest:
    name: the lower bounds
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install uv
      - run: >-
          uv pip install --system --resolution lowest-direct --editable '.[train]'
          'pytest>=9' 'hypothesis>=6.170' 'imagecodecs>=2026.3.6'
      - run: mavidh demo
      - run: pytest tests/imaging tests/training/test_devices.py tests/training/test_extractors.py
