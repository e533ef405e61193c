"""One step: from its inputs, through the API, to its outputs."""

import json
import os
import tempfile
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path

import bot
from bot.action import runner
from bot.action.inputs import CREDENTIALS, UPSTREAM_TOKEN, Inputs, from_runner, hand_over_to_engine, read_inputs
from bot.action.outcome import Outcome, of_answer, of_report, of_verdict

_SECRETS = {*CREDENTIALS.values(), "GH_TOKEN"} - {CREDENTIALS["app-id"]}
_ENDINGS = {"summary": "txt", "table": "txt", "markdown": "md"}


def main() -> int:
    """Returns the exit code, which is that of the command line."""
    outcome, inputs = Outcome("failed"), None
    try:
        hand_over_to_engine()
        inputs = read_inputs()
        _mask(inputs)
        with runner.commands_stopped():
            outcome = _run(inputs)
            runner.say("\n".join(outcome.log))
            if inputs.audit_format and outcome.status not in ("refused", "ignored"):
                _audit(inputs, inputs.audit_format, outcome)
    except bot.MirrorError as error:
        outcome.fail(str(error), error.exit_code)
    except OSError as error:
        outcome.fail(str(error), bot.ExternalError.exit_code)
    except Exception:
        # Left to Python, upstream's text in the traceback would reach the runner as it is.
        outcome.fail(traceback.format_exc(), bot.ExternalError.exit_code)
    _publish(outcome, _cache_key(inputs))
    return outcome.exit_code


def _run(inputs: Inputs) -> Outcome:
    # A destination that is a path is lost with the job, unless it is pushed.
    options = bot.Options(dry_run=inputs.dry_run, push=True)
    if inputs.command == "comment":
        if not inputs.comment:
            return Outcome("ignored", log=["Only new comments are obeyed."])
        name = os.path.relpath(inputs.config)
        return of_answer(bot.obey(inputs.comment, partial(_config, inputs), options, config_name=name))
    config = _config(inputs)
    names = [mirror.name for mirror in config.select(inputs.mirrors)]
    match inputs.command:
        case "sync":
            outcome = of_report(bot.sync(config, names, options=options))
        case "replay":
            mirror = inputs.mirrors[0] if inputs.mirrors else None
            report = bot.replay_commits(config, inputs.revisions, mirror=mirror, delayed=True, options=options)
            outcome = of_report(report)
        case "verify":
            outcome = of_verdict(bot.verify(config, names, strict=inputs.strict, revisions=_range(inputs)))
        case "audit" | "list":
            outcome = Outcome("ok", log=[" ".join(names)])
    outcome.mirrors = names
    return outcome


def _audit(inputs: Inputs, format: bot.Format, outcome: Outcome) -> None:
    log = bot.audit_log(_config(inputs), inputs.mirrors, revisions=_range(inputs))
    folder = tempfile.mkdtemp(prefix="mirror-", dir=from_runner("RUNNER_TEMP"))
    file = Path(folder, f"audit.{_ENDINGS.get(format, format)}")
    file.write_bytes(bot.render_audit(log, format).encode())
    outcome.audit_file = str(file)
    runner.say("\n".join([*log.notes, f"The audit log is in {file}"]))
    if inputs.command == "audit":
        outcome.summary = bot.summary_markdown(log.summary) or "No test is affected."


def _range(inputs: Inputs) -> str | None:
    """Of the monorepo. The revisions of a replay are upstream's."""
    return inputs.revisions[0] if inputs.revisions and inputs.command != "replay" else None


def _config(inputs: Inputs) -> bot.Config:
    return bot.on_runner(
        bot.load(inputs.config),
        from_runner("GITHUB_REPOSITORY"),
        base_branch=os.environ.get("GITHUB_BASE_REF") or None,
        upstream_token_env=UPSTREAM_TOKEN if os.environ.get(UPSTREAM_TOKEN) else None,
    )


def _mask(inputs: Inputs) -> None:
    variables = set(_SECRETS)
    with suppress(bot.MirrorError):  # The command reports it.
        variables |= {mirror.token_env for mirror in bot.load(inputs.config).mirrors if mirror.token_env}
    for secret in {os.environ.get(variable, "") for variable in variables}:
        runner.mask(secret)


def _cache_key(inputs: Inputs | None) -> str:
    """Empty, so that nothing is saved, if the cache could not be made fit to share."""
    with suppress(bot.MirrorError, OSError):
        if inputs:
            self_hosted = os.environ.get("RUNNER_ENVIRONMENT") == "self-hosted"
            return bot.share_cache(_config(inputs), from_runner("GITHUB_REPOSITORY"), self_hosted=self_hosted)
    return ""


def _publish(outcome: Outcome, cache_key: str) -> None:
    for problem in outcome.problems:
        runner.annotate(problem.title, problem.message)
    runner.summarize(outcome.summary.strip())
    runner.set_outputs(
        {
            "status": outcome.final_status,
            "commits": str(outcome.commits),
            "head": outcome.head or "",
            "pull-request-url": outcome.pull_request or "",
            "audit-file": outcome.audit_file or "",
            "mirrors": json.dumps(outcome.mirrors),
            "cache-key": cache_key,
        }
    )
