"""The directives that turn a test off, and what a change does to them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bot.audit.records import EventKind
from bot.git import Entry, decode, encode, read_texts, shown
from bot.repos import Repos
from bot.rules import Rules

MOST_CHARACTERS = 200

# Each starts with a literal, which the regex engine finds many times faster than an alternative.
_LIT = [
    re.compile(rb"(%s):(?<![\w-]%s:)([^\n]{0,1000})" % (word, word)) for word in (b"XFAIL", b"UNSUPPORTED", b"REQUIRES")
]
_ARGUMENTS = rb"(?:\((?:[^()]|\([^()]{0,300}+\)){0,500}+\))?"
_PRESETS = {
    "pytest": re.compile(rb"pytest\.(?:mark\.(?:skipif|skip|xfail)|skip|xfail|importorskip)\b" + _ARGUMENTS),
    "googletest": re.compile(rb"DISABLED_(?:(?<=[(,]DISABLED_)|(?<=[(,\s]\sDISABLED_))\w++(?=\s*+[,)])"),
}
_COMMENT_END = re.compile(r"\*/.*|-->.*")


class Directive(NamedTuple):
    text: str
    keyword: str = ""  # Set for lit. With the same keyword, a subset of `terms` turns the test off in more cases.
    terms: frozenset[str] = frozenset()


class Directives:
    """The directives in a set of files. Their blobs must be present."""

    def __init__(self, repos: Repos, rules: Rules, entries: Iterable[Entry | None]) -> None:
        wanted = rules.mirror.disabled_by
        self._lit = _LIT if "lit" in wanted else []
        self._presets = [pattern for name, pattern in _PRESETS.items() if name in wanted]
        self._own = [re.compile(each, re.MULTILINE) for each in wanted if each not in ("lit", *_PRESETS)]
        self._parsed: dict[tuple[bytes, bytes], list[Directive]] = {}
        files = dict.fromkeys(entry for entry in entries if entry and entry.is_regular) if wanted else {}
        self._found: dict[Entry | None, list[Directive]] = {
            entry: found for entry, text in read_texts(repos.scratch, files) if (found := self._find(text))
        }

    def of(self, entry: Entry | None) -> str | None:
        return _listed(self._found.get(entry, []))

    def switches(self, old: Entry | None, new: Entry | None) -> list[tuple[EventKind, str]]:
        """A change can do both, as one that swaps a platform for another does."""
        before, after = self._found.get(old, []), self._found.get(new, [])
        if before == after:
            return []
        both: list[tuple[EventKind, str | None]] = [
            ("disabled", _listed(_beyond(after, before))),
            ("enabled", _listed(_beyond(before, after))),
        ]
        return [(event, detail) for event, detail in both if detail]

    def _find(self, text: bytes) -> list[Directive]:
        found: list[Directive] = []
        for pattern in self._lit:
            for line in pattern.findall(text):
                if line not in self._parsed:
                    self._parsed[line] = list(_conditions(*map(shown, line)))
                found += self._parsed[line]
        matches = [match for pattern in self._presets for match in pattern.findall(text)]
        matches += [encode(match[0]) for pattern in self._own for match in pattern.finditer(decode(text))]
        return found + [Directive(" ".join(shown(match).split())) for match in matches]


def _conditions(keyword: str, expression: str) -> Iterator[Directive]:
    """Each condition of a lit line that turns the test off by itself."""
    outer, inner = ("&&", "||") if keyword == "REQUIRES" else ("||", "&&")
    for item in _COMMENT_END.sub("", expression).split(","):
        for condition in _operands(item, outer):
            terms = {term.replace(" ", "") for term in _operands(condition, inner)} - {"*"}
            yield Directive(f"{keyword}: {condition}", keyword, frozenset(terms))


def _operands(expression: str, operator: str) -> list[str]:
    """Split at `operator`, where that is the outermost one."""
    parts = _split(" ".join(expression.split()), operator)
    if operator == "&&" and len(_split(expression, "||")) > 1:
        return [" ".join(expression.split())]
    if len(parts) == 1 and parts[0][0] + parts[0][-1] == "()" and "(" not in parts[0][1:]:
        return _operands(parts[0][1:-1], operator)
    return parts


def _split(expression: str, operator: str) -> list[str]:
    parts: list[str] = []
    for piece in expression.split(operator):
        if parts and parts[-1].count("(") > parts[-1].count(")"):
            parts[-1] += operator + piece
        else:
            parts.append(piece)
    return [part.strip() for part in parts if part.strip()]


def _beyond(these: list[Directive], those: list[Directive]) -> list[Directive]:
    """Those of `these` that turn off something that `those` leave on."""
    spare = Counter(_without_layout(each) for each in those)
    found = []
    for each in these:
        if each.keyword:
            is_new = not any(other.keyword == each.keyword and other.terms <= each.terms for other in those)
        else:
            spare[_without_layout(each)] -= 1
            is_new = spare[_without_layout(each)] < 0
        found += [each] if is_new else []
    return found


def _without_layout(directive: Directive) -> str:
    """Reformatting turns nothing on or off."""
    return re.sub(r"""[\s,'"]""", "", directive.text)


def _listed(directives: list[Directive]) -> str | None:
    return "; ".join(dict.fromkeys(each.text[:MOST_CHARACTERS] for each in directives)) or None
