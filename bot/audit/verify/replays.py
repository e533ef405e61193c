"""Whether a commit from outside upstream's branch is upstream's at all.

That it can be fetched proves nothing: a forge may serve the commits of every fork under upstream's address.
"""

from collections.abc import Collection, Iterator, Mapping

from bot.audit.verify.findings import Proof
from bot.provenance import ROOT, CherryPicked, Marker

NOT_PUBLISHED = "it is on no branch, tag or pull request of upstream, so it may be a fork's"


def commits_named(marker: Marker) -> set[str]:
    return {commit for commit in (marker.rev, marker.to, marker.merge, marker.base) if commit and commit != ROOT}


def unpublished_commits(proof: Proof) -> set[str]:
    """The commits that were brought out of order, and that no branch, tag or pull request of upstream reaches."""
    # Each with the pull request that it is said to be part of. A commit's subject may name one that it is not in.
    pulls: dict[str, int | None] = {}
    for each in proof.final.cherry_picked:
        pulls |= dict.fromkeys({each.commit, each.base or ROOT} - {ROOT}, each.pull if each.base else None)
    for marker in (x for record in proof.history.records for x in record.sorted_markers()[1] if x.is_pick):
        pulls |= dict.fromkeys(commits_named(marker), marker.pull if marker.base or marker.merge else None)
    left = {commit for commit in pulls if commit not in proof.on_branch}
    gone = {commit for commit in left if not proof.repos.objects.has_commit(commit)}
    left -= gone
    stages = _tips_by_cost(proof, pulls, left)
    while left and (tips := next(stages, None)) is not None:
        left -= tips
        if left and (others := sorted(tips - proof.on_branch.keys())):
            proof.repos.upstream.fetch_commits(*others)
            if known := list(filter(proof.repos.objects.has_commit, others)):
                left -= proof.repos.upstream.graph(*known, beyond=proof.repos.upstream_tip).keys()
    return gone | left


def _tips_by_cost(proof: Proof, pulls: Mapping[str, int | None], left: Collection[str]) -> Iterator[set[str]]:
    """Sets of upstream's tips, the cheapest to fetch first. `left` shrinks meanwhile."""
    upstream, pull_ref = proof.repos.upstream.repository, proof.repos.forge.pull_ref
    own = {pull_ref.format(number) for commit in left if (number := pulls[commit])}
    heads = upstream.refs(pull_ref.format("*")) if own else {}
    yield set(filter(None, (heads.get(ref) or upstream.find_ref(ref) for ref in sorted(own))))
    yield set(upstream.refs("refs/heads/*", "refs/tags/*").values())
    heads = heads or upstream.refs(pull_ref.format("*"))
    yield set(heads.values()).intersection(left)
    # Pull requests are amended every day. That is no reason to fetch all the others.
    if not all(pulls[commit] for commit in left):
        yield set(heads.values())


def why_unpublished(proof: Proof, picked: CherryPicked | None) -> str:
    """What is wrong with such a commit, and the way on."""
    if not picked or picked.is_due or not proof.repos.objects.has_commit(picked.commit):
        return "upstream does not have this commit"
    if picked.pull:
        return f"{NOT_PUBLISHED}. If the pull request was amended, bring its new head: `mirror replay '#{picked.pull}'`"
    return f"{NOT_PUBLISHED}. Revert it, or have upstream merge or tag it"
