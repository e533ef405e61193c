"""What release 0.1.0 left in monorepos and pull requests means the same to the present code.

If one of these fails, so would a user's monorepo after an upgrade. The frozen files are never the thing to change.
"""

import re
import tomllib

import pytest

from tests.stored_format.additions import without_additions, without_needless_checkpoints
from tests.stored_format.frozen import FORMAT_1, answers, go_on, read_json, restored

STORIES = sorted(file.parent.name for file in FORMAT_1.glob("*/story.json"))

ID = "[0-9a-f]{40}"
ITEM = r"[\w.~/%-]+"
KINDS = ("sync", "replay", "skip", "adopt", "found", "rules", "rewind")
# Each is the start of a marker from its kind on, up to the end of a field.
MARKERS = [
    *(f"{kind} rev={ID}" for kind in KINDS),
    *(f"sync .*{key}={ID}" for key in ("after", "to", "merge", "base", "reached")),
    *(f"replay .*{key}={ID}" for key in ("to", "merge", "base")),
    *(f"{kind} .*dropped={ID}" for kind in ("rewind", "adopt", "rules")),
    *(rf"{kind} .*pull=\d+" for kind in ("sync", "replay")),
    *(f".* note={note}" for note in ("resolved", "present", "unmerged")),
    "sync .*after=root base=root",
    f"rewind .*reached={ID}",
    "replay .*due=1",
    ".* sum=[0-9a-f]{8}",
    f"skip .*reason={ITEM}%C3%AF{ITEM}",
    f"rules .*path={ITEM}:{ITEM}",
    f"rules .*move={ITEM}:{ITEM}",
    f"rules .*move={ITEM}",
]
CHECKPOINT_FIELDS = [
    *(f"{key}={value}" for key in ("on", "at") for value in (ID, "root")),
    *(f"path={value}" for value in (f"{ITEM}:{ITEM}", f":{ITEM}", f"{ITEM}:")),
    *(f"move={value}" for value in (f"{ITEM}:{ITEM}", ITEM)),
    *(f"ahead={ID}:{base}:{pull}" for base in (ID, "") for pull in (r"\d+", "")),
    f"due={ID}",
    f"skip={ID}:{ITEM}",
]
FLAGS = [f"replaceable={ID}", "drafted", "unasked", "ended", "conflict=[0-9a-f]{12}"]


@pytest.mark.parametrize("story", STORIES)
def test_a_frozen_monorepo_is_read_and_continued_as_it_was(story, tmp_path):
    folder = FORMAT_1 / story
    said = read_json(folder / "answers.json")
    with restored(folder, tmp_path / "story") as world:
        assert without_additions(story, answers(world, list(said))) == said
        went_on = without_needless_checkpoints(story, read_json(folder / "went-on.json"))
        assert go_on(world, read_json(folder / "story.json")["then"]) == went_on


def texts(name):
    return [file.read_text(encoding="utf-8") for file in sorted(FORMAT_1.glob(f"*/{name}"))]


def missing(patterns, lines, before=""):
    return [each for each in patterns if not any(re.match(f"{before}{each} ", line) for line in lines)]


def test_the_stories_hold_all_of_the_format():
    history = "\n".join(texts("monorepo.fast-export"))
    markers = re.findall(r"(?m)^Mirror-Source: \S+ \S+ (.* )rules=[0-9a-f]{8}$", history)
    checkpoints = re.findall(r"(?m)^Mirror-State: \S+( .* )rules=[0-9a-f]{8}$", history)
    comments = re.findall(r"(?m)^<!-- mirror:( .* )-->$", "\n".join(texts("monorepo-pull-*.md")))
    assert missing(MARKERS, markers) == []
    assert missing(CHECKPOINT_FIELDS, checkpoints, ".* ") == []
    assert missing(FLAGS, comments, ".* ") == []

    assert set(re.findall(r"(?m)^Mirror-Source: \S+ (\S+)", history)) == {"-", "example/lib"}
    assert set(re.findall(rf"(?m)^([\w-]+): {ID}\nMirror-Source: ", history)) == {"GitOrigin-RevId", "Lib-Commit"}
    assert len(set(re.findall(r"(?m) rules=([0-9a-f]{8})$", history))) >= 4
    mirrors = [mirror for text in texts("mirror.toml") for mirror in tomllib.loads(text)["mirror"]]
    assert {"trailer", "exclude", "rename", "replace", "since"} <= {key for mirror in mirrors for key in mirror}
    assert "squash" in [mirror.get("history") for mirror in mirrors]
