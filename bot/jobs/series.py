"""Applying a job's operations, one after the other."""

from collections.abc import Callable, Generator, Iterable, Iterator

from msgspec.structs import replace

from bot.delivery.protocol import Base
from bot.engine import ApplyOptions, Operation, Pick, View, apply, has_mirrored_files, view_at
from bot.engine.outcomes import Applied, Blocked, BlockedError, NewCommit, Refusals, Resolutions
from bot.errors import NeedsPersonError
from bot.history import Echoes
from bot.jobs.questions import Questions
from bot.provenance import Position
from bot.report import Remarks

Operations = Generator[Operation, None, None]


class Series:
    """The new commits of one try, on top of the delivery's base. A job reads it, and changes it only by operations."""

    def __init__(self, base: Base, resolutions: Resolutions, refusals: Refusals, *, will_write: bool) -> None:
        self.repos, self.rules, self.reading, self.will_write = base.repos, base.rules, base.reading, will_write
        self._position = base.reading.position
        view_at(self.repos, self.rules, self._position)  # Rules that cannot be used fail the command, not its job.
        self.tree = self.repos.tree(self.repos.monorepo_tip)
        self.is_first_import = not (self._position.at or has_mirrored_files(self.tree, self._position))
        self.echoes = Echoes(self.repos, self.rules, is_first_import=self.is_first_import)
        self.commits: list[NewCommit] = []
        self.remarks = Remarks()  # A job adds to these.
        self.is_resolved = False  # A commit has used a person's resolution.
        self.error: NeedsPersonError | None = None  # What the job stopped at.
        self._options = ApplyOptions(self.echoes, resolutions, refusals)
        self._questions = Questions(self.repos, self.rules, self.echoes)
        self._reached: list[str] = []  # Cherry-picks that the last picks reached without making a commit.
        self._present: Pick | None = None  # The last pick that made no commit because the monorepo had its change.

    @property
    def position(self) -> Position:
        """The position after the commits so far."""
        return self._position

    @property
    def view(self) -> View:
        return view_at(self.repos, self.rules, self._position)

    def record_present_pick(self) -> Operations:
        """If the monorepo already had the last pick's change, yields that pick again, to record it in an empty commit.

        Without that, a later sync would apply the change if the monorepo reverts it.
        """
        if self._present:
            yield self._present

    def trial(self, operations: Iterable[Operation]) -> tuple[int, Blocked | None]:
        """How many of the operations would apply, and what blocks the next. It changes nothing."""
        start, count, outcome = self.tree.savepoint(), 0, None
        options = replace(self._options, may_unfold=False)
        for operation in operations:
            outcome = self._outcome(operation, options)
            if isinstance(outcome, Blocked):
                break
            count += 1
        self.tree.go_back(start)
        return count, outcome if isinstance(outcome, Blocked) else None

    def apply_all(self, job: "Job") -> Iterator[Applied]:
        """Yields each outcome that has commits. If an operation is blocked, the job's `yield` raises BlockedError."""
        for operations in (job(self), self.record_present_pick()):
            try:
                operation = next(operations)
                while True:
                    outcome = self._apply(operation)
                    if isinstance(outcome, Applied) and outcome.commits:
                        yield outcome
                    error = BlockedError(outcome) if isinstance(outcome, Blocked) else None
                    operation = operations.throw(error) if error else next(operations)
            except StopIteration:
                continue
            except NeedsPersonError as error:
                self.error = error
                operations.close()

    def _outcome(self, operation: Operation, options: ApplyOptions) -> Applied | Blocked:
        question = self._questions.about(self._position, self.tree, operation)
        return question or apply(self.repos, self.rules, self._position, self.tree, operation, options)

    def _apply(self, operation: Operation) -> Applied | Blocked:
        pick = operation if isinstance(operation, Pick) and not operation.out_of_order else None
        if pick and self._reached and not pick.is_present:
            pick = operation = replace(pick, reached=[*self._reached, *pick.reached])
        self.tree.forget_savepoints()
        outcome = self._outcome(operation, self._options)
        if isinstance(outcome, Blocked):
            self.tree.go_back(0)
            return outcome
        self._position = outcome.after
        if outcome.commits:
            self.commits += outcome.commits
            self.is_resolved = self.is_resolved or any(commit.marker.is_resolved for commit in outcome.commits)
            if self.is_resolved and self._options.resolutions:  # A later decision may have the same key.
                self._options = replace(self._options, resolutions={})
            self._present = None
            if pick:  # Its marker has accounted for what it reached.
                self._reached = self._reached[len(pick.reached) :]
        elif pick:
            self._reached = list(pick.reached)
            self._present = replace(pick, is_present=True) if outcome.was_present else self._present
        return outcome


# A job reads the series, and yields operations. Each is applied before the job goes on.
Job = Callable[[Series], Operations]
