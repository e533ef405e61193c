"""A stand-in for an upstream that cannot be reached."""

from bot.errors import ExternalError
from bot.git.objects import EMPTY_TREE
from bot.git.process import Git
from bot.git.repository import Repository, Scratch
from bot.git.workbench import Workbench


class AbsentRepository(Repository):
    """Has one empty commit, so the engine reads it as an upstream that has dropped all that was mirrored."""

    partial = False

    def __init__(self, label: str, bench: Workbench) -> None:
        super().__init__(label, None)
        self._git, self.git_dir = bench.git, bench.folder
        self.tip = bench.objects.write_commit(EMPTY_TREE).decode()

    @property
    def git(self) -> Git:
        return self._git

    def poll(self) -> None:
        """It never moves."""

    def fetch(self) -> None:
        """All that there is, is here."""

    def _fetch_revision(self, revision: str) -> None:
        """All that there is, is here."""

    def fetch_commits(self, ids: list[str]) -> None:
        """All that there is, is here."""

    def pull_head(self, number: int) -> str | None:
        return None

    def fetch_blobs(self, ids: list[str]) -> None:
        raise self._unreachable()

    def deepen(self) -> None:
        raise self._unreachable()

    def publish(self, scratch: Scratch, new: str) -> bool:
        raise self._unreachable()

    def _unreachable(self) -> ExternalError:
        return ExternalError(f"Cannot reach {self.label}.")
