# Checks that the mirrored commits of each pull request are what upstream and the rules give.
# Replace example/mirror@v1 with where the Action lives, at a commit id.
name: verify

on: pull_request

permissions: {}

jobs:
  verify:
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
      - uses: example/mirror@v1
        with:
          command: verify
