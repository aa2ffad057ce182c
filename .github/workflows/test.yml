name: test

on:
  push:
  pull_request:
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      # The weekly run takes the newest releases, to show a break before users meet it. Others use scripts/compilers.txt.
      TEST_COMPILERS: ${{ github.event_name == 'schedule' && 'torch jax[cuda13]' || '' }}
    steps:
      - uses: actions/checkout@v4
      - name: Make room for the compilers
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/kernmark/tidy
            ~/.cache/kernmark/triton
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: .ci/run
