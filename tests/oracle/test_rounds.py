"""A few of the oracle's rounds. `python -m tests.oracle --seed SEED --verbose` shows one that fails."""

import pytest

from tests.oracle.rounds import play

QUICK, ALL = 16, 120


@pytest.mark.parametrize("seed", [*range(QUICK), *(pytest.param(x, marks=pytest.mark.slow) for x in range(QUICK, ALL))])
def test_the_result_is_gits_or_a_stop(seed, tmp_path):
    result = play(seed, tmp_path)
    assert not result.faults, "\n".join(result.transcript)
