name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        shell: bash
        run: |
          python -m pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
          python -m pip install -e .
      # The plugin writes each failure, and the verdicts, to the job summary.
      - name: Recompute the tables
        run: python -m pytest checks --followups --regression-artifacts=obtained
      - name: Recompute the mechanism study
        if: ${{ !cancelled() }}
        run: python -m pytest checks --study=mechanism --regression-artifacts=obtained/mechanism
      - name: Recompute the adoption study
        if: ${{ !cancelled() }}
        run: python -m pytest checks --study=adoption --regression-artifacts=obtained/adoption
      - name: Upload the obtained snapshots
        if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: obtained-${{ matrix.os }}
          path: obtained

  harness:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y poppler-utils texlive-latex-recommended
      - name: Lint, type-check, and test the harness
        run: .ci/run
