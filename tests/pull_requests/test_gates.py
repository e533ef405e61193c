"""The approvals, labels and checks that an open pull request needs before it is mirrored."""

from tests.support.hosted import start


def test_a_strangers_code_crosses_only_with_an_approval_of_that_very_head(hosted):
    start(hosted)
    source = hosted.upstream.open_pull({"b": "good"}, author="stranger", fork=True)
    source.review("another-stranger")
    assert "0 of 1 approvals" in hosted.sync().out
    assert hosted.monorepo.pulls == []
    source.review("maintainer")
    hosted.sync()
    source.push({"b": "unreviewed"})
    hosted.assert_idle()
    assert hosted.on_branch(hosted.monorepo.pulls[0])["b"] == "good"


def test_a_required_approval_does_not_cover_a_members_next_commit(hosted):
    start(hosted, approvals=1)
    source = hosted.upstream.open_pull({"b": "good"}, author="ada")
    source.review("maintainer")
    source.push({"b": "unreviewed"})
    assert "0 of 1 approvals" in hosted.sync().out
    assert hosted.monorepo.pulls == []


def test_labels_approvals_checks_and_dependencies_are_gates(hosted):
    start(hosted, labels=["ready"], approvals=1, checks=True)
    feature = hosted.monorepo.open_pull({"feature": "f"})
    source = hosted.upstream.open_pull({"b": "b"}, body=f"Depends on: example/mono#{feature.number}", author="ada")
    steps = {
        "lacks the label": lambda: source.label("Ready"),
        "approvals": lambda: source.review("maintainer"),
        "checks": source.check,
        "depends on": feature.merge,
    }
    for reason, open_gate in steps.items():
        assert reason in hosted.sync().out
        assert hosted.monorepo.pulls == [feature]
        open_gate()
    hosted.sync()
    assert len(hosted.monorepo.pulls) == 2
