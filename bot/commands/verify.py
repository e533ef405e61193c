"""`mirror verify`: the proof that each mirror is faithful. It changes nothing."""

from collections.abc import Sequence

from bot.audit.log.cached import mirror_log
from bot.audit.records import MirrorVerdict, Verdict
from bot.config import Config, Mirror
from bot.errors import MirrorError
from bot.session import Options, Session
from bot.session.opening import (
    commits_in_range,
    once_more_if_damaged,
    open_read_only,
    read_only_session,
    upstream_failure,
)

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
    mirrors = config.select(names)
    session, verdicts = read_only_session(config, mirrors, revisions, options), []
    for mirror in mirrors:
        try:
            verdicts.append(_verdict(session, mirror, revisions, _FAILING + (_FAILING_IF_STRICT if strict else ())))
        except MirrorError as error:
            verdicts.append(MirrorVerdict(mirror.name, error=str(error), exit_code=error.exit_code))
    return Verdict(verdicts)


@once_more_if_damaged
def _verdict(session: Session, mirror: Mirror, revisions: str | None, failing: tuple[str, ...]) -> MirrorVerdict:
    from bot.audit.verify import lost_by_the_log, verify_mirror  # Other commands do not pay for this import.

    if error := upstream_failure(session, mirror):
        message = f"Nothing can be recomputed without upstream. {error}"
        return MirrorVerdict(mirror.name, 0, lost_by_the_log(mirror_log(session, mirror)), [], message, error.exit_code)
    with open_read_only(session, mirror) as (repos, rules):
        commits, proof = commits_in_range(repos, revisions), verify_mirror(repos, rules, session.config.mirrors)
    findings = [each for each in proof.findings if commits is None or each.commit in commits]
    failures = [each for each in findings if each.kind in failing]
    remarks = [each for each in findings if each.kind not in failing]
    checked = proof.checked if commits is None else proof.checked & commits
    return MirrorVerdict(mirror.name, len(checked), failures, remarks, exit_code=1 if failures else 0)
