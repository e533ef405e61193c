# Keeps a weekly report of what happened to the mirrored tests.
# Replace example/mirror@v1 with where the Action lives, at a commit id.
name: audit

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  audit:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout-cone-mode: false
          sparse-checkout: /mirror.toml
      - id: audit
        uses: example/mirror@v1
        with:
          command: audit
          audit-format: html
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: audit
          path: ${{ steps.audit.outputs.audit-file }}
