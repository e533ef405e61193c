"""The tables and keys of `mirror.toml`, as types."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from bot.errors import UsageError

FILE_NAME = "mirror.toml"
TEMPLATE_FIELDS = ("message", "subject", "body", "author", "commit", "repo")
PLACEHOLDER = re.compile(r"\{(\w+)\}")
REPO_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]*/[A-Za-z0-9._-]+"

Text = Annotated[str, Meta(min_length=1)]


class Table(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of the file. Its `__post_init__` raises ValueError for what types cannot say."""


class Rename(Table, frozen=True):
    """Renames paths below a `paths` entry."""

    old: Text
    new: str
    regex: bool = False

    def __post_init__(self) -> None:
        if self.regex:
            _check_pattern(self.old, self.new)


class Replace(Rename, frozen=True):
    """Rewrites the content of text files."""

    files: tuple[Text, ...] = ("*",)


class MessageRules(Table, frozen=True):
    """Rewrites commit messages."""

    prefix: str = ""
    template: Text = "{message}"
    scrub: tuple[Text, ...] = ()
    keep: tuple[Literal["closing-keywords", "skip-ci", "mentions"], ...] = ()
    close_upstream: bool = False

    def __post_init__(self) -> None:
        for pattern in self.scrub:
            _check_pattern(pattern)
        for name in PLACEHOLDER.findall(self.template):
            _require(name in TEMPLATE_FIELDS, f"`template` has no field `{name}`{did_you_mean(name, TEMPLATE_FIELDS)}")


class OpenPulls(Table, frozen=True):
    """Mirrors upstream's open pull requests, once they pass these gates."""

    labels: tuple[Text, ...] = ()
    approvals: Annotated[int, Meta(ge=0)] = 0
    checks: bool = False
    trust_strangers: bool = False
    comment: bool = False


class Mirror(Table, frozen=True):
    """One upstream branch, and how it lands in the monorepo."""

    name: Text
    upstream: Text
    paths: dict[str, str]
    branch: Text | None = None
    repo: Text | None = None
    exclude: tuple[Text, ...] = ()
    since: Text | None = None
    history: Literal["linear", "squash"] = "linear"
    tests: tuple[Text, ...] = ("*",)
    disabled_by: tuple[Text, ...] = ("lit", "pytest", "googletest")
    trailer: Text = "GitOrigin-RevId"
    rename: tuple[Rename, ...] = ()
    replace: tuple[Replace, ...] = ()
    message: MessageRules = field(default_factory=MessageRules)
    author: Text | None = None
    authors: Text | None = None
    forbid: tuple[Text, ...] = ()
    token_env: Text | None = None
    depends_on: tuple[Text, ...] = ()
    open_pulls: OpenPulls | None = None

    def __post_init__(self) -> None:
        _require(re.fullmatch(r"(?a)\w[\w.-]{0,99}", self.name), "`name` takes only letters, digits, `.`, `_` and `-`")
        _check_repos("repo", self.repo)
        _check_repos("depends_on", *self.depends_on)
        _require(
            re.fullmatch(r"(?i)(?!mirror-|upstream-)[a-z][a-z0-9_-]*", self.trailer),
            "`trailer` takes only letters, digits, `_` and `-`, and cannot start with Mirror- or Upstream-",
        )
        _require(
            not self.author or re.fullmatch(r"[^<>\n]+ <[^<>\n]*>", self.author), "`author` must read Name <email>"
        )
        _require(not (self.author and self.authors), "give either `author` or `authors`")
        _require(self.paths, '`paths` is empty; add an entry such as "." = "third_party/lib"')
        for pattern in (*self.forbid, *self.disabled_by):
            _check_pattern(pattern)
        cleaned = {clean_path(upstream_path): clean_path(path) for upstream_path, path in self.paths.items()}
        _require(len(cleaned) == len(self.paths), "`paths` names one upstream path twice, spelled in two ways")
        self.paths.clear()
        self.paths.update(cleaned)


class PullRequests(Table, frozen=True):
    """How the bot's pull requests are opened."""

    labels: tuple[Text, ...] = ()
    reviewers: tuple[Text, ...] = ()
    draft: bool = False
    auto_merge: Literal["merge", "squash", "rebase"] | None = None

    def __post_init__(self) -> None:
        _require(not (self.draft and self.auto_merge), "a draft cannot be merged; give either `draft` or `auto_merge`")


class Destination(Table, frozen=True):
    """The monorepo."""

    url: Text | None = None
    branch: Text | None = None
    repo: Text | None = None
    deliver: Literal["push", "pull-request"] = "push"
    sign: bool = False
    pull_request: PullRequests = field(default_factory=PullRequests)

    def __post_init__(self) -> None:
        _check_repos("repo", self.repo)


class Document(Table, frozen=True):
    """The whole file."""

    mirror: tuple[Mirror, ...] = ()
    destination: Destination = field(default_factory=Destination)

    def __post_init__(self) -> None:
        seen: set[str] = set()
        for mirror in self.mirror:
            _require(mirror.name not in seen, f"two mirrors are named `{mirror.name}`")
            seen.add(mirror.name)


class Config(Struct, frozen=True):
    """A `mirror.toml` and where it lies; relative paths in it start from there."""

    file: Path
    destination: Destination
    mirrors: tuple[Mirror, ...]

    def select(self, names: Sequence[str]) -> list[Mirror]:
        """The named mirrors, or all of them."""
        known = {mirror.name: mirror for mirror in self.mirrors}
        if not known:
            raise UsageError(f"{self.file} has no [[mirror]]. Add one with `mirror init UPSTREAM --map FROM=TO`.")
        for name in names:
            if name not in known:
                raise UsageError(f"{self.file} has no mirror `{name}`{did_you_mean(name, tuple(known))}")
        return [known[name] for name in dict.fromkeys(names or known)]

    def one(self, name: str | None) -> Mirror:
        """The named mirror, or the only one."""
        mirrors = self.select([name] if name else [])
        if len(mirrors) > 1:
            raise UsageError(f"Say which mirror, with --mirror: {', '.join(mirror.name for mirror in mirrors)}.")
        return mirrors[0]

    def authors_file(self, mirror: Mirror) -> Path | None:
        return self.file.parent / mirror.authors.replace("\\", "/") if mirror.authors else None


def clean_path(text: str) -> str:
    """A path inside a repository, however it was typed. The root is a dot."""
    # In a TOML string, "a\tests" holds a tab.
    _require(not re.search(r"[\x00-\x1f]", text), f"the path {text!r} holds a control character; write it with `/`")
    _require(text and text == text.strip(), f'the path {text!r} is empty or has space around it; a root is "."')
    parts = [part for part in text.replace("\\", "/").split("/") if part not in ("", ".")]
    _require(".." not in parts and ".git" not in map(str.lower, parts), f"the path `{text}` leaves the tracked files")
    return "/".join(parts) or "."


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _check_repos(key: str, *names: str | None) -> None:
    _require(all(not name or re.fullmatch(REPO_NAME, name) for name in names), f"`{key}` must read owner/repo")


def _check_pattern(pattern: str, replacement: str = "") -> None:
    try:
        re.compile(pattern).sub(replacement, "")
    except (re.error, IndexError) as error:
        raise ValueError(f"the pattern `{pattern}` or its replacement is not valid: {error}") from error


def did_you_mean(word: str, choices: tuple[str, ...]) -> str:
    import difflib

    close = difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.5)
    return f"; did you mean `{close[0]}`?" if close else f"; the choices are {', '.join(choices)}."
