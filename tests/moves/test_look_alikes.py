"""A move is followed on evidence. Where only a look-alike suggests one, a person is asked once."""

import pytest

from tests.support.repos import lines

HEADER = "".join(f"# Copyright Example, all rights reserved, clause {number}\n" for number in range(12))
PLAIN_HEADER = lines(12, "the same preamble in each file, part")
TEST, RATES = "def test_x():\n    assert True\n", "RATE = 3\n"


def started(world, files):
    world.up.commit({"top": "top", **files})
    world.sync()


def asked(world):
    """The commands for yes and for no."""
    before = world.mono.files()
    stop = world.sync(code=1)
    assert "Was that a move?" in stop.err
    assert world.mono.files() == before
    return stop.suggestions


@pytest.mark.slow_except_last
@pytest.mark.parametrize("edited", [True, False])
def test_a_deletion_right_after_a_move_follows_the_file(world, edited):
    started(world, {"a": lines()})
    world.mono.move("lib/a", "app/a", {"app/a": lines(l1="ours")} if edited else {})
    world.up.commit({"a": None})
    if edited:
        assert "app/a (upstream: a): upstream no longer has it" in world.sync(code=1).err
    else:
        world.sync()
        assert world.lib("app") == {}
        world.check()


@pytest.mark.parametrize("count", [3, pytest.param(8000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "text", [pytest.param(lines(name="{0}"), marks=pytest.mark.slow), "{0}\n"], ids=["long", "short"]
)
def test_a_folder_of_any_size_is_followed_though_each_file_gains_a_header(world, count, text):
    files = {f"d/{number % 7}/t{number}": text.format(number) for number in range(count)}
    started(world, files)
    world.mono.commit({"lib/d": None} | {f"new/{path[2:]}": f"// A header\n{x}" for path, x in files.items()})
    world.up.commit({"d/added": "added"})
    world.sync()
    assert (world.lib("new")["added"], world.lib()) == ("added", {"top": "top"})


LOOK_ALIKES = {
    "an edit, with a header in common": (
        {"old/test_x.py": HEADER + TEST},
        {"app/billing/rates.py": HEADER + RATES},
        {"old/test_x.py": "# New\n" + HEADER + TEST},
    ),
    "the same name": (
        {"old/util.py": HEADER + TEST},
        {"app/billing/util.py": HEADER + RATES},
        {"old/util.py": None},
    ),
    "a new file beside it": (
        {"old/util.py": HEADER + TEST},
        {"app/billing/util.py": HEADER + RATES},
        {"old/new.py": "new"},
    ),
    "another name, outside the mirror": ({"old/a": lines()}, {"app/billing/b": lines(l9="x")}, {"old/a": None}),
    "a header that is no comment": (
        {"old/__init__.py": PLAIN_HEADER, "old/test_x.py": lines(name="test")},
        {"app/billing/__init__.py": PLAIN_HEADER, "app/billing/rates.py": lines(name="rate")},
        {"old/__init__.py": None},
    ),
    "the same names, with other content": (
        {"old/__init__.py": HEADER, "old/util.py": HEADER + TEST},
        {"app/billing/__init__.py": HEADER, "app/billing/util.py": HEADER + RATES},
        {"old/__init__.py": None},
    ),
    "a bare header in two folders": (
        {"old/__init__.py": HEADER, "old/test_x.py": lines(name="test")},
        {"app/billing/__init__.py": HEADER, "app/billing/rates.py": lines(name="rate")},
        {"old/__init__.py": None},
    ),
}


@pytest.mark.slow_except_last
@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_a_look_alike_is_left_alone_once_a_person_says_no(world, case):
    theirs, ours, change = LOOK_ALIKES[case]
    started(world, theirs)
    world.mono.commit({"lib/old": None} | ours)
    world.up.commit({"top": "needs no answer"})
    world.sync()
    world.up.commit(change)
    world.paste(asked(world)[1])
    world.sync()
    assert {path: x for path, x in world.mono.files().items() if path.startswith("app")} == ours
    assert world.lib() == {"top": "needs no answer"} | {path: x for path, x in change.items() if path not in theirs}
    assert world.status()["possible_moves"] == {}
    world.check(exact=False)


def test_a_look_alike_is_followed_once_a_person_says_yes(either):
    started(either, {"old/a": lines()})
    either.mono.commit({"lib/old": None, "app/b": lines(l9="ours")})
    either.mono.move("app/b", "elsewhere/c")
    assert either.status()["possible_moves"] == {"lib/old/a": "elsewhere/c"}
    either.up.commit({"old/a": lines(l1="theirs")})
    yes, _ = asked(either)
    assert yes == "mirror confirm lib/old/a --moved-to elsewhere/c"
    either.paste(yes)
    either.sync()
    assert either.lib("elsewhere") == {"c": lines(l1="theirs", l9="ours")}
    either.check(exact=False)


def test_a_deletion_that_is_next_in_line_does_not_answer_the_question(world):
    started(world, {"a": lines()})
    world.mono.commit({"lib/a": None, "app/z": lines(l9="ours")})
    world.up.commit({"a": None})
    world.paste(asked(world)[0])
    assert "app/z (upstream: a): upstream no longer has it" in world.sync(code=1).err


def test_a_rename_made_in_resolve_is_followed(world):
    started(world, {"b": lines()})
    world.mono.commit({"lib/b": lines(l1="ours")})
    world.up.commit({"b": lines(l1="theirs")})
    finish, folder = world.mirror("resolve").suggestions[0], world.folder / ".mirror-resolve/lib/lib"
    (folder / "b").unlink()
    (folder / "b2").write_text(lines(l1="both"))
    world.paste(finish)
    world.up.commit({"b": lines(l1="theirs", l20="later")})
    world.sync()
    assert world.lib()["b2"] == lines(l1="both", l20="later")
    world.check(exact=False)


def test_a_followed_move_can_be_taken_back(world):
    started(world, {"a": "short"})
    world.mono.move("lib/a", "app/a")
    world.mirror("confirm", "lib/a", "--deleted")
    world.up.commit({"a": None})
    world.sync()
    assert (world.lib("app"), world.status()["moves"]) == ({"a": "short"}, {})


def test_a_look_alike_that_is_deleted_in_turn_raises_no_question(world):
    started(world, {"old/a": lines()})
    world.mono.commit({"lib/old": None, "app/b": lines(l9="ours")})
    world.mono.commit({"app/b": None})
    world.up.commit({"old/a": None})
    world.sync()
    world.check()


def test_an_edited_file_that_keeps_its_name_in_another_spelling_is_followed(world):
    started(world, {"tools/cuda-wrappers.cpp": lines(), "tools/main.cpp": lines(name="main")})
    world.mono.commit({"lib/tools": None, "engine/CudaWrappers.cpp": lines(l1="ours"), "engine/Own.cpp": "own"})
    world.up.commit({"tools/cuda-wrappers.cpp": lines(l20="theirs")})
    world.sync()
    assert world.lib("engine")["CudaWrappers.cpp"] == lines(l1="ours", l20="theirs")


def test_a_deleted_file_does_not_follow_its_folder_onto_a_file_of_the_monorepos(world):
    started(world, {"d/a": lines(), "d/init": "same"})
    world.mono.commit({"app/init": "same"})
    world.mono.commit({"lib/d": None, "app/a": lines()})
    world.up.commit({"d/init": None, "top": "2"})
    world.sync()
    assert world.lib("app") == {"a": lines(), "init": "same"}


def test_edits_to_near_identical_files_stay_in_their_modules(world):
    def files(package, edited, prefix=""):
        last = {"l20": "edited in {}"} if edited else {}
        return {f"{prefix}{x}/src/{package}/RulesTest.java": lines(l1=package, **last).format(x) for x in "abcd"}

    started(world, files("old", False))
    world.mono.commit(files("old", True, "lib/"))
    world.up.commit(dict.fromkeys(files("old", False)) | files("new", False))
    world.sync()
    assert world.lib() == {"top": "top"} | files("new", True)


def test_the_log_pairs_identical_files_by_folder(world):
    def files(folders):
        return {f"{to}/{name}": x for at, to in folders.items() for name, x in (("__init__.py", HEADER), ("t", at * 9))}

    moves = {"a": "z", "b": "y", "c": "x"}
    started(world, files({at: at for at in moves}))
    world.up.commit(dict.fromkeys(moves) | files(moves))
    world.sync()
    log = world.mirror("audit", "--event", "renamed", "--format", "csv").out
    assert all(f"lib/{to}/__init__.py,lib/{at}/__init__.py" in log for at, to in moves.items())


def test_one_command_makes_a_deletion_stick(either):
    started(either, {"t": lines()})
    either.mono.commit({"lib/t": None})
    either.up.commit({"t": lines(l1="one"), "top": "2"})
    stop = either.sync(code=1)
    assert stop.suggestions[1] == "mirror confirm lib/t --deleted"
    either.paste(stop.suggestions[1])
    either.up.commit({"t": lines(l1="two")})
    either.up.move("t", "u", {"u": lines(l1="three")})
    either.up.commit({"u": lines(l1="four")})
    either.sync()
    assert (either.lib(), either.status()["deleted"]) == ({"top": "2"}, ["lib/u"])
    either.check(exact=False)


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["lib/top", "--deleted"], "still has lib/top"),
        (["lib/none", "--deleted"], "No file of `lib` belongs at lib/none"),
        (["lib/t", "--moved-to", "nowhere"], "nothing at nowhere"),
        (["lib/t", "--moved-to", "lib/top"], "another mirrored file"),
        (["lib/t", "--moved-to", ".github/t"], "steers the monorepo"),
        (["lib/t"], "either --moved-to or --deleted"),
    ],
)
def test_confirm_refuses_what_the_files_contradict(world, words, error):
    started(world, {"t": "t"})
    world.mono.commit({"lib/t": None, ".github/t": "other"})
    assert error in world.mirror("confirm", *words, code=2).err


def test_new_rules_ask_before_they_bring_a_file_to_a_folder_that_may_have_moved(world):
    world.configure(exclude=["*.txt"])
    world.mono.commit({"mirror.toml": world.file.read_text()})
    started(world, {"old/__init__.py": HEADER, "old/t.py": TEST, "old/data.txt": "data"})
    world.mono.commit({"lib/old": None, "app/billing/__init__.py": HEADER, "app/billing/rates.py": RATES})
    world.configure()
    world.paste(asked(world)[0])
    world.sync()
    assert (world.lib(), world.lib("app/billing")["data.txt"]) == ({"top": "top"}, "data")
