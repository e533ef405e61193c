"""The person at the keyboard, who runs `mirror` and follows its advice at each stop."""

import shlex
import shutil
import subprocess
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.oracle.table import DEAD_END, WRONG, FaultError, Table
from tests.support.repos import run_mirror

MOST_STOPS = 25
Answer = dict[str, str | None]  # The content that the person gave each file. None deletes it.


@dataclass(eq=False)
class Stop:
    """A stop, and what the person did about it."""

    message: str
    commit: str | None
    paths: list[str]
    commands: list[list[str]]
    landed_before: list[str]  # The kinds of the commits that had landed by then.
    chosen: list[str] = field(default_factory=list)
    answer: Answer = field(default_factory=dict)
    git_goes_on: bool = False  # `git cherry-pick` of the commit is clean on the files as they were at the stop.

    def suggests(self, word: str) -> bool:
        return any(word in command for command in self.commands)

    def __str__(self) -> str:
        return " ".join(self.message.split())[:200]


@dataclass
class Visit:
    """All that happened from one command until it got through."""

    stops: list[Stop] = field(default_factory=list)
    landed: list[tuple[str, str | None]] = field(default_factory=list)  # The kind and upstream commit of each.

    def chose(self, word: str) -> list[Stop]:
        return [stop for stop in self.stops if word in stop.chosen]


class Person:
    """Works in `folder`. `versions` gives the contents that a conflict could be settled with."""

    def __init__(self, table: Table, folder: Path, versions: Callable[[Stop], list[dict[str, str]]]) -> None:
        self.table, self.folder, self.versions = table, folder, versions
        self.after_move: Callable[[], None] = lambda: None

    def run(self, *words: str) -> tuple[int, dict[str, Any]]:
        """The exit code, and the result for the one mirror."""
        self.table.say(f"$ mirror {shlex.join(words)}")
        self.table.note("(commands)")
        try:
            outcome = run_mirror(self.folder, *words, "--json", code=None)
        except Exception as error:
            self.table.say(traceback.format_exc())
            raise FaultError(WRONG, f"traceback in {words[0]}: {error!r}") from error
        result = outcome.json if outcome.out else {"error": {"message": outcome.err}}
        result = result["mirrors"][0] if result.get("mirrors") else result
        for each in result.get("commits", []):
            files = ", ".join(f"{file['action']} {file['path']}" for file in each["files"][:5])
            self.table.say(f"    {each['kind']} {(each['upstream_commit'] or '')[:8]}: {files}")
        if outcome.code:
            self.table.say(f"    exit {outcome.code}: " + outcome.err.strip().replace("\n", "\n    "))
        return outcome.code, result

    def get_through(self, *words: str) -> Visit:
        """Runs the command, and again after each stop, until it succeeds."""
        visit = Visit()
        stop = self._attempt(visit, words)
        while stop:
            self._require_progress(visit, stop)
            visit.stops.append(stop)
            stop = self._follow_advice(visit, stop)
            if not stop and (words[0] == "sync" or visit.stops[-1].chosen[0] in ("confirm", "move")):
                stop = self._attempt(visit, words)
        return visit

    def _attempt(self, visit: Visit, words: tuple[str, ...] | list[str]) -> Stop | None:
        code, result = self.run(*words)
        visit.landed += [(each["kind"], each["upstream_commit"]) for each in result.get("commits", [])]
        if not code:
            return None
        stop = result.get("stop") or result["error"]
        commands = [shlex.split(command)[1:] for command in stop.get("commands", [])]
        paths = [each["path"] for each in stop.get("paths", []) if each["path"]]
        return Stop(stop["message"], stop.get("upstream_commit"), paths, commands, [x for x, _ in visit.landed])

    def _require_progress(self, visit: Visit, stop: Stop) -> None:
        last = " ".join(visit.stops[-1].chosen[:1]) if visit.stops else "the command"
        if not stop.commands:
            raise FaultError(DEAD_END, f"no way on after {last}: {stop}")
        # An answered question may lead to a second look at the same conflict, but never to a third.
        same = [each for each in visit.stops if each.message == stop.message]
        # A rewrite is asked about again after each answer, until the command that accepts it gets through.
        most = 1 if stop.paths or not stop.suggests("--accept-rewrite") else MOST_STOPS
        if len(same) > most or (same and same[0] is visit.stops[-1]) or len(visit.stops) > MOST_STOPS:
            raise FaultError(DEAD_END, f"the same stop after {last}: {stop}")

    def _follow_advice(self, visit: Visit, stop: Stop) -> Stop | None:
        stop.chosen = self.table.random.choice(stop.commands)
        self.table.note(f"advice: {' '.join(x for x in stop.chosen if x is stop.chosen[0] or x.startswith('--'))}")
        versions = self.versions(stop)
        if stop.chosen[0] == "resolve":
            return self._resolve(visit, stop, versions)
        again = self._attempt(visit, stop.chosen)
        if stop.chosen[0] == "move" and not again:
            self.after_move()
        return again

    def _resolve(self, visit: Visit, stop: Stop, versions: list[dict[str, str]]) -> Stop | None:
        code, conflict = self.run(*stop.chosen)
        if code or not conflict["folder"]:
            raise FaultError(DEAD_END, f"resolve lays out nothing for: {stop}")
        folder, number = Path(conflict["folder"]), self.table.random.randrange(len(versions))
        for path in sorted({each["path"] for each in conflict["paths"] if each["path"]}):
            stop.answer[path] = text = versions[number].get(path)
            (folder / path).unlink(missing_ok=True)
            if text is not None:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text)
        self.table.say(f"    takes {['ours', 'theirs', 'the merge'][min(number, 2)]} for {', '.join(stop.answer)}")
        subprocess.run(["git", "-C", str(folder), "add", "--all", "--force"], check=True)
        return self._attempt(visit, shlex.split(conflict["commands"][0])[1:])

    def require_rest(self, *, may_be_lost: Callable[[str], bool]) -> None:
        """A second sync does nothing, even with a cold cache, and `verify` passes."""
        shutil.rmtree(self.table.root / "cache", ignore_errors=True)
        code, result = self.run("sync")
        if code or result["commits"]:
            raise FaultError(WRONG, f"a second sync {'stops' if code else 'commits'}")
        code, verdict = self.run("verify")
        failures = [x for x in verdict.get("failures", []) if not (x["kind"] == "lost" and may_be_lost(x["path"]))]
        if failures or verdict.get("error"):
            self.table.say("\n".join(f"    {each}" for each in failures))
            reason = f"{failures[0]['kind']}: {failures[0]['detail']}" if failures else verdict["error"]
            raise FaultError(WRONG, f"verify fails on an honest history: {reason}")
