"""Judging a commit that cannot be recomputed by what is left of it at the monorepo's tip."""

from collections.abc import Iterator

from msgspec.structs import replace

from bot.audit.verify.findings import Proof, Unproven
from bot.engine import Listing, expected_listing, view_at
from bot.git import GITMODULES


def check_leftovers(proof: Proof) -> None:
    """Reports each change of such a commit that the monorepo still has, and upstream has not."""
    if not proof.unproven or (proof.final.at and proof.final.at not in proof.on_branch):
        return
    upstreams = expected_listing(proof.repos, proof.rules, proof.final.without(proof.unpublished))
    for each in proof.unproven:
        left = list(_paths_left(proof, each, upstreams))
        if not each.failure:
            for path in left:
                detail = "this change cannot be recomputed, and upstream does not have it now"
                proof.add("unexplained", each.record.commit, each.origin, path, detail)
        elif not left:
            detail = "no ref of upstream has it, but nothing is left of it that upstream's branch lacks"
            proof.findings[proof.findings.index(each.failure)] = replace(each.failure, kind="dropped", detail=detail)


def _paths_left(proof: Proof, unproven: Unproven, upstreams: Listing) -> Iterator[bytes]:
    repos, tip, contains = proof.repos, proof.repos.tree(proof.repos.monorepo_tip), proof.repos.merger.contains
    then, now = (view_at(repos, proof.rules, each).layout for each in (unproven.record.after, proof.final))
    for change in unproven.changes:
        upstream_path = then.upstream_path_of(change.path)
        path = (upstream_path and now.path_of(upstream_path)) or change.path
        ours, theirs = tip.get(path), upstreams[path].new if path in upstreams else None
        if change.path == GITMODULES:  # The monorepo's file is never upstream's, so they cannot be compared.
            theirs = change.old if unproven.failure else ours
        if ours == theirs:
            continue
        repos.monorepo.prefetch_changes([change])
        # A failure ends only if the change is plainly undone. Elsewhere, later edits answer for themselves.
        if unproven.failure:
            is_left = not contains(ours, change.reverted(), repos.monorepo)
        else:
            is_left = contains(ours, change, repos.monorepo)
        if is_left and not contains(theirs, change, repos.upstream):
            yield change.path
