name: Checks
on:
  push:
  pull_request:
  schedule:
    - cron: "0 4 * * 1" # new releases of dependencies arrive without a push
permissions:
  contents: read
jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install software OpenGL
        if: runner.os == 'Windows'
        uses: pyvista/setup-headless-display-action@v4
      - run: bash .ci/run
        shell: bash
  # The checks above pin torch. These take every dependency at the lowest version allowed, and at the newest.
  versions:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { resolution: lowest-direct, python: "3.11" }
          - { resolution: highest, python: "3.14" }
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: bash scripts/test -q
        env:
          VANGAN_RESOLUTION: ${{ matrix.resolution }}
