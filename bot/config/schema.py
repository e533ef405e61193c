"""The JSON Schema of `mirror.toml`, made from the types that read the file."""

import msgspec

from bot.config.model import FILE_NAME, Document


def config_schema() -> str:
    # Draft 7 is the newest that the common TOML editors read, and nothing here needs a later one.
    _, tables = msgspec.json.schema_components([Document], ref_template="#/definitions/{name}")
    root = tables.pop(Document.__name__) | {"title": FILE_NAME, "definitions": tables}
    schema = {"$schema": "http://json-schema.org/draft-07/schema#"} | root
    return msgspec.json.format(msgspec.json.encode(schema)).decode()
