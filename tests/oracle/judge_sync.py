"""Plays a sync with plain git, given what the person decided at each stop, and judges those stops."""

from dataclasses import replace

from tests.oracle import questions
from tests.oracle.person import Stop, Visit
from tests.oracle.plain_git import overlaid
from tests.oracle.rules import Rules
from tests.oracle.steps import given, steps
from tests.oracle.table import WRONG, FaultError
from tests.oracle.truth import Truth
from tests.oracle.upstream import Commit, mainline, with_branches
from tests.oracle.view import Change, Picked


class SyncJudge:
    """Takes the twin through one sync. Of `mirror`'s report it uses only where commits were cut, and never a file."""

    def __init__(self, truth: Truth, visit: Visit, tip: Commit, *, squash: bool = False) -> None:
        self.truth, self.visit, self.tip, self.squash = truth, visit, tip, squash
        self.commits = {each.oid: each for each in with_branches(mainline(truth.position) + mainline(tip))}
        self.landed = {self.commits.get(oid) for kind, oid in visit.landed if kind in ("sync", "replay")}
        self.stops = list(visit.stops)

    def play(self, rules: Rules, target: Commit) -> None:
        truth, kinds = self.truth, [kind for kind, _ in self.visit.landed]
        truth.skipped |= {self.commits[x.chosen[1]] for x in self.visit.chose("skip") if x.chosen[1] in self.commits}
        if self.visit.chose("adopt"):
            truth.go_blind("adopt")
        for kind in sorted(["rules", "rewind"], key=[*kinds, "rewind", "rules"].index):
            self._change_rules(rules) if kind == "rules" else self._rewind()
        for run in self._runs(mainline(target)[len(mainline(truth.position)) :]):
            self._apply(run)
        for stop in self.stops:
            self._judge_stray(stop)
        truth.position = target

    def _runs(self, pending: list[Commit]) -> list[list[Commit]]:
        """The mainline's commits that land as one."""
        runs, stopped = [[]], {stop.commit for stop in self.stops}
        for commit in pending:
            runs[-1].append(commit)
            if not self.squash or commit in self.landed or commit.oid in stopped:
                runs.append([])
        return [run for run in runs if run]

    def _take_stops(self, commits: list[Commit]) -> list[Stop]:
        taken = [stop for stop in self.stops if self.commits.get(stop.commit) in commits]
        self.stops = [stop for stop in self.stops if all(stop is not each for each in taken)]
        return taken

    def _stops_before(self, kind: str) -> list[Stop]:
        has_landed = any(kind == each for each, _ in self.visit.landed)
        taken = [stop for stop in self.stops if has_landed and kind not in stop.landed_before]
        self.stops = self.stops[len(taken) :]
        return taken

    def _apply(self, run: list[Commit]) -> None:
        truth, base, last, parts = self.truth, run[0].parent, run[-1], steps(run)
        commits = with_branches(run)
        stops = self._take_stops(commits)
        is_cut = truth.skipped.intersection(commits) or any(x.answer and x.commit != last.oid for x in stops)
        self._look_for_blind_spots(parts)
        self._judge_stops(stops, base, last, parts)
        change = Change.between(base, last, truth.view)
        whole = truth.pick(change)
        if is_cut or (whole.conflicts and len(parts) > 1):
            stepwise = self._stepwise(parts, stops, skip=True)
            if is_cut:
                truth.unjudged |= stepwise.conflicts - set().union(*(x.answer for x in stops))
                whole = replace(stepwise, conflicts=set())
            else:
                settled = whole.conflicts - stepwise.conflicts
                whole = Picked(overlaid(whole.files, stepwise.files, settled), whole.conflicts - settled)
        self._land(change, whole, [x for x in stops if x.commit == last.oid], str(last))
        truth.reach(commits)

    def _stepwise(self, parts: list[tuple[Commit, Commit]], stops: list[Stop], *, skip: bool) -> Picked:
        """Picks one commit after the other. With `skip` off, the skips that were chosen at `stops` are not made."""
        truth, chosen = self.truth, {stop.commit for stop in stops}
        result = Picked(truth.files, set())
        skipped = {each for each in truth.skipped if skip or each.oid not in chosen}
        skipped |= {x for merge in skipped for x in merge.branch if x not in self.landed and not self._is_ahead(x)}
        for base, commit in parts:
            if commit not in skipped:
                change = Change.between(base, commit, truth.view)
                picked = truth.pick(change, result.files)
                answer = {x: y for stop in stops if skip and stop.commit == commit.oid for x, y in stop.answer.items()}
                result.files = overlaid(picked.files, answer, set(answer))
                result.conflicts = change.with_partners(result.conflicts | picked.conflicts)
                result.doubts |= picked.doubts
                if len(parts) > 1:
                    truth.unjudged = change.with_partners(truth.unjudged | set(answer))
        if skip:
            truth.skipped = skipped
        return result

    def _is_ahead(self, commit: Commit) -> bool:
        return any(each.commit is commit for each in self.truth.ahead)

    def _judge_stops(self, stops: list[Stop], base: Commit, last: Commit, parts: list[tuple[Commit, Commit]]) -> None:
        truth = self.truth
        for stop in stops:
            change = Change.between(base, last, truth.view)
            has_skips = any(x in truth.skipped and x.oid != stop.commit for _, x in parts)
            picked = self._stepwise(parts, [stop], skip=False) if has_skips or self.squash else truth.pick(change)
            picked.doubts |= truth.pick(change).doubts if self.squash else set()
            part = next(Change.between(x.parent, x, truth.view) for _, x in parts if x.oid == stop.commit)
            is_asked = questions.is_asked_by_design(truth, stop, part) or self._renames_a_moved_file(change)
            if stop.git_goes_on and not is_asked and not any(each.answer for each in stops[: stops.index(stop)]):
                self._require_cause(stop, change, picked)
            if "confirm" in stop.chosen:
                questions.take_confirmation(truth, stop, [base, *(x for _, x in parts)])
            if stop.suggests("--upstream") and "move" not in stop.chosen:
                truth.go_blind("the rename of a mapped folder was not followed")

    def _require_cause(self, stop: Stop, change: Change, picked: Picked) -> None:
        truth = self.truth
        is_unclear = truth.is_blind or change.with_partners(truth.unjudged) & change.paths
        if not (picked.conflicts or picked.doubts or is_unclear):
            truth.table.needless(f"git goes on: {stop}")

    def _renames_a_moved_file(self, change: Change) -> bool:
        places = self.truth.view.moves.values()
        return any(f"{path}/".startswith(f"{place}/") for path in change.renames for place in places)

    def _look_for_blind_spots(self, parts: list[tuple[Commit, Commit]]) -> None:
        truth, view = self.truth, self.truth.view
        for base, commit in parts:
            added = commit.identities.keys() - base.identities.keys()
            if any(view.ruled(path) in view.moves for path in added):
                truth.go_blind("a moved file came back")
            if view.gone & (set(commit.identities.values()) - set(base.identities.values())):
                truth.go_blind("a file that was confirmed as deleted came back")

    def _land(self, change: Change, picked: Picked, stops: list[Stop], name: str) -> None:
        """Puts git's result and the person's answers into the twin."""
        truth = self.truth
        answer = {path: text for stop in stops for path, text in stop.answer.items()}
        answered, replayed = change.with_partners(set(answer)), change.with_partners(truth.replayed_paths)
        truth.unjudged = change.with_partners(truth.unjudged | (replayed & (answered | picked.conflicts)))
        truth.unjudged |= answered - answer.keys()
        for each in truth.ahead:
            each.paths = change.with_partners(each.paths)
        if (passed := picked.conflicts - answered - truth.unjudged) and not truth.is_blind:
            raise FaultError(WRONG, f"no stop at a conflict of git's: {name} in {', '.join(sorted(passed))}")
        truth.files = overlaid(picked.files, answer, set(answer))
        truth.own -= change.theirs.keys()

    def _judge_stray(self, stop: Stop) -> None:
        """A stop at no commit that was pending."""
        truth = self.truth
        if stop.suggests("--accept-rewrite") and questions.REWRITE in truth.questions:
            return
        if not questions.is_asked_by_design(truth, stop, Change({}, {})):
            if questions.LOST_DECISION not in truth.questions and not truth.is_blind:
                truth.table.needless(f"nothing is pending there: {stop}")
            truth.go_blind("a commit was decided twice")
        elif "move" not in stop.chosen:
            truth.go_blind("a commit was decided twice")

    def _change_rules(self, rules: Rules) -> None:
        truth, view = self.truth, replace(self.truth.view, rules=rules)
        if rules == truth.view.rules:
            return
        files, unclear = given(truth.table.git, truth.position, truth.skipped)
        paths = {path for each in self.commits.values() for path in each.files}
        if any(x.path(p) != x.ruled(p) and view.ruled(p) != truth.view.ruled(p) for p in paths for x in (truth.view,)):
            truth.go_blind("the rules of a moved file changed")
        change = Change.between(files, files, truth.view, view)
        places = {truth.view.path(path): view.path(path) for path in sorted(paths) if truth.view.path(path)}
        truth.unjudged |= {x.path(path) for path in unclear for x in (truth.view, view)} & change.paths
        truth.unjudged |= {places.get(path) for path in truth.unjudged} - {None}
        for each in truth.ahead:
            edited = {path for edit in each.edits for path in edit.paths}
            truth.unjudged |= edited | {places.get(path) for path in edited} - {None}
            each.paths |= Change.between(each.commit.parent, each.commit, view).paths
        self._replace_files(change, self._stops_before("rules"), "the change of rules")
        truth.view = view

    def _rewind(self) -> None:
        truth, kept = self.truth, with_branches(mainline(self.tip))
        rewinds = [self.commits.get(oid) for kind, oid in self.visit.landed if kind == "rewind"]
        fork = [each for each in mainline(truth.position) if each in kept][-1:] or [truth.position]
        if not self.visit.chose("--end-skips"):
            truth.skipped |= {each for each in kept if each.rebased_from in truth.skipped}
        for each in [each for each in truth.ahead if each.commit not in kept]:
            truth.unjudged |= each.paths if each.is_by_hand else {path for edit in each.edits for path in edit.paths}
        target = rewinds[-1] if rewinds and rewinds[-1] in mainline(self.tip) else fork[0]
        if target is not truth.position:
            (old, unclear), (new, more) = (given(truth.table.git, x, truth.skipped) for x in (truth.position, target))
            change = Change.between(old, new, truth.view)
            truth.unjudged |= {truth.view.path(path) for path in unclear | more} - {None}
            self._look_for_blind_spots([(old, new)])
            self._replace_files(change, self._stops_before("rewind"), "the rewind")
        truth.reach(with_branches(mainline(target)))
        truth.ahead = [each for each in truth.ahead if each.commit in kept]
        truth.position = target

    def _replace_files(self, change: Change, stops: list[Stop], name: str) -> None:
        truth, picked = self.truth, self.truth.pick(change)
        for stop in stops:
            if stop.chosen[0] == "confirm":
                truth.go_blind(f"a confirmation in {name}")
            is_asked = questions.is_asked_by_design(truth, stop, change) or self._renames_a_moved_file(change)
            if stop.paths and not is_asked and not truth.replayed_paths.intersection(stop.paths):
                self._require_cause(stop, change, picked)
        self._land(change, picked, stops, name)
