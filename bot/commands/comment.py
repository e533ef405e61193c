"""`/mirror ...` in a comment: obeyed for people with write access, and answered in the thread."""

import re
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.commands.confirm import confirm_deletion, confirm_move
from bot.commands.replay import replay_commits
from bot.commands.skip import skip
from bot.commands.sync import sync
from bot.config import FILE_NAME, Config
from bot.errors import MirrorError, UsageError
from bot.forge import Api, open_forge
from bot.pulls.merge_request import WITHOUT_CI, merge_on_request, mirror_behind
from bot.report import Report, Stop
from bot.report.markdown import code, fenced, report_markdown
from bot.session import Options, Session

USAGE = """The commands are:
  /mirror sync [NAME...]
  /mirror replay REV... [--mirror NAME]
  /mirror skip REV REASON [--mirror NAME]
  /mirror confirm PATH --moved-to NEW [--mirror NAME]
  /mirror confirm PATH... --deleted [--mirror NAME]
  /mirror merge [merge|rebase|squash] [--without-ci]"""

# People paste the commands that a stop suggests. These options in them are ignored, since the workflow sets both.
_SHELL_OPTIONS = re.compile(r"(?<=^/mirror) -c \S+|\s--push\s*$")
_MIRROR_OPTION = re.compile(r"\s--mirror[ =](\S+)")


class Comment(Struct, frozen=True):
    """A comment on an issue or a pull request of the monorepo."""

    repository: str  # owner/repo
    thread: int
    is_on_pull: bool
    id: int
    author: str
    body: str


class Answer(Struct, frozen=True):
    """What came of a comment."""

    outcome: Literal["ignored", "refused", "obeyed", "merged", "would-land", "failed"]
    text: str  # Markdown, as it was posted.
    report: Report | None = None
    merged: str | None = None  # The commit that a merge made.
    pull_request: str | None = None
    stop: Stop | None = None  # Apart from those in `report`.


def obey(
    comment: Comment, load_config: Callable[[], Config], options: Options | None = None, *, config_name: str = FILE_NAME
) -> Answer:
    """Only the first line counts. The config is loaded late, so that a broken one is reported in the thread too.

    Several configs may act on one comment. Each has an answer of its own, under its `config_name`.
    """
    options = options or Options()
    line = next(iter(comment.body.splitlines()), "")
    if line.split()[:1] != ["/mirror"]:
        return Answer("ignored", "The comment is no command.")
    api = open_forge().repository(comment.repository)
    if not api:
        raise UsageError("A comment command needs a token, to learn who may give it.")
    key = f"answer-{comment.id}"
    if api.access.can_write(comment.author):
        try:
            answer = _carry_out(line, comment, api, load_config(), options)
        except MirrorError as error:
            answer = Answer("failed", fenced(str(error)), stop=Stop(error.exit_code, str(error)))
        key += f" {config_name}"
        if config_name != FILE_NAME:
            answer = replace(answer, text=f"For {code(config_name)}:\n\n{answer.text}")
    else:
        answer = Answer("refused", "Only people with write access to this repository can give `/mirror` commands.")
    if not options.dry_run:
        try:
            api.comments.upsert(comment.thread, key, answer.text)
        except MirrorError as error:
            # What has landed must still be reported.
            return replace(answer, stop=answer.stop or Stop(error.exit_code, f"The answer was not posted: {error}"))
    return answer


def _carry_out(line: str, comment: Comment, api: Api, config: Config, options: Options) -> Answer:
    names = _MIRROR_OPTION.findall(line)
    words = _MIRROR_OPTION.sub("", _SHELL_OPTIONS.sub("", line)).split()[1:]
    session = Session(config, replace(options, push=False))

    def meant() -> str | None:
        """The mirror that was named, or else the one whose pull request the comment is on."""
        if len(names) > 1:
            raise UsageError("Give --mirror once.")
        if names or len(config.mirrors) == 1 or not comment.is_on_pull:
            return names[0] if names else None
        mirror = mirror_behind(session, api, api.pulls.get(comment.thread))
        return mirror.name if mirror else None

    match words:
        case ["sync", *more] if _are_plain(more):
            report = sync(config, [*names, *more], options=options)
        case ["replay", *revisions] if revisions and _are_plain(revisions):
            report = replay_commits(config, revisions, mirror=meant(), delayed=True, options=options)
        case ["skip", revision, *reason] if reason:
            report = skip(config, revision, _reason(reason), mirror=meant(), options=options)
        case ["confirm", old, "--moved-to", new]:
            report = confirm_move(config, old, new, mirror=meant(), options=options)
        case ["confirm", *paths, "--deleted"] if paths and _are_plain(paths):
            report = confirm_deletion(config, paths, mirror=meant(), options=options)
        case ["merge", *more] if len(methods := set(more) - {WITHOUT_CI}) < 2 and not names:
            if not comment.is_on_pull:
                raise UsageError("`/mirror merge` belongs on one of the bot's pull requests.")
            method = next(iter(methods), None)
            pull = merge_on_request(session, api, comment.thread, method, without_ci=WITHOUT_CI in more)
            if pull.state != "merged":
                return Answer("would-land", f"Would merge {pull.head}.", pull_request=pull.url)
            return Answer("merged", f"Merged {pull.head}.", merged=pull.merge_commit, pull_request=pull.url)
        case _:
            raise UsageError(USAGE)
    return Answer("obeyed", report_markdown(report), report)


def _are_plain(words: list[str]) -> bool:
    return not any(word.startswith("-") for word in words)


def _reason(words: list[str]) -> str:
    """The reason may also be written as in a shell: --reason 'not wanted here'."""
    return " ".join(words[1:]).strip("'\"") if words[0] == "--reason" else " ".join(words)
