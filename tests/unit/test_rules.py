"""Where the rules put a file, how moves are followed, and what the fingerprint covers."""

import hashlib

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.git import translate
from bot.rules import (
    NO_RULES,
    Layout,
    fingerprint,
    moves_after_commit,
    moves_after_rule_change,
    smallest_moves,
    table_of,
)
from tests.support.engine import encoded, mirror_with, table

ROOT = {"paths": {".": "."}}
NESTED = {"paths": {"test": "t", "test/gpu": "gpu"}}


def layout(moves=None, config_path=None, **keys):
    mirror = mirror_with(**keys)
    return Layout(mirror, table_of(mirror), encoded(moves or {}), config_path)


def renaming(*pairs, regex=False):
    return {"rename": [{"old": old, "new": new, "regex": regex} for old, new in pairs]}


@table(
    ("keys", "upstream_path", "expected"),
    {
        "the root": ({}, b"x/a", b"lib/x/a"),
        "a folder to the root": ({"paths": {"x": "."}}, b"x/a", b"a"),
        "a file": ({"paths": {"x/a": "lib/b"}}, b"x/a", b"lib/b"),
        "a file to the root keeps its name": ({"paths": {"x/a": "."}}, b"x/a", b"a"),
        "the longest match wins": (NESTED, b"test/gpu/a", b"gpu/a"),
        "a match is on whole segments": (NESTED, b"test/gpus/a", b"t/gpus/a"),
        "no match": (NESTED, b"tests/a", None),
        "slashes are cleaned up": ({"paths": {"/x\\y/": "lib//z/"}}, b"x/y/a", b"lib/z/a"),
        "exclude at any depth": ({"exclude": ["*.json"]}, b"x/a.json", None),
        "exclude starts at upstream's root": (NESTED | {"exclude": ["/a"]}, b"test/a", b"t/a"),
        "exclude can be negated": ({"exclude": ["*.json", "!a.json"]}, b"a.json", b"lib/a.json"),
        "exclude sees the name before a rename": ({"exclude": ["y"]} | renaming(("x", "y")), b"x", b"lib/y"),
        "rename replaces every match": (renaming(("x", "y")), b"x/x", b"lib/y/y"),
        "renames go in order": (renaming(("x", "y"), ("y", "z")), b"x", b"lib/z"),
        "rename works below the entry": (NESTED | renaming(("t", "u")), b"test/t", b"t/u"),
        "rename with a group": (renaming((r"^(\w+)\.cxx$", r"src/\1.cpp"), regex=True), b"a.cxx", b"lib/src/a.cpp"),
        "a moved folder": ({"moves": {"lib/x": "app"}}, b"x/a", b"app/a"),
        "a file that left a moved folder": ({"moves": {"lib/x": "app", "lib/x/a": "b"}}, b"x/a", b"b"),
        "a move comes after a rename": ({"moves": {"lib/y": "app"}} | renaming(("x", "y")), b"x/a", b"app/a"),
        "an unclear move leaves the rules' path": ({"moves": {"lib/x": None}}, b"x/a", b"lib/x/a"),
        "the monorepo's .gitmodules is its own": (ROOT, b".gitmodules", None),
        "so is its .lfsconfig": (ROOT, b".lfsconfig", None),
        "but not one in a folder": ({}, b".lfsconfig", b"lib/.lfsconfig"),
    },
)
def test_where_a_file_goes(keys, upstream_path, expected):
    assert layout(**keys).path_of(upstream_path) == expected


@table(
    ("keys", "upstream_path", "words"),
    {
        "a name that only starts like .git": ({}, b".gitignore", None),
        "a name that only starts like .github": (ROOT, b".github-old/a", None),
        ".github in a folder": ({}, b".github/ci.yml", None),
        ".github by a rename": (ROOT | renaming(("ci", ".github")), b"ci/a", "steers"),
        ".github by a move": ({"moves": {"lib": ""}}, b".github/a", "steers"),
        ".github that an entry names": ({"paths": {"ci": ".github"}}, b"ci/a", None),
        ".github that another entry names": ({"paths": {".": ".", "ci": ".github"}}, b".github/a", "steers"),
        "the config in its own place": ({"config_path": b"lib/Sync.toml"}, b"sync.toml", "steers"),
        "a rename out of the entry": (renaming(("x", "..")), b"x/a", "does not allow"),
        "a rename to an empty segment": (renaming(("x", "")), b"a/x/b", "does not allow"),
        "a folder named .gitmodules": ({}, b".gitmodules/a", "does not allow"),
        "4096 bytes": (ROOT, b"a" * 4096, None),
        "4097 bytes": (ROOT, b"a" * 4097, "limit"),
        "200 levels": (ROOT, b"a/" * 199 + b"a", None),
        "201 levels": (ROOT, b"a/" * 200 + b"a", "limit"),
    },
)
def test_which_paths_are_refused(keys, upstream_path, words):
    refusal = layout(**keys).placement(upstream_path).refusal
    assert words in (refusal or "") if words else refusal is None


@table(
    ("upstream_path", "expected"),
    {
        "attributes": (b"x/.gitattributes", b".gitattributes"),
        "modules in another case": (b".GitModules", b".gitmodules"),
        "a short name of NTFS": (b"gitmod~1", b".gitmodules"),
        "a longer name": (b".gitattributes.in", None),
    },
)
def test_which_files_git_fsck_reads(upstream_path, expected):
    assert layout().placement(upstream_path).checked_as == expected


@table(
    ("keys", "path", "expected"),
    {
        "by paths": (NESTED, b"gpu/a", b"test/gpu/a"),
        "through a move": ({"moves": {"lib/x": "app"}}, b"app/a", b"x/a"),
        "not from where it was moved": ({"moves": {"lib/x": "app"}}, b"lib/x/a", None),
        "not where a longer entry takes it away": (NESTED, b"t/gpu/a", None),
        "not where two entries lead": ({"paths": {"x": "lib", "y": "lib"}}, b"lib/a", None),
    },
)
def test_reading_the_rules_backward(keys, path, expected):
    assert layout(**keys).upstream_path_of(path) == expected


@table(
    ("text", "expected"),
    {
        "within one entry": (b"./x/../a", b"./x/../a"),
        "into another entry": (b"gpu/a", b"../gpu/a"),
        "to another entry's folder": (b"gpu", b"../gpu"),
        "to a file that is not mirrored": (b"../src/a", b"../src/a"),
        "absolute": (b"/test/gpu/a", b"/test/gpu/a"),
    },
)
def test_a_link_gets_new_text_only_if_the_rules_would_break_it(text, expected):
    assert layout(**NESTED).retarget(b"test/link", text) == expected


@table(
    ("moves", "moved", "expected"),
    {
        "nothing moves": ({}, {}, {}),
        "one file leaves its folder": ({}, {"lib/x/a": "app/a"}, {"lib/x/a": "app/a"}),
        "a folder's only file is renamed": ({}, {"lib/y/c": "lib/y/d"}, {"lib/y/c": "lib/y/d"}),
        "a folder stays while its subfolders do": ({}, {"lib/d": "app/d"}, {"lib/d": "app/d"}),
        "a whole folder": ({}, {"lib/x/a": "app/a", "lib/x/b": "app/b"}, {"lib/x": "app"}),
        "a whole folder with a rename": (
            {},
            {"lib/x/a": "app/a", "lib/x/b": "app/d"},
            {"lib/x": "app", "lib/x/b": "app/d"},
        ),
        "a split folder is unclear": (
            {},
            {"lib/x/a": "app/a", "lib/x/b": "web/b"},
            {"lib/x": None, "lib/x/a": "app/a", "lib/x/b": "web/b"},
        ),
        "the whole mirror": ({}, {"lib/x/a": "app/x/a", "lib/x/b": "app/x/b", "lib/y/c": "app/y/c"}, {"lib": "app"}),
        "a folder moves again": ({"lib/x": "app"}, {"lib/x/a": "web/a", "lib/x/b": "web/b"}, {"lib/x": "web"}),
        "a folder moves back": ({"lib/x": "app"}, {"lib/x/a": "lib/x/a", "lib/x/b": "lib/x/b"}, {}),
    },
)
def test_the_moves_after_a_commit(moves, moved, expected):
    before = {path: translate(encoded(moves), path) for path in (b"lib/x/a", b"lib/x/b", b"lib/y/c", *encoded(moved))}
    assert moves_after_commit({b"": b"lib"}, encoded(moves), before, before | encoded(moved)) == encoded(expected)


@table(
    ("moves", "paths", "expected"),
    {
        "the same paths": ({"lib/x": "app"}, {"": "lib"}, {"lib/x": "app"}),
        "an entry replaces the move of its path": ({"lib": "app"}, {"": "web"}, {}),
        "a new entry writes down a move": ({"lib/x": "app"}, {"": "lib", "x": "app"}, {}),
        "a new entry settles an unclear move": ({"lib/x": None}, {"": "lib", "x": "app"}, {}),
        "a move within the entry goes along": ({"lib/x": "lib/y"}, {"": "web"}, {"web/x": "web/y"}),
        "a move out of the entry keeps its place": ({"lib/x": "app"}, {"": "web"}, {"web/x": "app"}),
    },
)
def test_the_moves_after_a_change_of_paths(moves, paths, expected):
    assert moves_after_rule_change(encoded(moves), {b"": b"lib"}, encoded(paths)) == encoded(expected)


PATHS = st.lists(st.sampled_from([b"a", b"b"]), min_size=1, max_size=3).map(b"/".join)
TABLES = st.dictionaries(PATHS, st.none() | PATHS, max_size=4)


@settings(max_examples=60)
@given(TABLES, TABLES)
def test_the_smallest_moves_agree_with_their_input_and_need_every_entry(moves, paths):
    smallest = smallest_moves(moves, paths)
    for rule_path, path in (moves | paths).items():
        assert translate(smallest, rule_path) == path
    for rule_path, path in smallest.items():
        assert translate({old: new for old, new in smallest.items() if old != rule_path}, rule_path) != path


RULE = {"old": "a", "new": "b"}


@table(
    ("one", "other"),
    {
        "an exclude": ({}, {"exclude": ["a"]}),
        "the order of excludes": ({"exclude": ["a", "!a"]}, {"exclude": ["!a", "a"]}),
        "rename or replace": ({"rename": [RULE]}, {"replace": [RULE]}),
        "the new name": ({"rename": [RULE]}, {"rename": [RULE | {"new": "c"}]}),
        "a rename's regex": ({"rename": [RULE]}, {"rename": [RULE | {"regex": True}]}),
        "a replace's regex": ({"replace": [RULE]}, {"replace": [RULE | {"regex": True}]}),
        "a replace's files": ({"replace": [RULE]}, {"replace": [RULE | {"files": ["*.c"]}]}),
        "where old ends and new starts": (renaming(("ab", "c")), renaming(("a", "bc"))),
    },
)
def test_what_changes_the_fingerprint(one, other):
    assert fingerprint(mirror_with(**one)) != fingerprint(mirror_with(**other))


@table(
    "keys",
    {
        "no rules": {},
        "paths": NESTED,
        "forbid": {"forbid": ["secret"]},
        "messages and authors": {"message": {"prefix": "[lib] "}, "author": "Ada <ada@example.com>"},
    },
)
def test_what_leaves_the_fingerprint(keys):
    assert fingerprint(mirror_with(**keys)) == NO_RULES == hashlib.sha256(b"[[], [], []]").hexdigest()[:8]
