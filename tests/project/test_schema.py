"""`mirror.schema.json`."""

import json
import re
import tomllib

import jsonschema
import pytest

from tests.support.project import ROOT
from tests.support.repos import run_mirror


def test_the_committed_schema_is_current(tmp_path):
    committed = (ROOT / "mirror.schema.json").read_text()
    assert run_mirror(tmp_path, "schema").out == committed, "Run: mirror schema > mirror.schema.json"


def test_the_schema_takes_the_manuals_example_and_no_unknown_key():
    schema = json.loads((ROOT / "mirror.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    example = tomllib.loads(re.search(r"(?s)```toml\n(.*?)```", (ROOT / "docs/config.md").read_text())[1])
    jsonschema.validate(example, schema)
    example["mirror"][0]["exclud"] = []
    with pytest.raises(jsonschema.ValidationError, match="exclud"):
        jsonschema.validate(example, schema)
