"""GraphQL mutations, each named as in the schema but in snake case."""

from tests.support.fake_github.protocol import ApiError


class Mutations:
    def __init__(self, views):
        self._views, self._hub, self._grant = views, views.hub, views.grant

    def add_comment(self, subject_id, body):
        thread = self._hub.objects[int(subject_id)]
        self._may_comment(thread, body)
        return {"commentEdge": {"node": self._views.comment(thread.comment(self._grant.login, body))}}

    def update_issue_comment(self, id, body):
        comment = self._hub.objects[int(id)]
        self._may_comment(comment.thread, body)
        comment.body = body
        return {"issueComment": self._views.comment(comment)}

    def create_pull_request(self, repository_id, head_ref_name, base_ref_name, title, body="", draft=False):
        repo, author = self._hub.objects[int(repository_id)], self._grant.login
        self._grant.require(repo, "pull_requests", "write")
        if author == "github-actions[bot]" and not repo.actions_may_open_pulls:
            raise ApiError(403, "GitHub Actions is not permitted to create or approve pull requests")
        _check_lengths(title, body)
        pull = repo.open_pull(None, title, body, author=author, head=head_ref_name, base=base_ref_name, draft=draft)
        return self._changed(pull)

    def update_pull_request(self, pull_request_id, title=None, body=None):
        pull = self._pull(pull_request_id)
        _check_lengths(title or "", body or "")
        pull.edit(title, body)
        return self._changed(pull)

    def close_pull_request(self, pull_request_id):
        pull = self._pull(pull_request_id)
        if pull.state == "merged":
            raise ApiError(422, "Could not close the pull request.")
        pull.close()
        return self._changed(pull)

    def merge_pull_request(self, pull_request_id, merge_method="MERGE", expected_head_oid=None):
        pull = self._pull(pull_request_id, "contents")
        pull.require_mergeable(merge_method.lower())
        if expected_head_oid not in (None, pull.head):
            raise ApiError(409, "Head branch was modified. Review and try the merge again.")
        if rule := pull.unmet_rule():
            raise ApiError(405, rule)
        pull.merge(merge_method.lower())
        return self._changed(pull)

    def convert_pull_request_to_draft(self, pull_request_id):
        pull = self._pull(pull_request_id, "contents")
        pull.draft, pull.auto_merge = True, None
        return self._changed(pull)

    def mark_pull_request_ready_for_review(self, pull_request_id):
        pull = self._pull(pull_request_id, "contents")
        pull.draft = False
        return self._changed(pull)

    def enable_pull_request_auto_merge(self, pull_request_id, merge_method="MERGE"):
        pull = self._pull(pull_request_id, "contents")
        if not pull.repo.auto_merge_allowed:
            raise ApiError(422, "Pull request Auto merge is not allowed for this repository")
        pull.require_mergeable(merge_method.lower())
        if not pull.unmet_rule():
            raise ApiError(422, "Pull request Pull request is in clean status")
        pull.auto_merge = merge_method.lower()
        return self._changed(pull)

    def disable_pull_request_auto_merge(self, pull_request_id):
        pull = self._pull(pull_request_id, "contents")
        pull.auto_merge = None
        return self._changed(pull)

    def _pull(self, node_id, *permissions):
        pull = self._hub.objects[int(node_id)]
        for permission in ("pull_requests", *permissions):
            self._grant.require(pull.repo, permission, "write")
        return pull

    def _may_comment(self, thread, body):
        by_pull_permission = thread.kind == "pull" and self._grant.permissions.get("issues") != "write"
        self._grant.require(thread.repo, "pull_requests" if by_pull_permission else "issues", "write")
        _check_lengths("", body)

    def _changed(self, pull):
        pull.touch()
        return {"pullRequest": self._views.pull(pull)}


def _check_lengths(title, body):
    if len(title) > 256:
        raise ApiError(422, "Title is too long (maximum is 256 characters)")
    if len(body) > 65_536:
        raise ApiError(422, "Body is too long (maximum is 65536 characters)")
