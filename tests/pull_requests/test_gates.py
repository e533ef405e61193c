"""The approvals, labels and checks that an open pull request needs before it is mirrored."""

from tests.support.hosted import advice, mirror_open_pulls, mirror_open_pulls_with_auto_merge
from tests.support.repos import lines


def test_a_strangers_pull_request_is_mirrored_only_at_an_approved_head(hosted):
    mirror_open_pulls_with_auto_merge(hosted)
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
    mirror_open_pulls_with_auto_merge(hosted, approvals=1)
    source = hosted.upstream.open_pull({"b": "good"}, author="ada")
    source.review("maintainer")
    source.push({"b": "unreviewed"})
    assert "0 of 1 approvals" in hosted.sync().out
    assert hosted.monorepo.pulls == []


def test_labels_approvals_checks_and_dependencies_are_gates(hosted):
    mirror_open_pulls_with_auto_merge(hosted, labels=["ready"], approvals=1, checks=True)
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


def test_the_resolve_command_in_a_draft_refuses_an_unapproved_new_head(hosted):
    mirror_open_pulls(hosted)
    hosted.monorepo.commit({"lib/a": lines(l1="ours")})
    source = hosted.upstream.open_pull({"a": lines(l1="theirs")}, author="stranger", fork=True)
    source.review("maintainer")
    hosted.sync()
    (draft,) = hosted.monorepo.pulls
    source.push({"unreviewed.sh": "never approved"})
    hosted.sync()
    assert "may not cross" in hosted.paste(advice(draft), code=1).err


def test_a_pull_request_whose_second_check_starts_mid_run_is_mirrored_once_it_passes(hosted, monkeypatch):
    mirror_open_pulls(hosted, checks=True)
    source = hosted.upstream.open_pull({"b": "b"})
    source.check()
    handle = hosted.hub.handle

    def a_second_check_starts(request):
        if b"query Statuses" in (request.body if isinstance(request.body, bytes) else (request.body or "").encode()):
            source.check("slow", "PENDING")
        return handle(request)

    with monkeypatch.context() as patch:
        patch.setattr(hosted.hub, "handle", a_second_check_starts)
        assert "checks have not passed" in hosted.sync().out
    source.check("slow")
    hosted.sync()
    assert len(hosted.monorepo.pulls) == 1
