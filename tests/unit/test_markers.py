"""The lines of docs/provenance.md, how markers move a position, and which marker each operation has."""

import zlib
from itertools import permutations

import pytest
from msgspec.structs import replace

from bot.engine import Adopt, ChangeRules, Move, Pick, Recall, Record, Rewind, Shape, Skip
from bot.errors import NeedsPersonError
from bot.git import Change, Commit, Entry
from bot.provenance.position import Chain, CherryPicked, Kind, Marker, Position
from bot.provenance.trailers import checksum_of, read_checkpoints, read_markers, source_line, state_line
from tests.support.engine import table

A, B, C, D, M = (digit * 40 for digit in "abcde")
RULES, NEW_RULES = "0123abcd", "4567cdef"
AT_A = Position(RULES, {b"": b"lib"}, A)


def marker(kind, rev, **fields):
    return Marker(Kind(kind), rev, RULES, **fields)


def at(base, *picked, **fields):
    ahead = tuple(each if isinstance(each, CherryPicked) else CherryPicked(each) for each in picked)
    return replace(AT_A, at=base, cherry_picked=ahead, **fields)


def line(text):
    return f"Mirror-Source: lib example/lib {text} rules={RULES}\n".encode()


@table(
    ("written", "text"),
    {
        "the first sync": (marker("sync", A, after="root"), f"sync rev={A} after=root"),
        "the last part of a merge": (
            marker("sync", C, after=B, to=M, merge=M, pull=8, reached=(D,)),
            f"sync rev={C} after={B} to={M} merge={M} pull=8 reached={D}",
        ),
        "a resolved squash": (
            marker("sync", C, after=A, base=A, note="resolved"),
            f"sync rev={C} after={A} base={A} note=resolved",
        ),
        "a replay that is due": (marker("replay", C, is_due=True), f"replay rev={C} due=1"),
        "a reason cannot mention or refer": (
            marker("skip", B, reason="@ada: #1\nü a/b_c.d-e~"),
            f"skip rev={B} reason=%40ada%3A%20%231%0A%C3%BC%20a/b_c.d-e~",
        ),
        "a field is repeated for each commit": (
            marker("rewind", A, after=B, dropped=(C, D)),
            f"rewind rev={A} after={B} dropped={C} dropped={D}",
        ),
        "a root is the empty item": (
            marker("rules", A, after=A, paths={b"": b"lib", b"a:b": b""}),
            f"rules rev={A} after={A} path=:lib path=a%3Ab:",
        ),
        "a move to the root is not an unclear one": (
            marker("rules", A, after=A, paths={b"": b"lib"}, moves={b"lib/x": b"", b"lib/y": None}),
            f"rules rev={A} after={A} path=:lib move=lib/x: move=lib/y",
        ),
    },
)
def test_the_text_of_a_marker(written, text):
    assert source_line("lib", "example/lib", written) == line(text)
    assert read_markers(line(text), "lib") == [written]


@table(
    ("on", "position", "text"),
    {
        "before any commit": (None, at(None), "on=root at=root path=:lib"),
        "a move": (M, at(A, moves={b"lib/x": b"app"}), f"on={M} at={A} path=:lib move=lib/x:app"),
        "a commit that is due": (
            M,
            at(A, CherryPicked(C, is_due=True)),
            f"on={M} at={A} path=:lib ahead={C}:: due={C}",
        ),
        "a pull request": (M, at(A, CherryPicked(C, B, 8)), f"on={M} at={A} path=:lib ahead={C}:{B}:8"),
        "a skip": (M, at(A, skipped={B: "no: never"}), f"on={M} at={A} path=:lib skip={B}:no%3A%20never"),
    },
)
def test_the_text_of_a_checkpoint(on, position, text):
    whole = f"Mirror-State: lib {text} rules={RULES}\n".encode()
    assert state_line("lib", on, position) == whole
    assert list(read_checkpoints(whole, "lib")) == [(on, position)]
    assert list(read_checkpoints(whole, "other")) == []


LINE = line(f"sync rev={B} after={A}")


@table(
    ("message", "is_read"),
    {
        "indented by a squash": (b"Squash\n\n    * " + LINE, True),
        "with CRLF": (LINE.replace(b"\n", b"\r\n"), True),
        "twice": (LINE + LINE, True),
        "with an unknown key": (LINE.replace(b" rules", b" colour=red rules"), True),
        "with format 1": (LINE.replace(b" rev", b" format=1 rev"), True),
        "cut short": (LINE[:-2], False),
        "with a short id": (LINE.replace(B.encode(), B[:12].encode()), False),
        "of upstream": (b"Upstream-" + LINE, False),
        "of another mirror": (LINE.replace(b": lib", b": lib2"), False),
        "of another mirror's later release": (LINE.replace(b": lib", b": lib2").replace(b"sync", b"graft"), False),
    },
)
def test_which_lines_are_markers(message, is_read):
    assert read_markers(message, "lib") == ([marker("sync", B, after=A)] if is_read else [])


def test_an_unknown_kind_asks_for_a_newer_release():
    with pytest.raises(NeedsPersonError, match="newer release"):
        read_markers(line(f"graft rev={B}"), "lib")


def test_the_sum_is_the_crc_of_each_path_in_byte_order():
    entry = Entry(b"100755", A.encode())
    changes = {b"a": Change(b"a", entry, None), b"B": Change(b"B", None, entry)}
    assert checksum_of(changes) == f"{zlib.crc32(f'B 100755 {A} a  '.encode()):08x}"


A_TO_B, B_TO_C = marker("sync", B, after=A), marker("sync", C, after=B)
FIRST_PART, LAST_PART = marker("sync", B, after=A, merge=M), marker("sync", C, after=B, merge=M, to=M)
NEW_PATHS = marker("rules", A, after=A, paths={b"": b"app"})


@table(
    ("before", "markers", "after"),
    {
        "the first sync": (at(None), [marker("sync", A, after="root")], AT_A),
        "syncs are chained by after": (AT_A, [A_TO_B, B_TO_C], at(C)),
        "a gap stays pending": (AT_A, [B_TO_C], at(A, C)),
        "a sync past a gap counts as replayed": (AT_A, [A_TO_B, marker("sync", D, after=C)], at(B, D)),
        "a lone squash is a range": (AT_A, [marker("sync", D, after=B, base=B)], at(A, CherryPicked(D, B))),
        "to is the position": (AT_A, [marker("sync", B, after=A, to=C)], at(C)),
        "a sync reaches a replay": (at(A, B, D), [A_TO_B], at(B, D)),
        "a sync reaches a pull request": (at(A, C, D), [replace(A_TO_B, reached=(C,))], at(B, D)),
        "a skip outlasts a sync": (at(A, skipped={B: "no"}), [B_TO_C, A_TO_B], at(C, skipped={B: "no"})),
        "a replay ends a skip": (at(A, skipped={B: "no"}), [marker("replay", B)], at(A, B)),
        "a replay counts once": (at(A, C), [marker("replay", C)], at(A, C)),
        "a pull request replaces its earlier head": (
            at(A, CherryPicked(B, A, 8), CherryPicked(D, A, 9)),
            [marker("replay", C, base=A, pull=8)],
            at(A, CherryPicked(D, A, 9), CherryPicked(C, A, 8)),
        ),
        "half a merge counts as replayed": (AT_A, [FIRST_PART], at(A, B)),
        "the last part completes a merge": (AT_A, [FIRST_PART, LAST_PART], at(M)),
        "the last part alone does not": (AT_A, [LAST_PART], at(A, C)),
        "rules come before the sync after them": (AT_A, [A_TO_B, NEW_PATHS], at(B, paths={b"": b"app"})),
        "rules for another position do not hold": (at(B), [NEW_PATHS], at(B)),
        "an adopt for another position does not hold": (AT_A, [marker("adopt", C, after=B)], AT_A),
        "a rewind for another position does not hold": (AT_A, [marker("rewind", C, after=B)], AT_A),
    },
)
def test_markers_move_the_position_in_whatever_order_they_stand(before, markers, after):
    for order in permutations(markers):
        assert Chain(before).follow(order).position == after


def test_the_parts_of_a_merge_are_chained_across_commits():
    assert Chain(AT_A).follow([FIRST_PART]).follow([LAST_PART]) == Chain(at(M))


def pick(start=A, end=B, **fields):
    return Pick(Commit(B), [], start, end, **fields)


PULL = CherryPicked(D, A, 8)
TARGET = Position(NEW_RULES, {b"": b"app"}, A, {b"app/x": b"x"})
TO_TARGET = Marker(Kind.RULES, A, NEW_RULES, after=A, paths=TARGET.paths, moves=TARGET.moves)


@table(
    ("operation", "before", "expected", "after"),
    {
        "a pick": (pick(pull=7), AT_A, marker("sync", B, after=A, pull=7), at(B)),
        "a snapshot": (pick(None, shape=Shape.SNAPSHOT), at(None), marker("sync", B, after="root", base="root"), at(B)),
        "a squash": (pick(end=C, shape=Shape.SQUASH), AT_A, marker("sync", B, after=A, to=C, base=A), at(C)),
        "a pick after idle commits": (pick(C), AT_A, A_TO_B, at(B)),
        "a pick that reaches a pull request": (pick(reached=[D]), at(A, PULL), replace(A_TO_B, reached=(D,)), at(B)),
        "a replay": (
            pick(out_of_order=CherryPicked(B, is_due=True)),
            at(A, skipped={B: "no"}),
            marker("replay", B, is_due=True),
            at(A, CherryPicked(B, is_due=True)),
        ),
        "an open pull request": (
            pick(end=D, out_of_order=PULL, is_unmerged=True),
            AT_A,
            marker("replay", D, base=A, pull=8, note="unmerged"),
            at(A, PULL),
        ),
        "a skip": (Skip(B, "no"), AT_A, marker("skip", B, reason="no"), at(A, skipped={B: "no"})),
        "an adopt": (
            Adopt(B, (C, D)),
            at(A, C, skipped={D: "no", M: "no"}),
            marker("adopt", B, after=A, dropped=(C, D)),
            at(B, skipped={M: "no"}),
        ),
        "a record": (Record(B), at(None), marker("found", B, after="root"), at(B)),
        "a change of rules": (
            ChangeRules(TARGET, (B,)),
            at(A, skipped={B: "no"}),
            replace(TO_TARGET, dropped=(B,)),
            TARGET,
        ),
        "a move": (Move(TARGET, old=b"lib", new=b"app"), at(A, moves={b"lib/y": b"y"}), TO_TARGET, TARGET),
        "a rewind": (
            Rewind(B, A, dropped=(C,), reached=(D,)),
            at(A, C, D, M),
            marker("rewind", B, after=A, reached=(D,), dropped=(C,)),
            at(B, M),
        ),
        "a rewind of everything": (Rewind(None, A), AT_A, marker("rewind", "root", after=A), at(None)),
    },
)
def test_an_operation_and_its_stored_marker_lead_to_the_same_position(operation, before, expected, after):
    assert operation.marker(before) == expected
    assert operation.after(before) == after
    assert Chain(before).follow(read_markers(source_line("lib", None, expected), "lib")).position == after


def test_a_recall_counts_pull_requests_as_cherry_picked():
    assert Recall([PULL]).after(at(A, C)) == at(A, C, PULL)
