"""Every GraphQL document that the client sends."""

from collections.abc import Callable

PULL = """
fragment Pull on PullRequest {
  id number url title body state isDraft updatedAt isCrossRepository
  author { login }
  baseRefName baseRefOid headRefName headRefOid
  commits { totalCount }
  mergeCommit { oid }
  autoMergeRequest { mergeMethod }
  labels(first: 100) { nodes { name } }
  latestOpinionatedReviews(first: 100, writersOnly: true) {
    nodes { state authorCanPushToRepository commit { oid } author { login ... on User { name databaseId } } }
  }
}"""

# Apart from PULL, so that provenance needs no permission to read checks.
STATUS = f"""
fragment Status on PullRequest {{
  ...Pull authorAssociation reviewDecision headRepositoryOwner {{ login }} statusCheckRollup {{ state }}
}}{PULL}"""

_STATE = "fragment State on PullRequest { state }"
_ORIGINS = """
fragment Origins on Commit {
  associatedPullRequests(first: 20, orderBy: {field: CREATED_AT, direction: ASC}) {
    nodes { number mergedAt baseRefName mergeCommit { oid } repository { id } }
  }
}"""
_PAGE = "pageInfo { hasNextPage endCursor }"
_NEWEST_FIRST = "orderBy: {field: UPDATED_AT, direction: DESC}"


def _query(name: str, parameters: str, fields: str, fragments: str = "") -> str:
    return (
        f"query {name}($owner: String!, $name: String! {parameters}) "
        f"{{ repository(owner: $owner, name: $name) {{ {fields} }} }}{fragments}"
    )


def _batch(name: str, key_type: str, field: str, fragments: str, also: str = "") -> Callable[[int], str]:
    """A query for any number of things at once: variable `kN` is answered by field `kN`."""

    def build(count: int) -> str:
        keys = [f"k{index}" for index in range(count)]
        parameters = " ".join(f"${key}: {key_type}!" for key in keys)
        fields = " ".join(f"{key}: {field.replace('$key', f'${key}')}" for key in keys)
        return _query(name, parameters, f"id {fields} {also}", fragments)

    return build


def _mutation(name: str, fields: str = "pullRequest { ...Pull }", fragments: str = PULL) -> str:
    title = name[0].upper() + name[1:]
    return f"mutation {title}($input: {title}Input!) {{ result: {name}(input: $input) {{ {fields} }} }}{fragments}"


origins = _batch("Origins", "GitObjectID", "object(oid: $key) { ...Origins }", _ORIGINS)
pulls = _batch("Pulls", "Int", "pullRequest(number: $key) { ...Pull }", PULL)
statuses = _batch("Statuses", "Int", "pullRequest(number: $key) { ...Status }", STATUS)
updates = _batch(
    "Updates",
    "Int",
    "pullRequest(number: $key) { ...Status }",
    STATUS,
    also=f"pullRequests(first: 25, {_NEWEST_FIRST}) {{ nodes {{ ...Status }} }}",
)
states = _batch("States", "Int", "pullRequest(number: $key) { ...State }", _STATE)

OPEN_PULLS = _query(
    "OpenPulls",
    "$after: String",
    f"""newest: pullRequests(first: 1, {_NEWEST_FIRST}) {{ nodes {{ updatedAt }} }}
    pullRequests(first: 50, after: $after, states: [OPEN]) {{ {_PAGE} nodes {{ ...Status }} }}""",
    STATUS,
)
UPDATED_PULLS = _query(
    "UpdatedPulls",
    "$after: String",
    f"pullRequests(first: 25, after: $after, {_NEWEST_FIRST}) {{ {_PAGE} nodes {{ ...Status }} }}",
    STATUS,
)
BRANCH_PULLS = _query(
    "BranchPulls",
    "$after: String, $head: String!, $base: String!",
    f"""id pullRequests(
      first: 25, after: $after, headRefName: $head, baseRefName: $base, orderBy: {{field: CREATED_AT, direction: DESC}}
    ) {{ {_PAGE} nodes {{ ...Pull }} }}""",
    PULL,
)

CHECK_NAMES = _query(
    "CheckNames",
    "$after: String, $commit: GitObjectID!",
    f"""object(oid: $commit) {{ ... on Commit {{ statusCheckRollup {{ contexts(first: 100, after: $after) {{
      {_PAGE} nodes {{ ... on CheckRun {{ name }} ... on StatusContext {{ context }} }}
    }} }} }} }}""",
)

_THREAD = f"id comments(first: 100, after: $after) {{ {_PAGE} nodes {{ id url body viewerDidAuthor }} }}"
COMMENTS = _query(
    "Comments",
    "$after: String, $number: Int!",
    f"""thread: issueOrPullRequest(number: $number) {{
      ... on Issue {{ {_THREAD} }} ... on PullRequest {{ {_THREAD} }}
    }}""",
)
REPOSITORY = _query(
    "Repository",
    "",
    """id nameWithOwner isArchived viewerPermission
    mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed autoMergeAllowed""",
)
PROTECTION = _query(
    "Protection",
    "$ref: String!",
    """viewerPermission ref(qualifiedName: $ref) { refUpdateRule {
      requiredApprovingReviewCount requiredStatusCheckContexts requiresSignatures requiresLinearHistory viewerCanPush
    } }""",
)

CREATE_PULL = _mutation("createPullRequest")
UPDATE_PULL = _mutation("updatePullRequest")
CLOSE_PULL = _mutation("closePullRequest")
MERGE_PULL = _mutation("mergePullRequest")
MAKE_DRAFT = _mutation("convertPullRequestToDraft")
MAKE_READY = _mutation("markPullRequestReadyForReview")
ENABLE_AUTO_MERGE = _mutation("enablePullRequestAutoMerge")
DISABLE_AUTO_MERGE = _mutation("disablePullRequestAutoMerge")
ADD_COMMENT = _mutation("addComment", "commentEdge { node { url } }", "")
UPDATE_COMMENT = _mutation("updateIssueComment", "issueComment { url }", "")
