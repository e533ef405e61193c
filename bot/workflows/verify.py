"""`mirror verify`: the proof that each mirror is faithful. It changes nothing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bot.audit.records import Finding, Log, MirrorVerdict, Verdict
from bot.config import Config, Mirror
from bot.errors import MirrorError
from bot.replay.locate import locate
from bot.rules.patterns import shown
from bot.workflows.session import Options, once_more_if_damaged
from bot.workflows.status import local_edits

if TYPE_CHECKING:
    from bot.workflows.hindsight import Hindsight

_FAILING = ("mismatch", "unaccounted", "lost", "unverifiable")
_FAILING_IF_STRICT = ("local-edit", "resolved")


def verify(
    config: Config,
    names: Sequence[str] = (),
    *,
    strict: bool = False,
    revisions: str | None = None,
    options: Options | None = None,
) -> Verdict:
    """With `revisions` (`B`, or `A..B`) the monorepo is read at B, and what A already had is not reported."""
    from bot.workflows.hindsight import Hindsight

    mirrors = config.select(list(names))
    hindsight = Hindsight(config, mirrors, revisions, options)
    verdicts = []
    for mirror in mirrors:
        try:
            verdicts.append(_verdict(hindsight, mirror, _FAILING + (_FAILING_IF_STRICT if strict else ())))
        except MirrorError as error:
            verdicts.append(MirrorVerdict(mirror.name, error=str(error), exit_code=error.exit_code))
    return Verdict(verdicts)


@once_more_if_damaged
def _verdict(hindsight: "Hindsight", mirror: Mirror, failing: tuple[str, ...]) -> MirrorVerdict:
    from bot.audit.ledger import Ledger
    from bot.audit.verify import Verifier

    if error := hindsight.upstream_failure(mirror):
        message = f"Nothing can be recomputed without upstream. {error}"
        return MirrorVerdict(mirror.name, 0, _lost(hindsight.log(mirror)), [], message, error.exit_code)
    with hindsight.context(mirror) as context:
        commits, located = hindsight.commits_in_range(context), locate(context)
        position = located.position
        verifier = Verifier(context, Ledger(context), position, hindsight.unknown_rules)
        edits = local_edits(hindsight.session.config, context, position)
        found = verifier.verify([(edit.path, edit.upstream_path, edit.action) for edit in edits])
    if doubt := located.doubt:
        detail = "it has upstream's files with no provenance, as no upstream commit had them. See `mirror status`"
        found.append(Finding("unverifiable", doubt.commit, None, shown(doubt.place), detail))
    findings = [each for each in found if commits is None or each.commit in commits]
    failures = [each for each in findings if each.kind in failing]
    remarks = [each for each in findings if each.kind not in failing]
    checked = verifier.checked if commits is None else verifier.checked & commits
    return MirrorVerdict(mirror.name, len(checked), failures, remarks, exit_code=1 if failures else 0)


def _lost(log: Log) -> list[Finding]:
    """As far as the monorepo alone can tell."""
    from bot.audit.follow import BY_THE_MONOREPO

    ends = [file.events[-1] for file in log.files if file.is_test and not file.now]
    return [Finding("lost", end.commit, None, end.path, end.detail) for end in ends if end.detail == BY_THE_MONOREPO]
