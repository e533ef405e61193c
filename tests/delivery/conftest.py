"""A checkout of the monorepo as the destination."""

import pytest


@pytest.fixture
def clone(world):
    """The world's monorepo gains a checkout, which the config names."""
    checkout = world.mono.clone(world.root / "clone")
    world.configure(destination={"url": str(checkout.path)})
    return checkout
