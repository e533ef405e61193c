"""The export of an `either` world."""

import pytest

from tests.support.exports import exporter


@pytest.fixture
def export(either):
    return exporter(either)
