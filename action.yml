name: mirror
description: Replays upstream commits and pull requests into a monorepo, with path rewrites and provenance.
branding:
  icon: git-merge
  color: blue

inputs:
  command:
    description: >-
      sync, replay, verify, audit, list or comment.
      Default: comment on an issue_comment event, replay if there are revisions, else sync.
  revisions:
    description: "For replay: upstream's commits, A..B or #N, apart by spaces. For verify and audit: a range of the monorepo."
  mirror:
    description: "Names of mirrors, apart by spaces. Default: all."
  config:
    description: The file, from the workspace.
    default: mirror.toml
  dry-run:
    description: If true, shows what would land and changes nothing.
    default: "false"
  strict:
    description: If true, verify also fails on local edits, resolved conflicts and changes that no marker explains.
    default: "false"
  audit-format:
    description: "Writes the audit log, as jsonl, csv, markdown, html, table or summary. Default: jsonl for audit, else none."
  token:
    description: For the destination, and for upstreams on the same host.
    default: ${{ github.token }}
  upstream-token:
    description: For the upstreams on the same host that have no token_env, in place of token.
  app-id:
    description: A GitHub App to act as, in place of token.
  app-private-key:
    description: The App's key.
  signing-key:
    description: An ssh private key, for sign = true.
  python:
    description: Python 3.11 or newer, with pip.
    default: python3

outputs:
  status:
    description: landed, would-land, nothing-to-do, held, ok, merged, refused, ignored, stopped or failed.
    value: ${{ steps.mirror.outputs.status }}
  commits:
    description: How many commits landed, would land, or were verified.
    value: ${{ steps.mirror.outputs.commits }}
  head:
    description: The tip of the branch that was delivered to.
    value: ${{ steps.mirror.outputs.head }}
  pull-request-url:
    description: The pull request that was opened, updated or merged.
    value: ${{ steps.mirror.outputs.pull-request-url }}
  audit-file:
    description: The path of the audit log, if one was written.
    value: ${{ steps.mirror.outputs.audit-file }}
  mirrors:
    description: The names of the chosen mirrors, as a JSON list for a matrix.
    value: ${{ steps.mirror.outputs.mirrors }}
  cache-key:
    description: Changes whenever the cache is worth saving again.
    value: ${{ steps.mirror.outputs.cache-key }}

runs:
  using: composite
  # Inputs travel in variables, never in a script's text. Python runs with -I, or it would import from the workspace.
  steps:
    - name: Install
      shell: bash
      env:
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        venv="$RUNNER_TEMP/mirror-venv"
        if [[ -f "$venv/source" && "$(<"$venv/source")" == "$GITHUB_ACTION_PATH" ]]; then exit; fi
        if ! "$INPUT_PYTHON" -I -c 'import sys, pip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
          echo "::error title=mirror::Python 3.11 or newer is needed, with pip. Run actions/setup-python first."
          exit 3
        fi
        "$INPUT_PYTHON" -I -m venv --clear --without-pip "$venv"
        install() {
          "$INPUT_PYTHON" -I -m pip --python "$venv/bin/python" install --quiet --disable-pip-version-check \
            --no-compile --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$@"
        }
        # Constraints do not reach an isolated build, so its tool is installed first.
        install hatchling
        install --no-build-isolation "$GITHUB_ACTION_PATH"
        echo "$GITHUB_ACTION_PATH" >"$venv/source"
    - name: Mirror
      id: mirror
      shell: bash
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_REVISIONS: ${{ inputs.revisions }}
        INPUT_MIRROR: ${{ inputs.mirror }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_AUDIT_FORMAT: ${{ inputs.audit-format }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_UPSTREAM_TOKEN: ${{ inputs.upstream-token }}
        INPUT_APP_ID: ${{ inputs.app-id }}
        INPUT_APP_PRIVATE_KEY: ${{ inputs.app-private-key }}
        INPUT_SIGNING_KEY: ${{ inputs.signing-key }}
      run: exec "$RUNNER_TEMP/mirror-venv/bin/python" -I -X utf8 -m bot.action 2>&1
