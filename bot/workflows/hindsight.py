"""What the commands that only read history share: opening both sides whole, even if upstream is gone."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import msgspec
from msgspec.structs import replace

from bot.audit.records import Log
from bot.config import Config, Mirror
from bot.errors import ExternalError, MirrorError, NeedsPersonError, UsageError
from bot.git.absent import AbsentRepository
from bot.git.cache import Note
from bot.git.local import LocalRepository
from bot.git.workbench import open_workbench
from bot.replay.context import Context
from bot.replay.pull_facts import PullFacts
from bot.rules.authors import Authors
from bot.workflows.earlier_rules import find_rules, path_in_checkout
from bot.workflows.session import Options, Session

LOG_VERSION = 3  # Goes up whenever the same history gives another log.


class Hindsight:
    def __init__(self, config: Config, mirrors: list[Mirror], revisions: str | None, options: Options | None) -> None:
        """`revisions` is `B` or `A..B` in the monorepo. Without `B` it ends at the branch's tip."""
        if revisions and "..." in revisions:
            raise UsageError(f"`{revisions}` is not supported. Write a range as A..B: what B has, and A does not.")
        self._start, _, self._end = (revisions or "").rpartition("..")
        self.session = Session(config, options)
        self.unknown_rules: set[str] = set()  # Of the mirror that was opened last.
        if self._end:
            self.session.sides.pin(self._end)
        self.session.sides.poll(mirrors)

    def upstream_failure(self, mirror: Mirror) -> MirrorError | None:
        try:
            self.session.sides.polled(mirror)
        except (ExternalError, UsageError) as error:
            return error
        return None

    @contextmanager
    def context(self, mirror: Mirror) -> Iterator[Context]:
        session, destination = self.session, self.session.sides.destination
        self.unknown_rules = set()
        with ExitStack() as stack:
            if self.upstream_failure(mirror):
                destination.fetch()
                bench = stack.enter_context(open_workbench(destination))
                upstream, path = AbsentRepository(mirror.upstream, bench), path_in_checkout(session.config)
                mirror, authors = replace(mirror, since=None), Authors(None, "")
                context = Context(
                    mirror, mirror.repo, authors, bench, upstream, destination, path, self._rules, PullFacts(None)
                )
            else:
                context = stack.enter_context(session.context(mirror))
                context.find_rules = self._rules
            context.monorepo.complete()
            if self._end and not isinstance(destination, LocalRepository):
                context.monorepo_tip = destination.resolve(self._end)
            session.progress(f"Reading the history of {mirror.name}", 0, None)
            yield context

    def commits_in_range(self, context: Context) -> set[str] | None:
        """None: all of them."""
        if not self._start or not context.monorepo_tip:
            return None
        return set(
            context.monorepo.graph(context.monorepo_tip, beyond=self.session.sides.destination.resolve(self._start))
        )

    def log(self, mirror: Mirror) -> Log:
        """From the cache, if neither side has moved since it was made."""
        session, failure = self.session, self.upstream_failure(mirror)
        tips = [session.sides.destination.tip, self._end, None if failure else session.sides.upstream(mirror).tip]
        key, stamp = f"{session.config.file} {mirror.name}", msgspec.json.encode([LOG_VERSION, tips, mirror]) + b"\n"
        may_keep = not (self._end or session.options.previous_config or mirror.authors)
        note = Note(bytes, f"audit {key}", session.sides.sources(mirror))
        log = _decoded(note.read(), stamp) if may_keep else None
        if not log:
            log = self._read_log(mirror)
            if may_keep and not self.unknown_rules:
                note.write(stamp + msgspec.msgpack.encode(log))
        if failure:
            log.notes.append(f"{mirror.name}: told without upstream, so `left` shows as `deleted`. {failure}")
        return log

    def _read_log(self, mirror: Mirror) -> Log:
        from bot.audit.events import read_log
        from bot.audit.ledger import Ledger

        with self.context(mirror) as context:
            log = read_log(context, Ledger(context))
        if self.unknown_rules:
            log.notes.append(
                f"{mirror.name}: earlier rules ({', '.join(sorted(self.unknown_rules))}) are not known, and today's "
                "stand in for them. Give the earlier file with --previous-config."
            )
        return log

    def _rules(self, context: Context, fingerprint: str) -> Mirror:
        try:
            return find_rules(self.session.config, self.session.options.previous_config, context, fingerprint)
        except NeedsPersonError:
            self.unknown_rules.add(fingerprint)
            return context.mirror


def _decoded(kept: bytes | None, stamp: bytes) -> Log | None:
    try:
        return msgspec.msgpack.decode(kept[len(stamp) :], type=Log) if kept and kept.startswith(stamp) else None
    except msgspec.DecodeError:
        return None
