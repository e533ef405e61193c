"""A round in which upstream's commits go to the monorepo."""

import tomlkit

from tests.oracle import questions
from tests.oracle.content import is_within
from tests.oracle.judge_replay import judge_replay
from tests.oracle.judge_sync import SyncJudge
from tests.oracle.monorepo import Monorepo
from tests.oracle.person import Person, Stop, Visit
from tests.oracle.plain_git import overlaid
from tests.oracle.rules import LAYOUTS, Rules
from tests.oracle.squash import squash_merge
from tests.oracle.store import Files
from tests.oracle.table import WRONG, FaultError, Table
from tests.oracle.truth import Truth
from tests.oracle.upstream import NEW_TOP, OLD_TOP, Commit, Upstream, mainline, with_branches
from tests.oracle.view import Change, View

RULE_KINDS = ("paths", "exclude", "rename", "replace")


class OneWay:
    """A first import, and then a few turns: both sides work, the person skips or replays, and syncs."""

    def __init__(self, table: Table) -> None:
        self.table, self.random, self.store = table, table.random, table.monorepo
        self.rules = Rules(LAYOUTS[1] if "mapped folder renamed" in table.features else self.random.choice(LAYOUTS))
        for kind in RULE_KINDS[1:]:
            if table.wants(f"rules: {kind}", 0.5):
                self.rules = self.rules.with_other(kind, self.random)
        self.top = OLD_TOP
        own = {"README": "The monorepo\n", "app/main.py": table.writer.text()}
        self.store.set_tip(self.store.commit(own, [], "Start the monorepo", table.date()))
        self.truth = Truth(table, View(self.rules), own, own={*own, "mirror.toml"})
        self.upstream = Upstream(table)
        self.monorepo = Monorepo(self.truth, self.upstream)
        self.person = Person(table, table.home.path, self._versions)
        self.person.after_move = self._follow_new_top
        self._configure()

    def play(self) -> None:
        self._grow(0, 2)
        self._sync()
        features = self.table.features
        looks_back = "skips" in features and features & {"reverts", "rules: exclude"}
        if looks_back or features & {"squash merges", "force-pushes"} or self.random.random() < 0.25:
            self._turn(is_last=False)
        self._turn(is_last=True)
        self.person.require_rest(may_be_lost=self._is_unexplained_deletion)

    def _is_unexplained_deletion(self, path: str) -> bool:
        """`verify` rightly fails for a file that the monorepo deleted, until a person confirms that."""
        truth = self.truth
        is_in_doubt = questions.LOOK_ALIKE in truth.questions  # An unconfirmed move counts as a deletion.
        return (self.monorepo.has_deleted or is_in_doubt) and not is_within(path, *truth.confirmed)

    def _turn(self, *, is_last: bool) -> None:
        table = self.table
        self.monorepo.work()
        self._grow(2, 4)
        if table.wants("skips", 0.8):
            self._skip()
        for _ in range(2):
            if table.wants("replays"):
                self._replay()
        if self.truth.ahead:
            self.monorepo.work()
        if table.wants("force-pushes"):
            self._force_push()
        base = self._change_rules()
        visit = self._sync()
        if not is_last and table.wants("squash merges", 0.8):
            self._squash(base, visit)

    def _grow(self, least: int, most: int) -> None:
        for _ in range(self.random.randint(least, most)):
            if self.truth.position.parent or "mapped folder renamed" not in self.table.features:
                self.upstream.grow()
        if self.upstream.tip.has_new_top:
            self.truth.questions.add(questions.NEW_TOP)

    def _force_push(self) -> None:
        self.upstream.force_push()
        self.truth.questions.add(questions.REWRITE)
        if self.random.random() < 0.2:
            self.table.note("force-pushes, dropped commits gone")
            self.table.say("upstream prunes the dropped commits")
            self.table.upstream.prune()
            self.truth.questions.add(questions.PRUNED)

    def _pending(self) -> list[Commit]:
        """What can be skipped or replayed. Beyond the rename of a mapped folder, the rules say nothing yet."""
        commits = with_branches(mainline(self.upstream.tip)[len(mainline(self.truth.position)) :])
        ahead = with_branches([each.commit for each in self.truth.ahead])
        taken = {*ahead, *with_branches(list(self.truth.skipped))}
        return [x for x in commits if not taken & {x, *x.branch} and x.has_new_top == (self.top == NEW_TOP)]

    def _choose(self, commits: list[Commit], preferred: str) -> Commit:
        matches = [commit for commit in commits if commit.subject.startswith(preferred)]
        return self.random.choice(matches if matches and self.random.random() < 0.6 else commits)

    def _skip(self) -> None:
        if pending := self._pending():
            commit = self._choose(pending, "Cherry-pick")
            code, _ = self.person.run("skip", commit.oid, "--reason", "not wanted")
            if code:
                # It is refused if the monorepo's own commits hold that change, or if another question comes first.
                if not self.truth.questions:
                    raise FaultError(WRONG, "the skip of a pending commit is refused")
                return
            self.truth.skipped.add(commit)
            self.upstream.suspects.append(commit)
            self.table.note("skips" if commit in mainline(self.upstream.tip) else "skips inside a merge")

    def _replay(self) -> None:
        skipped = [x for x in mainline(self.upstream.tip) if x in self.truth.skipped and not x.branch]
        skipped = [x for x in skipped if x.has_new_top == (self.top == NEW_TOP)]
        if choices := self._pending()[1:] + skipped:
            commit, before = self._choose(choices, "Reland"), self.store.files()
            self.table.note("replays of a skipped commit" if commit in skipped else "replays")
            visit = self.person.get_through("replay", commit.oid)
            judge_replay(self.truth, visit, commit, before, self.store.files())

    def _change_rules(self) -> str:
        """Returns the monorepo's tip afterwards."""
        if kinds := [kind for kind in RULE_KINDS if self.table.wants(f"rules: {kind}")]:
            for kind in kinds:
                self.rules = self.rules.with_other(kind, self.random)
                self.table.note(f"rules: {kind}")
            self._configure()
        return self.store.tip

    def _sync(self) -> Visit:
        visit, squash = self.person.get_through("sync"), "history = squash" in self.table.features
        SyncJudge(self.truth, visit, self.upstream.tip, squash=squash).play(self.rules)
        self.truth.settle(self.store.files(), "after a sync")
        return visit

    def _squash(self, base: str, visit: Visit) -> None:
        # With no marker, nothing says that a commit was skipped or dropped, so no result is the single right one.
        kinds = {kind for kind, _ in visit.landed}
        keep = self.random.random() < 0.5 or bool(
            kinds - {"sync", "rules"} or self.truth.skipped or visit.chose("move")
        )
        if squash_merge(self.table, self.store, base, keep_markers=keep) and not keep:
            self.truth.questions.add(questions.UNMARKED)
            if visit.stops or "rules" in kinds:
                self.truth.questions.add(questions.LOST_DECISION)
            if "rules" in kinds:
                self.truth.questions.add(questions.LOST_RULES)

    def _configure(self) -> None:
        table, home = self.table, self.table.home
        mirror = {"name": "lib", "upstream": table.address(table.upstream)}
        mirror |= {"history": "squash"} if "history = squash" in table.features else {}
        mirror |= self.rules.as_config()
        mirror["paths"] = {old.replace(OLD_TOP, self.top): new for old, new in self.rules.paths}
        destination = {} if home is self.store else {"destination": {"url": table.address(self.store)}}
        table.say(f"mirror.toml: {self.rules}")
        self._commit_config(tomlkit.dumps(destination | {"mirror": [mirror]}))

    def _commit_config(self, text: str) -> None:
        home = self.table.home
        parents = [home.tip] if (home.git_dir / "refs/heads/main").exists() else []
        files = home.files() if parents else {}
        if files.get("mirror.toml") != text:
            home.set_tip(home.commit(files | {"mirror.toml": text}, parents, "Configure", self.table.date()))
        if home is self.store:
            self.truth.files = self.truth.files | {"mirror.toml": text}

    def _follow_new_top(self) -> None:
        self.top = NEW_TOP
        self._commit_config((self.table.home.path / "mirror.toml").read_text())

    def _versions(self, stop: Stop) -> list[Files]:
        """The monorepo's files, upstream's, and git's merge of the two where it has one."""
        ours, view = self.store.files(), View(self.rules, self.truth.view.moves)
        commit = next((x for x in with_branches(mainline(self.upstream.tip)) if x.oid == stop.commit), None)
        if not commit:
            return [ours, view.files(self.truth.position)]
        change = Change.between(commit.parent, commit, view)
        picked = self.truth.pick(change, ours)
        stop.git_goes_on = not picked.conflicts
        return [ours, change.theirs, overlaid(picked.files, change.theirs, picked.conflicts)]
