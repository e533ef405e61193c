"""Plays a sync with plain git, given what the person decided at each stop, and judges those stops."""

from dataclasses import replace

from tests.oracle import questions
from tests.oracle.judge_rewind import rewind
from tests.oracle.judge_rules import change_rules
from tests.oracle.landing import land, look_for_blind_spots, require_cause
from tests.oracle.person import Stop, Visit
from tests.oracle.plain_git import changed, overlaid
from tests.oracle.rules import Rules
from tests.oracle.steps import steps
from tests.oracle.truth import Truth
from tests.oracle.upstream import NOTHING, Commit, mainline, with_branches
from tests.oracle.view import Change, Picked


class SyncJudge:
    """Takes the twin through one sync. From `mirror`'s report it learns which commits landed, and never a file."""

    def __init__(self, truth: Truth, visit: Visit, tip: Commit, *, squash: bool) -> None:
        self.truth, self.visit, self.tip, self.squash = truth, visit, tip, squash
        self.commits = {each.oid: each for each in with_branches(mainline(truth.position) + mainline(tip))}
        self.landed = {self.commits.get(oid) for kind, oid in visit.landed if kind in ("sync", "replay")}
        self.stops = list(visit.stops)  # Those that have yet to be judged.
        self.skipped_before = set(truth.skipped)

    def play(self, rules: Rules) -> None:
        truth, kinds = self.truth, [kind for kind, _ in self.visit.landed]
        self._take_decisions()
        if truth.skipped or {"rewind", "rules", "moved", "deleted"}.intersection(kinds):
            truth.unjudged |= truth.taken_whole
        resets = ["rewind", "rules"] if rules != truth.view.rules else ["rewind"]
        for kind in sorted(resets, key=[*kinds, *resets].index):
            stops = self._take([x for x in self.stops if kind in kinds and kind not in x.landed_before])
            for stop in stops:
                if "confirm" in stop.chosen:
                    questions.take_confirmation(truth, stop, [truth.position, *mainline(truth.position)])
            if kind == "rewind":
                rewind(truth, self.visit, stops, self.tip)
            else:
                self._advance_to_rules()
                change_rules(truth, rules, stops, {path for each in self.commits.values() for path in each.files})
        self._advance(self.tip)
        for stop in self.stops:
            self._judge_stray(stop)

    def _advance_to_rules(self) -> None:
        """The position may first pass commits that bring nothing under the old rules, but none that is asked about."""
        commit = next((self.commits.get(oid) for kind, oid in self.visit.landed if kind == "rules"), None)
        asked = {self.commits.get(stop.commit) for stop in self.stops}
        while commit and asked.intersection(with_branches(mainline(commit))):
            commit = commit.parent
        self._advance(commit)

    def _advance(self, target: Commit | None) -> None:
        if target and self.truth.position in (NOTHING, *mainline(target)) and target in mainline(self.tip):
            for run in self._runs(mainline(target)[len(mainline(self.truth.position)) :]):
                self._apply(run)
            self.truth.position = target

    def _take(self, stops: list[Stop]) -> list[Stop]:
        self.stops = [stop for stop in self.stops if stop not in stops]
        return stops

    def _take_decisions(self) -> None:
        truth = self.truth
        truth.skipped |= {self.commits[x.chosen[1]] for x in self.visit.chose("skip") if x.chosen[1] in self.commits}
        # The skip of a merge passes over all of it, but for what the monorepo has been given already.
        given = self.landed | {each.commit for each in truth.ahead}
        pending = truth.skipped - set(mainline(truth.position))
        truth.skipped |= {each for merge in pending for each in merge.branch if each not in given}
        # What only a skip has kept is not in upstream's folder under its new name, and becomes the monorepo's own.
        for commit in truth.skipped if self.tip.has_new_top else ():
            truth.unjudged |= truth.view.files(commit.parent).keys() - truth.view.files(commit).keys()
        passed = with_branches(mainline(truth.position))
        if questions.LOST_DECISION in truth.questions and any(self.commits.get(x.commit) in passed for x in self.stops):
            truth.go_blind("a decision was lost with its marker")
        if any("confirm" in x.chosen and self.commits.get(x.commit) in passed for x in self.stops):
            truth.go_blind("a commit was decided twice")
        if self.visit.chose("adopt"):
            truth.go_blind("adopt")
        if any(stop.suggests("--upstream") and "move" not in stop.chosen for stop in self.stops):
            truth.go_blind("the rename of a mapped folder was not followed")

    def _runs(self, pending: list[Commit]) -> list[list[Commit]]:
        """The mainline's commits that land as one."""
        runs, stopped = [[]], {stop.commit for stop in self.stops}
        for index, commit in enumerate(pending):
            runs[-1].append(commit)
            # Commits that overlap a replayed one are folded into one, which then stops as a whole.
            following = next((each for each in pending[index:] if each in self.landed or each.oid in stopped), None)
            is_folded = self.truth.ahead and following and following.oid in stopped
            if not (self.squash or is_folded) or commit in self.landed or commit.oid in stopped:
                runs.append([])
        return [run for run in runs if run]

    def _apply(self, run: list[Commit]) -> None:
        truth, last, commits = self.truth, run[-1], with_branches(run)
        stops = self._take([stop for stop in self.stops if self.commits.get(stop.commit) in commits])
        for commit in commits:
            look_for_blind_spots(truth, commit.parent, commit)
        for stop in stops:
            self._judge_stop(stop, run, stops[: stops.index(stop)])
        change = Change.between(run[0].parent, last, truth.view)
        picked = truth.pick(change)
        if truth.skipped.intersection(commits) or any(x.answer and x.commit != last.oid for x in stops):
            # Even with nothing left out, the commits of a merge may not add up to it.
            truth.unjudged |= (
                changed(picked.files, self._one_by_one(run, set(), [], unfold=True).files) - picked.conflicts
            )
            picked = self._one_by_one(run, truth.skipped, stops)
            truth.unjudged |= picked.conflicts - {path for stop in stops for path in stop.answer}
            picked = replace(picked, conflicts=set())
        elif picked.conflicts and len(commits) > 1:
            # Where the whole conflicts and the parts do not, the parts give git's result.
            parts = self._one_by_one(run, set(), [], unfold=True)
            settled = picked.conflicts - parts.conflicts
            picked = Picked(overlaid(picked.files, parts.files, settled), picked.conflicts - settled)
        # A file that the monorepo has deleted, and that upstream goes on to delete, leaves nothing to decide.
        agreed = picked.conflicts - truth.files.keys() - truth.view.files(self.tip).keys()
        picked = (
            picked
            if stops
            else replace(picked, files=overlaid(picked.files, {}, agreed), conflicts=picked.conflicts - agreed)
        )
        land(truth, change, picked, [stop for stop in stops if stop.commit == last.oid], str(last))
        truth.reach(commits)

    def _one_by_one(
        self, run: list[Commit], skipped: set[Commit], stops: list[Stop], *, unfold: bool = False
    ) -> Picked:
        """A merge is picked whole, unless something was decided about a commit inside it."""
        truth, result = self.truth, Picked(self.truth.files, set())
        decided = skipped | {self.commits[stop.commit] for stop in stops if stop.answer and stop.commit != run[-1].oid}
        parts = steps(run, set(with_branches(run)) if unfold else decided)
        for base, commit in parts:
            if commit not in skipped:
                change = Change.between(base, commit, truth.view)
                picked = truth.pick(change, result.files)
                answer = {x: y for stop in stops if stop.commit == commit.oid for x, y in stop.answer.items()}
                result.files = overlaid(picked.files, answer, set(answer))
                contested = {truth.view.path(path) for path in base.contested} - {None}
                result.conflicts = change.with_partners(result.conflicts | picked.conflicts | contested)
                result.doubts |= picked.doubts
                # An answer inside a merge was written for the files of one order of its commits, and there are several.
                truth.unjudged = change.with_partners(truth.unjudged | answer.keys())
        return result

    def _judge_stop(self, stop: Stop, run: list[Commit], earlier: list[Stop]) -> None:
        truth, commits = self.truth, with_branches(run)
        if stop.git_goes_on and not any(each.answer for each in earlier):
            change, skipped = Change.between(run[0].parent, run[-1], truth.view), truth.skipped
            picked = self._one_by_one(run, skipped - {self.commits[stop.commit], *self.commits[stop.commit].branch}, [])
            if not skipped.intersection(commits) - {self.commits[stop.commit]}:
                picked.doubts |= truth.pick(change).doubts
            picked.conflicts |= self._conflicts_with_skips_inside(self.commits[stop.commit], run)
            require_cause(truth, stop, change, picked)
        if "confirm" in stop.chosen:
            questions.take_confirmation(truth, stop, [run[0].parent, *commits])
        places = {path for each in commits for x in (each.parent, each) for path in truth.view.files(x)}
        if stop.answer.keys() - places - truth.files.keys():
            truth.go_blind("a conflict was settled at a place of mirror's choice")

    def _conflicts_with_skips_inside(self, merge: Commit, run: list[Commit]) -> set[str]:
        """Git can leave a commit out of a merge by picking the others, or by reverting it. Both ways must fail."""
        truth, inside = self.truth, [each for each in merge.branch if each in self.skipped_before]
        if not inside:
            return set()
        files, conflicts = truth.pick(Change.between(run[0].parent, merge, truth.view)).files, set()
        for commit in reversed(inside):
            reverted = truth.pick(Change.between(commit, commit.parent, truth.view), files)
            files, conflicts = reverted.files, conflicts | reverted.conflicts
        return conflicts & self._one_by_one(run, self.skipped_before, []).conflicts

    def _judge_stray(self, stop: Stop) -> None:
        """A stop at no commit that was pending."""
        truth = self.truth
        is_asked = questions.is_asked_by_design(truth, stop, Change({}, {}))
        if not (is_asked or truth.is_blind):
            truth.table.needless(f"nothing is pending there: {stop}")
        if stop.chosen[0] not in ("sync", "move") and not stop.suggests("--end-skips"):
            truth.go_blind("a commit was decided twice")
