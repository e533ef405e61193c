# One job for each mirror. Replace example/mirror@v1 with where the Action lives, at a commit id.
name: mirror

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: mirror

jobs:
  list:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      mirrors: ${{ steps.list.outputs.mirrors }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout-cone-mode: false
          sparse-checkout: /mirror.toml
      - id: list
        uses: example/mirror@v1
        with:
          command: list

  sync:
    needs: list
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      pull-requests: write
    strategy:
      fail-fast: false # One mirror's conflict does not stop the others.
      max-parallel: 8 # They all push to one branch.
      matrix:
        mirror: ${{ fromJSON(needs.list.outputs.mirrors) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout-cone-mode: false
          sparse-checkout: /mirror.toml
      - id: cache
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/mirror-cache
          key: mirror/${{ matrix.mirror }}/
          restore-keys: mirror/${{ matrix.mirror }}/
      - id: mirror
        uses: example/mirror@v1
        with:
          mirror: ${{ matrix.mirror }}
      - if: ${{ !cancelled() && steps.mirror.outputs.cache-key && !endsWith(steps.cache.outputs.cache-matched-key, steps.mirror.outputs.cache-key) }}
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/mirror-cache
          key: mirror/${{ matrix.mirror }}/${{ steps.mirror.outputs.cache-key }}
