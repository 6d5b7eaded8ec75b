name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.command }} on ${{ matrix.python || '3.11' }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
          - command: ci/test
            packages: qemu-user
            data: real-data
          - command: ci/wheel && ci/installs wheel && ci/installs git
          - command: ci/installs git
            python: "3.15"
          - command: ci/installs lowest
          - command: ci/variants serial sanitized
          - command: ci/variants clang aarch64 windows macos
            packages: clang libomp-dev gcc-aarch64-linux-gnu gcc-mingw-w64-x86-64
            conda: true
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python || '3.11' }}
      - if: matrix.packages
        run: sudo apt-get update && sudo apt-get install -y ${{ matrix.packages }}
      - if: matrix.conda
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # ci/test makes this folder with ci/real_data.py, if the cache does not hold it.
      - if: matrix.data
        run: echo "SYMSOM_TEST_DATA=$RUNNER_TEMP/${{ matrix.data }}" >> "$GITHUB_ENV"
      - if: matrix.data
        uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/${{ matrix.data }}
          key: data-${{ hashFiles('ci/real_data.*', 'symsom/datasets/_download.py') }}
      - run: ${{ matrix.command }}
