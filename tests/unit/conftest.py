from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.engine import Lab


@pytest.fixture(scope="module")
def open_lab(tmp_path_factory):
    """It runs no git itself, since a module's fixtures are set up before `sealed`."""
    with ExitStack() as stack:
        yield cache(lambda: Lab(tmp_path_factory.mktemp("lab"), stack))


@pytest.fixture
def lab(sealed, open_lab):
    """One for each module, made inside the first test that asks for it."""
    return open_lab()
