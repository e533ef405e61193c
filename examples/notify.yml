# For the upstream repository: has the monorepo sync at once, ahead of its schedule.
# MONOREPO_TOKEN needs `contents: write` on the monorepo, so give it only to an upstream that you trust with that.
name: notify

on:
  push:
    branches: [main]

permissions: {}

jobs:
  notify:
    runs-on: ubuntu-latest
    environment: monorepo
    steps:
      - run: gh api repos/example/monorepo/dispatches --raw-field event_type=mirror
        env:
          GH_TOKEN: ${{ secrets.MONOREPO_TOKEN }}
