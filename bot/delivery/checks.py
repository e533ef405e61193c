"""The checks that need a whole run. What they refuse blocks the run's next try, at the commit that brought it."""

from collections.abc import Iterator, Sequence

from bot.delivery.ending import Ending
from bot.delivery.lfs import Lfs
from bot.delivery.links import stray_links
from bot.delivery.names import bringer_of, twins
from bot.engine import NewCommit, Problem, Resolutions
from bot.errors import UsageError
from bot.git import Change, Entry, encode, is_under, shown
from bot.rules import ContentRules, Rules


class RunChecks:
    """The checks of one run, through all its tries. Unless it is a dry run, passing them uploads the LFS objects."""

    def __init__(self, *, dry_run: bool) -> None:
        self._lfs = Lfs(dry_run=dry_run)
        self.refusals: dict[tuple[bytes, Entry | None], Problem] = self._lfs.refusals

    def passes(self, ending: Ending, resolutions: Resolutions) -> bool:
        """Whether the commits may be published. If not, `refusals` has the reasons."""
        _check_decisions(ending.rules, ending.commits)
        chosen = _chosen_paths(resolutions)
        refused = {
            (change.path, change.new): Problem(ending.upstream_path(change.path) or change.path, change.path, cause)
            for commit, change, cause in _harmful(ending)
            if not (commit.marker.is_resolved and change.path in chosen)
        }
        self.refusals |= refused
        return not refused and self._lfs.check_and_upload(ending.repos, ending.rules, ending.commits)


def _chosen_paths(resolutions: Resolutions) -> set[bytes]:
    """The files that a person has written, or has kept as they were."""
    return {path for each in resolutions.values() for path in (*each.choices, *(x.path for x in each.extras))}


def _harmful(ending: Ending) -> Iterator[tuple[NewCommit, Change, str]]:
    """Each change that would mix upstream's files up with the monorepo's own, with its commit and the cause."""
    for path, commit, target in stray_links(ending):
        if target is not None:
            own = f"own {shown(target)}" if target else "root"
            yield commit, commit.changes[path], f"this link would lead to the monorepo's {own}, unlike upstream's"
    for path, other, is_own in twins(ending):
        if is_own:
            cause = (
                f"{shown(path)} differs only by case or Unicode form from the monorepo's own {shown(other)}, "
                "which breaks checkouts on macOS or Windows"
            )
            commit = bringer_of(ending, path)
            yield from ((commit, x, cause) for x in commit.changes.values() if x.new and is_under(x.path, path))


def _check_decisions(rules: Rules, commits: Sequence[NewCommit]) -> None:
    """`apply` has checked upstream's messages. The bot's own can hold the user's words, such as a skip's reason."""
    if not rules.mirror.forbid:
        return
    content = ContentRules(rules.mirror)
    for commit in commits:
        if commit.marker.reason and (found := content.forbidden(encode(commit.marker.reason))):
            raise UsageError(f"The reason {found}, and would go into the monorepo's history. Give another.")
