"""Landing steps on the monorepo's tip, each whole or not at all."""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from bot.git.limits import MAX_MESSAGE_BYTES
from bot.provenance.position import ROOT, Ahead, Chain, Marker
from bot.replay.apply import Applier, Resolutions
from bot.replay.compose import Composer
from bot.replay.context import Context
from bot.replay.declared import redeclaration
from bot.replay.echo import Echoes
from bot.replay.echo_doubts import question
from bot.replay.locate import Located
from bot.replay.step import BlockedError, Problem, Refusals, Step, blocked
from bot.replay.submodules import Submodules
from bot.replay.unfold import prepare_unfolding, unfold
from bot.replay.view import Edit, View
from bot.replay.write import Draft, Files, Writer
from bot.rules.paths import is_under
from bot.rules.patterns import encode, shown


class Lander:
    def __init__(self, context: Context, located: Located, resolutions: Resolutions, *, dry_run: bool) -> None:
        self.context = context
        self.position = located.position  # As the commits so far record it.
        self.tree = context.tree(context.monorepo_tip)
        self.writer = Writer(context, located.age, dry_run=dry_run)
        has_files = any(not home or self.tree.has(home) for home in self.position.paths.values())
        self.is_first_import = not (self.position.base or has_files)
        self.echoes = Echoes(context, is_first_import=self.is_first_import)
        self.resolved = False  # A commit has landed with a person's resolution.
        self.refusals: Refusals = {}  # What an earlier try of this run found that it cannot deliver.
        self._dry_run = dry_run
        self._view = context.view(self.position)
        self._applier = Applier(context, self.tree, resolutions)
        self._submodules = Submodules(context, self.tree, self._applier)
        self._composer = Composer(context)
        self._reached: list[str] = []
        self._present: tuple[Step, int] | None = None  # With how many of `_reached` it covers.

    def prefetch(self, steps: Sequence[Step]) -> None:
        """Fetches the blobs that `steps` will need, in one round trip to each side."""
        view, upstream = self._view, self.context.upstream
        changes = [change for step in steps for change in step.changes]
        merged = [change for step in steps for member in step.members for change in member.changes]
        first = {source: old for source, old, _ in reversed(changes + merged) if old}
        ours = {source: self.tree.get(view.layout.place(source) or b"") for source in first}
        differing = {source for source, old in first.items() if ours[source] not in (old, None)}
        every_new = not self._dry_run or view.content.forbids_any
        upstream.need(
            [entry for _, *entries in merged for entry in entries]
            + [new for _, _, new in changes if every_new]
            + [e for source, *pair in changes for e in pair if source in differing or view.reads(source, e)]
        )
        self.context.monorepo.need(
            ours[source] for source in differing if ours[source] != view.entry(source, first[source])
        )

    def premerge(self, steps: Sequence[Step]) -> None:
        """Does the file merges that `steps` will need, in far fewer git processes than one for each."""
        prepare_unfolding(self.context, steps)
        if not self.is_first_import:
            self._applier.prepare(self._view, (change for step in steps for change in step.changes))

    def land(self, step: Step) -> None:
        """Lands the next step in order."""
        self.tree.settle()
        draft = self._draft(step, self._marker(step))
        self._reached += step.reached
        if draft and (draft.files or draft.marker.note):
            drafts = self._unfolded(step, draft) if step.shape == "merge" and step.members else [draft]
            self._add_in_order(step, drafts, len(self._reached))
        elif draft:
            self._present = step, len(self._reached)

    def land_ahead(self, step: Step, ahead: Ahead) -> None:
        """Lands a step out of order. If the monorepo has its change already, that is recorded."""
        self.record_present()
        self.tree.settle()
        note = "unmerged" if step.is_unmerged else None
        marker = Marker("replay", ahead.commit, self.position.rules, base=ahead.base, pull=ahead.pull, note=note)
        marker = replace(marker, is_due=ahead.is_due)
        draft = self._draft(step, marker) or self._described(step, marker, {}, [])
        if not draft.files and draft.marker.note != "resolved":
            draft.marker = replace(marker, note="present")
        unfolds = draft.files and step.shape == "merge" and step.members and ahead.base
        self._add(self._unfolded(step, draft) if unfolds else [draft])
        self.position = self.position.with_ahead(ahead)

    def decide(
        self,
        text: str,
        marker: Marker,
        edits: Sequence[Edit] = (),
        renames: Mapping[bytes, bytes | None] | None = None,
        doubts: Mapping[bytes, str] | None = None,
    ) -> None:
        """Lands a commit that is no upstream commit, such as a skip or a change of rules.

        What was set in `tree` since it last settled is part of it. `doubts` says why a place needs a person's word.
        """
        marker = replace(marker, after=None if marker.kind == "skip" else self.position.base or ROOT)
        chain, _, loose = Chain(self.position).follow([marker])
        position = (chain.loose(marker) if loose else chain).position
        view = self.context.view(position)
        problems = self._applier.apply(view.layout, list(edits), renames) or self._objections(view, edits)
        if doubts and not problems:
            problems = self._applier.question(edits, self.tree.changed_since(0), doubts)
        if not problems and marker.kind in ("rules", "rewind"):
            problems = self._submodules.follow_decision(self.position, position, edits) or self._refused(0)
        if problems:
            self.tree.go_back(0)
            raise BlockedError(f"`{text.partition(chr(10))[0]}`", None, problems)
        files = self.tree.changed_since(0)
        self.context.upstream.need(new for _, _, _, new in edits)
        self.context.monorepo.need(new for _, new in files.values())
        marker = replace(marker, note="resolved") if self._applier.resolved else marker
        self._add([Draft(self._composer.sealed(encode(text)), marker, files, edits)])
        self.tree.settle()
        self.position, self._view = position, view

    def would_land(self, steps: Sequence[Step]) -> int:
        """How many of `steps` apply, one after the other."""
        mark = self.tree.mark()
        try:
            for index, step in enumerate(steps):
                try:
                    self._draft(step, self._marker(step))
                except BlockedError:
                    return index
            return len(steps)
        finally:
            self.tree.go_back(mark)

    def record_present(self) -> None:
        """Writes down that the monorepo had the last steps already, or they would be applied once it drops them."""
        if self._present:
            step, reached = self._present
            self._add_in_order(
                step, [self._described(step, replace(self._marker(step), note="present"), {}, [])], reached
            )

    def _add_in_order(self, step: Step, drafts: list[Draft], count: int) -> None:
        reached, self._reached = self._reached[:count], self._reached[count:]
        if reached:
            # Ancestry cannot tell a reader that a pull request was squashed or rebased.
            pulls = tuple(
                each.commit for each in self.position.ahead if each.pull and each.base and each.commit in reached
            )
            drafts[-1].marker = replace(drafts[-1].marker, reached=pulls)
        self._add(drafts)
        self.position = self.position.advanced(step.reaches, reached)

    def _add(self, drafts: Sequence[Draft]) -> None:
        self.writer.add(drafts, self.position)
        self._present = None
        self.resolved = self.resolved or any(draft.marker.note == "resolved" for draft in drafts)

    def _marker(self, step: Step) -> Marker:
        return Marker(
            "sync",
            step.commit.id,
            self.position.rules,
            after=self.position.base or ROOT,
            to=None if step.reaches == step.commit.id else step.reaches,
            base=None if step.shape == "commit" else step.previous or ROOT,
            pull=step.pull,
        )

    def _draft(self, step: Step, marker: Marker) -> Draft | None:
        """Applies `step`. None if it has nothing for the monorepo."""
        edits = self.echoes.edits(self._view, step)
        if not edits and not redeclaration(step.changes):
            return None
        mark = self.tree.mark()
        try:
            problems = self._applier.apply(self._view.layout, edits)
            problems = self._rivals(step) or problems or self._objections(self._view, edits)
            problems = problems or self._refused(mark)
            if not problems and marker.kind == "sync":
                problems = question(
                    self.echoes, self._applier, self._view, step, edits, partial(self.tree.changed_since, mark)
                )
            if problems := problems or self._submodules.follow_step(self._view, step, edits, mark, self.echoes):
                raise blocked(step.commit, problems)
            if not edits and self.tree.mark() == mark and self.echoes.exports(step):
                return None
            marker = replace(marker, note="resolved") if self._applier.resolved else marker
            return self._described(step, marker, self.tree.changed_since(mark), edits)
        except BlockedError:
            self.tree.go_back(mark)
            raise

    def _described(self, step: Step, marker: Marker, files: Files, edits: list[Edit]) -> Draft:
        if any(len(commit.message) > MAX_MESSAGE_BYTES for commit in (step.commit, *step.members)):
            cause = f"its message is longer than the limit of {MAX_MESSAGE_BYTES // 2**20} MiB"
            raise blocked(step.commit, [Problem(b"", b"", cause)])
        author, date, message = self._composer.of_step(step)
        content = self._view.content
        if content.forbids_any:
            for what, text in (("message", message), ("author", author or b"")):
                if found := content.objection(text):
                    raise BlockedError(step.commit.id[:12], step.commit.id, [Problem(b"", b"", f"its {what} {found}")])
        return Draft(message, marker, files, edits, author, date)

    def _unfolded(self, merge: Step, whole: Draft) -> list[Draft]:
        """The merge's parts if they give the same result as `whole`, which is applied. Else `whole`."""
        self.tree.go_back(0)
        drafts: list[Draft] = []
        in_order = whole.marker.kind == "sync"
        try:
            for part in unfold(self.context, merge):
                after = drafts[-1].marker.rev if drafts and in_order else whole.marker.after
                marker = replace(whole.marker, rev=part.commit.id, after=after, base=None, merge=merge.reaches)
                marker = replace(marker, pull=part.pull, note="unmerged" if merge.is_unmerged else None)
                draft = self._draft(part, marker)
                if part.members or (draft and (draft.files or draft.marker.note == "resolved")):
                    drafts.append(draft or self._described(part, marker, {}, []))
        except BlockedError:
            drafts = []
        if drafts and self.tree.changed_since(0) == whole.files:
            drafts[-1].marker = replace(
                drafts[-1].marker, to=merge.reaches, base=None if in_order else whole.marker.base
            )
            return drafts
        self.tree.go_back(0)
        for place, (_, new) in whole.files.items():
            self.tree.set(place, new)
        return [whole]

    def _objections(self, view: View, edits: Sequence[Edit]) -> list[Problem]:
        problems = []
        for source, place, _, new in edits:
            if new and view.content.forbids_any and (found := view.content.objection(place)):
                problems.append(Problem(b"", b"", f"one of its paths {found}"))
            elif new and (cause := view.objection(source, place, new)):
                problems.append(Problem(source, place, cause))
        return problems

    def _refused(self, mark: int) -> list[Problem]:
        files = self.tree.changed_since(mark) if self.refusals else {}
        return [problem for place, (_, new) in files.items() if (problem := self.refusals.get((place, new)))]

    def _rivals(self, step: Step) -> list[Problem]:
        """New files whose place is taken by another upstream file."""
        layout = self._view.layout
        if layout.one_to_one or not self._applier.crowded:
            return []
        places = {source: layout.place(source) for source in self.context.upstream.files(step.reaches, layout.sources)}
        return [
            Problem(
                source, layout.place(source) or taken, f"the rules send upstream's {shown(rival)} to {shown(place)}"
            )
            for source, taken in self._applier.crowded[:20]
            for rival, place in places.items()
            if rival != source and place and is_under(place, taken)
        ]
