"""The GraphQL endpoint: real validation and execution, over `schema.graphql`."""

from functools import cache
from pathlib import Path

import graphql
from graphql.pyutils import camel_to_snake

from tests.support.fake_github.mutations import Mutations
from tests.support.fake_github.protocol import ApiError, Reply
from tests.support.fake_github.views import Views

_ERROR_TYPES = {403: "FORBIDDEN", 404: "NOT_FOUND"}


@cache
def schema():
    return graphql.build_schema(Path(__file__).with_name("schema.graphql").read_text())


def answer(hub, _request, call):
    views = Views(hub, hub.authenticate(call.token))
    document, errors = _parse(call.body["query"])
    if errors:
        return Reply(200, {"errors": [error.formatted for error in errors]})
    result = graphql.execute_sync(
        schema(),
        document,
        Mutations(views) if call.is_write else {"repository": views.find_repository},
        variable_values=call.body.get("variables"),
        field_resolver=_resolve,
    )
    body = {"data": result.data}
    if result.errors:
        body["errors"] = [_format(error) for error in result.errors]
    return Reply(200, body)


@cache
def _parse(query):
    document = graphql.parse(query, no_location=True)
    return document, graphql.validate(schema(), document)


def _resolve(source, info, **arguments):
    if isinstance(source, Mutations):
        value, arguments = getattr(source, camel_to_snake(info.field_name)), arguments["input"]
    else:
        value = source[info.field_name]
    return value(**{camel_to_snake(name): given for name, given in arguments.items()}) if callable(value) else value


def _format(error):
    cause = error.original_error
    if isinstance(cause, ApiError):
        return error.formatted | {"type": _ERROR_TYPES.get(cause.status, "UNPROCESSABLE")}
    if cause is None or isinstance(cause, graphql.GraphQLError):
        return error.formatted
    raise cause  # A bug in the fake must not pass for a reply.
