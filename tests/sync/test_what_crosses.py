"""Links, names and attributes that mean something else in the monorepo."""

import pytest

from tests.support.repos import Repo, link

CPP = {"cpp": "lib"}


def notes(world, *flags):
    return "\n".join(world.sync("--json", *flags).json["mirrors"][0]["notes"])


HARMFUL = [
    ({"lib/caf\u00e9": "ours"}, {"cpp/cafe\u0301": "x"}),
    ({"lib/Docs/own": "ours"}, {"cpp/docs/x": "x"}),
    ({}, {"cpp/d/up": link(".."), "cpp/chained": link("d/up/../README")}),
    ({}, {"cpp/top": link("..")}),
    ({"lib/BUILD": "ours"}, {"cpp/build/x": "x"}),
    ({"LICENSE": "ours"}, {"cpp/LICENSE.txt": link("../LICENSE")}),
]
CASES = [*(pytest.param(*case, marks=pytest.mark.slow) for case in HARMFUL[:4]), *HARMFUL[4:]]


@pytest.mark.parametrize(("own", "theirs"), CASES)
def test_a_link_or_name_that_meets_the_monorepos_own_stops_at_its_commit(either, own, theirs):
    either.configure(paths=CPP)
    first = either.up.commit({"cpp/a": "a", "LICENSE": "theirs"})
    either.mono.commit(own)
    culprit = either.up.commit(theirs)
    either.up.commit({"cpp/a": "b"} | {path: "edited" for path, text in theirs.items() if text == "x"})
    for flags in (["--dry-run"], []):
        assert either.sync("--json", *flags, code=1).json["mirrors"][0]["stop"]["upstream_commit"] == culprit
    assert either.mono.origins() == [first]
    either.up.commit(dict.fromkeys(theirs))
    assert notes(either) == ""
    assert len(either.mono.origins()) == 4
    either.check(exact=False)


@pytest.mark.slow_except_last
@pytest.mark.parametrize("choice", ["delete", "rewrite", "keep"])
@pytest.mark.parametrize(("own", "theirs"), HARMFUL[4:])
def test_a_persons_resolution_stands(world, own, theirs, choice):
    world.configure(paths=CPP)
    world.up.commit({"cpp/a": "a"})
    world.mono.commit(own)
    world.up.commit(theirs)
    world.up.commit({"cpp/a": "b"})
    world.paste(world.sync(code=1).suggestions[0])
    folder, (name,) = Repo(world.folder / ".mirror-resolve/lib", create=False), (path[4:] for path in theirs)
    if choice == "delete":
        (folder.path / "lib" / name).unlink()
    elif choice == "rewrite":
        (folder.path / "lib" / name).write_text("../README")
    folder.git("add", "--all")
    world.mirror("resolve", "--continue")
    world.sync()
    landed, original = world.lib().get(name), theirs[f"cpp/{name}"]
    assert (world.lib()["a"], landed is None, landed == original) == ("b", choice == "delete", choice == "keep")
    world.up.commit({"cpp/c": "c"})
    assert notes(world) == ""
    world.check(exact=False)


def test_what_has_landed_does_not_stop_a_later_run(world):
    world.configure(paths=CPP)
    world.up.commit({"cpp/LICENSE.txt": link("../LICENSE"), "cpp/build/x": "x"})
    assert "lead to nothing that is mirrored: lib/LICENSE.txt" in notes(world)
    world.mono.commit({"LICENSE": "ours", "lib/BUILD": "ours"})
    world.up.commit({"cpp/LICENSE.txt": None, "cpp/COPYING": link("../LICENSE"), "cpp/build/y": "y"})
    assert notes(world) == ""


def test_links_within_what_is_mirrored_and_a_change_of_case_are_fine(world):
    world.configure(paths={"cpp": "lib", "LICENSE": "legal/lib"})
    world.up.commit({"LICENSE": "l", "cpp/L": link("../LICENSE"), "cpp/d/up": link(".."), "cpp/readme": "r"})
    assert notes(world) == ""
    world.up.commit({"cpp/readme": None, "cpp/README": "r", "cpp/later": link("nothing")})
    assert notes(world) == ""


def test_upstreams_own_twins_and_names_unfit_for_windows_land_with_a_note(world):
    unfit = ["Nul/x", "aux.c", "dot.", "id:one.json", "space /x"]
    world.up.commit(dict.fromkeys([*unfit, "auxiliary.c", "com10", "mark.h"], "x"))
    assert notes(world) == "Windows cannot check out: " + ", ".join(f"lib/{name}" for name in unfit)
    world.up.commit({"MARK.h": "x"})
    assert notes(world).endswith("cannot tell apart: lib/mark.h and lib/MARK.h")
    world.check()


@pytest.mark.slow_except_last
@pytest.mark.parametrize(
    ("attributes", "keys", "own"),
    [
        ({"cpp/.gitattributes": "*.bat eol=crlf"}, {"exclude": [".gitattributes"]}, {}),
        ({"cpp/.gitattributes": "/w/a.bat eol=crlf"}, {"rename": [{"old": "w/", "new": "win/"}]}, {}),
        ({"cpp/.gitattributes": "*.bat eol=crlf"}, {}, {"lib/w/.gitattributes": "* eol=lf"}),
        ({".gitattributes": "[attr]dos eol=crlf\n*.bat dos"}, {"paths": {".": "lib"}}, {}),
        ({".gitattributes": "*.bat eol=crlf"}, {}, {}),
    ],
)
def test_attributes_that_stay_behind_or_lose_their_meaning_are_told_once(either, attributes, keys, own):
    either.configure(**{"paths": CPP} | keys)
    either.mono.commit(own)
    either.up.commit({"cpp/w/a.bat": "a", "cpp/b.c": "b"} | attributes)
    told = notes(either, "--dry-run")
    assert notes(either) == told
    assert ("`eol=crlf` upstream" in told, "/a.bat" in told, "b.c" in told) == (True, True, False)
    either.up.commit({"cpp/w/a.bat": "edited", "cpp/c.c": "c"})
    assert notes(either) == ""


def test_attributes_that_hold_are_not_told_and_a_later_one_that_stays_behind_is(world):
    world.configure(paths=CPP)
    world.mono.commit({".gitattributes": "* text=auto"})
    world.up.commit({"cpp/a.bat": "a", "cpp/b.png": "b", "cpp/.gitattributes": "*.png binary"})
    assert notes(world) == ""
    world.up.commit({".gitattributes": "*.bat eol=crlf"})
    assert notes(world) == ".gitattributes give `eol=crlf` upstream, and `!eol` here, to: lib/a.bat"


def test_the_pull_request_tells_of_its_whole_branch_but_no_forbidden_text(hosted):
    hosted.configure(paths=CPP, forbid=["hush"], destination={"deliver": "pull-request"})
    hosted.upstream.commit({"cpp/aux.c": "a", "cpp/a.bat": "a", ".gitattributes": "*.bat eol=crlf\n*.c owner=hush"})
    hosted.sync()
    hosted.upstream.commit({"cpp/b": "b"})
    hosted.sync()
    (pull,) = hosted.monorepo.pulls
    assert "Windows cannot check out: lib/aux.c" in pull.body
    assert ("eol=crlf" in pull.body, "lib/a.bat" in pull.body, "hush" in pull.body) == (True, True, False)


def test_a_skips_reason_is_checked_against_forbid(world):
    world.configure(forbid=["Project X"])
    commit, tip = world.up.commit({"a": "a"}), world.mono.rev()
    assert "Project" not in world.mirror("skip", commit, "--reason", "breaks Project X", code=2).err
    assert world.mono.rev() == tip
