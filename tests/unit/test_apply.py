"""`apply` on each type of operation, and `reapply`, which must give the same files."""

import pytest
from msgspec.structs import replace

from bot.engine.apply import ApplyOptions, apply, reapply
from bot.engine.operations import Adopt, ChangeRules, Edit, Move, Recall, Record, Rewind, Skip
from bot.engine.outcomes import Applied, Blocked, Choice, Resolution
from bot.engine.plan import Plan, with_rule_edits
from bot.git import ConflictKind
from tests.support.engine import Step, rules_with, table
from tests.support.repos import lines

BASE, TOP, BOTTOM = lines(), lines(l1="top"), lines(l20="bottom")
BOTH, RIVAL = lines(l1="top", l20="bottom"), lines(l1="rival")
HISTORY = {
    "first": Step("", {"a": TOP}),
    "start": Step("first", {"a": BASE}),
    "top": Step("start", {"a": TOP}),
    "rename": Step("start", {"a": None, "b": TOP}),
    "add-c": Step("start", {"c": "c"}),
    "add-d": Step("add-c", {"d": "a secret"}),
    "merge": Step("start add-d", {"c": "c", "d": "a secret"}),
}
RULES = rules_with()


class Case:
    """The monorepo with these files, at the position `start`. The methods make operations for it."""

    def __init__(self, lab, files, rules=RULES):
        self.lab, self.rules, self.before = lab.having(HISTORY), rules, lab.entries(files)
        self.repos, self.position = lab.at("top", files), lab.position(rules, "start")
        self.tree = self.repos.tree(self.repos.monorepo_tip)

    def pick(self, name, **fields):
        (pick,) = Plan(self.lab.at(name), self.rules, self.position).picks()
        return replace(pick, **fields)

    def replay(self, name):
        return self.pick(name, out_of_order=self.lab.picked(name))

    def change_rules(self):
        target = replace(self.position, paths={b"": b"app"})
        return with_rule_edits(self.repos, self.rules, self.tree, self.position, ChangeRules(target))

    def move(self):
        changes = [self.lab.change("lib/a", BOTTOM, None), self.lab.change("app/a", None, BOTTOM)]
        return Move(replace(self.position, paths={b"": b"app"}), direct_changes=changes)

    def rewind(self):
        return Rewind(self.lab.ids["first"], edits=[Edit(b"a", b"lib/a", self.lab.entry(BASE), self.lab.entry(TOP))])

    def apply(self, operation, **options):
        return apply(self.repos, self.rules, self.position, self.tree, operation, ApplyOptions(**options))

    def reapply(self, operation):
        self.tree.go_back(0)
        return reapply(self.repos, self.rules, self.position, self.tree, operation)

    def files(self, *changes):
        """What the monorepo had, with these changes, or else with those of the tree."""
        changes = changes or [self.tree.changed_since(0)]
        return self.lab.contents(self.before | {path: x.new for each in changes for path, x in each.items()})


@table(
    ("make", "kinds", "base", "expected"),
    {
        "a pick": (lambda x: x.pick("top"), ["sync"], "top", {"lib/a": BOTH}),
        "a rename": (lambda x: x.pick("rename"), ["sync"], "rename", {"lib/b": BOTH}),
        "a merge": (
            lambda x: x.pick("merge"),
            ["sync", "sync"],
            "merge",
            {"lib/a": BOTTOM, "lib/c": "c", "lib/d": "a secret"},
        ),
        "a replay": (lambda x: x.replay("top"), ["replay"], "start", {"lib/a": BOTH}),
        "a skip": (lambda x: Skip(x.lab.ids["top"], "no"), ["skip"], "start", {"lib/a": BOTTOM}),
        "an adopt": (lambda x: Adopt(x.lab.ids["top"], ()), ["adopt"], "top", {"lib/a": BOTTOM}),
        "a record": (lambda x: Record(x.lab.ids["top"]), ["found"], "top", {"lib/a": BOTTOM}),
        "a change of rules": (Case.change_rules, ["rules"], "start", {"app/a": BOTTOM}),
        "a move": (Case.move, ["rules"], "start", {"app/a": BOTTOM}),
        "a rewind": (Case.rewind, ["rewind"], "first", {"lib/a": BOTH}),
        "a recall": (lambda x: Recall([x.lab.picked("start..add-d#8")]), [], "start", {"lib/a": BOTTOM}),
    },
)
def test_an_operation_is_applied_and_keeps_a_local_edit(lab, make, kinds, base, expected):
    case = Case(lab, {"lib/a": BOTTOM})
    operation = make(case)
    outcome = case.apply(operation)
    assert isinstance(outcome, Applied)
    assert [commit.marker.kind for commit in outcome.commits] == kinds
    assert (outcome.before, outcome.after) == (case.position, operation.after(case.position))
    assert lab.name(outcome.after.at) == base
    assert case.files() == case.files({}, *(commit.changes for commit in outcome.commits)) == expected
    assert not case.reapply(operation)
    assert case.files() == expected


@table(
    ("make", "files", "commit", "path", "cause"),
    {
        "a pick": (lambda x: x.pick("top"), {"lib/a": RIVAL}, "top", b"lib/a", ConflictKind.LINES.value),
        "a replay": (lambda x: x.replay("top"), {"other": "x"}, "top", b"lib/a", ConflictKind.WE_DELETED.value),
        "a merge": (lambda x: x.pick("merge"), {"lib/d": "own"}, "merge", b"lib/d", ConflictKind.BOTH_ADDED.value),
        "a folder in the way": (lambda x: x.pick("add-c"), {"lib/c/own": "x"}, "add-c", b"lib/c", "has a folder there"),
        "a change of rules": (Case.change_rules, {"lib/a": BOTTOM, "app/a": "own"}, None, b"app/a", "onto a file"),
        "a rewind": (Case.rewind, {"lib/a": RIVAL}, None, b"lib/a", ConflictKind.LINES.value),
        "an ambiguity": (
            lambda x: replace(x.rewind(), ambiguities={b"lib/a": "it may be the original"}),
            {"lib/a": BASE},
            None,
            b"lib/a",
            "it may be the original",
        ),
    },
)
def test_an_operation_is_blocked(lab, make, files, commit, path, cause):
    case = Case(lab, files)
    operation = make(case)
    outcome, left = case.apply(operation), case.files()
    assert isinstance(outcome, Blocked)
    (problem,) = outcome.problems
    assert (lab.name(outcome.commit), problem.path) == (commit, path)
    assert cause in problem.cause
    assert (case.reapply(operation), case.files()) == ([problem], left)


@table(
    ("make", "notes"),
    {
        "in order it needs no commit": (lambda x: x.pick("top"), []),
        "unless it is to be recorded": (lambda x: x.pick("top", is_present=True), ["present"]),
        "a replay is always recorded": (lambda x: x.replay("top"), ["present"]),
    },
)
def test_a_change_that_the_monorepo_has_already(lab, make, notes):
    case = Case(lab, {"lib/a": BOTH})
    outcome = case.apply(make(case))
    assert [(commit.marker.note, commit.changes) for commit in outcome.commits] == [(note, {}) for note in notes]
    assert (outcome.after == case.position, outcome.was_present) == (not notes, not notes)


@pytest.mark.parametrize("chosen", [BOTTOM, RIVAL, None], ids=["new text", "the monorepo's", "a deletion"])
def test_a_resolution_settles_its_conflict_and_is_noted(lab, chosen):
    case = Case(lab, {"lib/a": RIVAL})
    (problem,) = case.apply(case.pick("top")).problems
    pick, resolution = case.pick("top"), Resolution({b"lib/a": Choice(problem.versions, lab.entry(chosen))})
    (commit,) = case.apply(pick, resolutions={pick.commit.id: resolution}).commits
    assert (commit.marker.note, case.files().get("lib/a")) == ("resolved", chosen)


def test_forbidden_text_blocks_a_new_commit_but_not_a_recorded_one(lab):
    case = Case(lab, {"lib/a": BASE}, rules_with(forbid=["secret"]))
    assert [problem.path for problem in case.apply(case.pick("merge")).problems] == [b"lib/d"]
    assert not case.reapply(case.pick("merge"))
    assert case.files()["lib/d"] == "a secret"


@pytest.mark.parametrize(("may_unfold", "parts"), [(True, ["add-c", "add-d"]), (False, ["merge"])])
def test_a_merge_gives_the_same_files_unfolded_or_not(lab, may_unfold, parts):
    case = Case(lab, {"lib/a": BASE})
    commits = case.apply(case.pick("merge"), may_unfold=may_unfold).commits
    assert [lab.name(commit.marker.rev) for commit in commits] == parts
    assert case.files() == {"lib/a": BASE, "lib/c": "c", "lib/d": "a secret"}
