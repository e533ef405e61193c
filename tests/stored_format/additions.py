"""All that the present code may say beyond the frozen answers, and all that it may leave out."""

from copy import deepcopy

SKIP = "this commit was skipped: not wanted here"
OFF_BRANCH = "it was replayed from a pull request, a tag or another branch of upstream"
NEW_RULES = "the rules changed: upstream's doc goes to docs/the lib; `exclude`, `rename` or `replace` is different"

# The decisions that `verify` lists for review, by story.
REVIEWS = {
    "adopted": [("f9c191f", SKIP), ("0352b8d", "a person declared that the monorepo matches this commit")],
    "changed-rules": [("5ccb3b2", NEW_RULES)],
    "found": [("bf4f7b0", "the mirror starts at this commit, from files that the monorepo already had")],
    "moves-in-checkpoint": [("5a9f225", NEW_RULES), ("41cdfec", SKIP)],
    "out-of-order": [
        ("fce35ac", OFF_BRANCH),
        ("0393f90", "this commit was skipped: 50% naïve: see #1, @ada rules=0"),
        ("14d76eb", SKIP),
        ("61c2c0f", "this commit was skipped: too large: 1 GB"),
        ("011e7a7", OFF_BRANCH),
    ],
    "rewound": [("817bff4", SKIP)],
    "rewrite-ahead": [("78ffc47", SKIP)],
    "skipped-rename": [
        ("ed6cea2", SKIP),
        ("7ce116f", "the rules changed: upstream's source goes to .; upstream's src no longer goes to ."),
    ],
    "squash-merged": [("0e3e519", SKIP)],
}
NEEDLESS_CHECKPOINTS = {"changed-rules": "5ccb3b2", "merged-pulls": "5f896c6", "out-of-order": "new-1 "}
NEW_IN_STATUS = {"possible_moves": {}, "deleted": []}


def without_additions(story, answers):
    """The answers as release 0.1.0 gave them. It fails unless the additions are exactly those above."""
    answers = deepcopy(answers)
    for question, answer in answers.items():
        for mirror in answer["output"]["mirrors"] if question.startswith(("verify", "status")) else ():
            if question.startswith("status"):
                assert {key: mirror.pop(key) for key in NEW_IN_STATUS} == NEW_IN_STATUS
                if stop := mirror["stop"]:  # Its commands now also come as lists of words, each with its purpose.
                    assert all(purpose in stop["message"] for purpose, _ in stop.pop("ways"))
                continue
            reviews = [each for each in mirror["remarks"] if each["kind"] == "review"]
            assert [(each["commit"][:7], each["detail"]) for each in reviews] == REVIEWS.get(story, [])
            mirror["remarks"] = [each for each in mirror["remarks"] if each not in reviews]
            if story == "rewound":
                _without_recomputed_rewind(mirror)
    return answers


def _without_recomputed_rewind(mirror):
    """The rewind now counts as recomputed, and the local edit that it kept is put down to the commit that made it."""
    mirror["checked"] -= 1
    (edit,) = (each for each in mirror["failures"] + mirror["remarks"] if each["kind"] == "local-edit")
    assert edit["commit"].startswith("2b95641")
    edit["commit"] = "67a879e084b1e8d714c4bc21f740f5c2a74c0f9a"


def without_needless_checkpoints(story, steps):
    """What release 0.1.0 wrote next, less the checkpoint that it added if it had compared its own commit by content."""
    if not (on := NEEDLESS_CHECKPOINTS.get(story)):
        return steps
    steps = deepcopy(steps)
    for commit in (each for step in steps for each in step["commits"]):
        commit["markers"] = [line for line in commit["markers"] if not line.startswith(f"Mirror-State: lib on={on}")]
    return steps
