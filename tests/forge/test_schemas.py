"""The client's requests and the fake's replies, held against GitHub's published schemas."""

import json

import graphql
import pytest
from openapi_schema_validator import OAS30Validator

from bot.forge.github import queries
from tests.support.fake_github import graph, rest
from tests.support.project import ROOT

pytestmark = pytest.mark.slow

SCHEMAS = ROOT / ".github-schemas"


def read_schema(name):
    if not (SCHEMAS / name).exists():
        pytest.skip("run .ci/fetch-github-schemas first")
    return (SCHEMAS / name).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def published():
    return graphql.build_schema(read_schema("schema.graphql"), assume_valid=True, no_location=True)


@pytest.fixture(scope="module")
def openapi():
    return json.loads(read_schema("api.github.com.json"))


def test_every_query_is_valid(published):
    documents = [text for text in vars(queries).values() if str(text).startswith(("query ", "mutation "))]
    documents += [build(2) for build in (queries.origins, queries.pulls, queries.statuses, queries.states)]
    assert len(documents) >= 20
    assert [error for text in documents for error in graphql.validate(published, graphql.parse(text))] == []


def test_the_fakes_graphql_schema_is_a_part_of_githubs(published):
    """Replies and variables are checked against the fake's schema as it runs, so they fit GitHub's too."""
    changes = graphql.find_breaking_changes(graph.schema(), published)
    assert [change.description for change in changes] == []


def resolve(openapi, node):
    while "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        node = openapi["components"][section][name]
    return node


def partial(openapi, node):
    """The schema with references followed and no field required, since the fake sends only some."""
    if isinstance(node, list):
        return [partial(openapi, item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        "anyOf" if key == "oneOf" else key: partial(openapi, value)
        for key, value in resolve(openapi, node).items()
        if not (key == "required" and isinstance(value, list))
    }


def field_names(schema):
    options = [*schema.get("anyOf", ()), *schema.get("allOf", ()), *filter(None, [schema.get("items")])]
    return set(schema.get("properties", ())).union(*(field_names(option) for option in options))


def assert_fits(openapi, content, body):
    schema = partial(openapi, resolve(openapi, content)["content"]["application/json"]["schema"])
    OAS30Validator(schema).validate(body)
    for item in body if isinstance(body, list) else [body]:
        assert item.keys() <= field_names(schema)


def test_every_rest_request_and_reply_fits(openapi, hub, connect):
    repo = hub.create_repo("acme/mono")
    repo.protect(approvals=1, checks=("ci",), signatures=True, linear=True, ruleset=True)
    repo.open_pull({"a": "1"})
    env = hub.install_app(repo).env | {"GITHUB_TOKEN": ""}
    connect(hub.create_repo("other/lib"), **env).token()
    api = connect(repo, **env)
    api.access.permission("maintainer")
    api.access.branch_rules("main")
    api.own_pulls.request_reviews(api.own_pulls.add_labels(api.pulls.get(1), ["mirror"]), ["acme", "acme/team"])

    calls = [call for call in hub.calls if "/" in call.name]
    assert {call.name for call in calls} == rest.ROUTES.keys()
    for call in calls:
        method, path = call.name.split()
        operation = openapi["paths"][path][method.lower()]
        assert_fits(openapi, operation["responses"][str(call.reply.status)], call.reply.body)
        if call.body:
            assert_fits(openapi, operation["requestBody"], call.body)
