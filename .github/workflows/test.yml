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
    timeout-minutes: 120
    # The linters' versions and the packages in scripts/setup are Debian 12's. The compilers need the runner's larger disk.
    container:
      image: debian:12
      volumes: [/mnt/cache:/cache]
    env:
      XDG_CACHE_HOME: /cache
      # The weekly run takes the newest releases, to show a break before users meet it. Others use scripts/compilers.txt.
      TEST_COMPILERS: ${{ github.event_name == 'schedule' && 'torch jax[cuda13] vllm sglang' || '' }}
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates && git config --global safe.directory '*'
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            /cache/ccache
            /cache/kernmark/tidy
            /cache/kernmark/triton
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: .ci/run
      - if: github.event_name == 'schedule'
        run: CI=true scripts/test-builds fuzz aarch64 old_glibc
