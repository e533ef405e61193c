"""`mirror verify`: the proof that each mirror is faithful. It changes nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from bot.audit.verify.findings import Proof

_FAILING = ("mismatch", "unaccounted", "lost", "unverifiable")
_FAILING_IN_RANGE = ("unexplained", "quoted")  # These fail with `strict` too.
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
    failing = _FAILING + (_FAILING_IN_RANGE if strict or revisions else ()) + (_FAILING_IF_STRICT if strict else ())
    proofs, verdicts = _Proofs(read_only_session(config, mirrors, revisions, options), revisions), []
    for mirror in mirrors:
        try:
            verdicts.append(_verdict(proofs, mirror, failing))
        except MirrorError as error:
            verdicts.append(MirrorVerdict(mirror.name, error=str(error), exit_code=error.exit_code))
    return Verdict(verdicts)


class _Proofs:
    """Verifies each mirror at most once. A commit with markers of several needs them all, whichever was named."""

    def __init__(self, session: Session, revisions: str | None) -> None:
        self.session, self._revisions = session, revisions
        self._made: dict[str, tuple[Proof, set[str] | None]] = {}

    @once_more_if_damaged
    def of(self, mirror: Mirror) -> tuple[Proof, set[str] | None]:
        """Its proof, and the commits to report on. None: all."""
        from bot.audit.verify import verify_mirror  # Other commands do not pay for this import.

        if mirror.name not in self._made:
            with open_read_only(self.session, mirror) as (repos, rules):
                commits = commits_in_range(repos, self._revisions)
                self._made[mirror.name] = verify_mirror(repos, rules, self.session.config.mirrors), commits
        return self._made[mirror.name]

    def named(self, name: str) -> Proof | None:
        """None if the config has no such mirror, or its upstream cannot be read. It then explains nothing."""
        mirror = next((each for each in self.session.config.mirrors if each.name == name), None)
        return self.of(mirror)[0] if mirror and not upstream_failure(self.session, mirror) else None


def _verdict(proofs: _Proofs, mirror: Mirror, failing: tuple[str, ...]) -> MirrorVerdict:
    from bot.audit.verify import final_findings, lost_by_the_log

    if error := upstream_failure(proofs.session, mirror):
        message = f"Nothing can be recomputed without upstream. {error}"
        lost = lost_by_the_log(once_more_if_damaged(mirror_log)(proofs.session, mirror))
        return MirrorVerdict(mirror.name, 0, lost, [], message, error.exit_code)
    proof, commits = proofs.of(mirror)
    findings = [each for each in final_findings(proof, proofs.named) if commits is None or each.commit in commits]
    failures = [each for each in findings if each.kind in failing]
    remarks = [each for each in findings if each.kind not in failing]
    checked = proof.checked if commits is None else proof.checked & commits
    return MirrorVerdict(mirror.name, len(checked), failures, remarks, exit_code=1 if failures else 0)
