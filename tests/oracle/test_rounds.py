"""Some of the oracle's rounds. `python -m tests.oracle --seed SEED --verbose` shows one that fails."""

import pytest

from tests.oracle.rounds import play
from tests.oracle.table import NEEDLESS

QUICK, BATCH = 12, 50


@pytest.mark.parametrize("seed", range(QUICK))
def test_the_result_is_gits_or_a_stop_with_cause(seed, tmp_path):
    result = play(seed, tmp_path)
    assert not result.faults, "\n".join(result.transcript)


@pytest.mark.slow
@pytest.mark.parametrize("first_seed", [QUICK, QUICK + BATCH])
def test_many_rounds_have_no_wrong_result_no_dead_end_and_few_needless_stops(first_seed, tmp_path_factory):
    results = [play(seed, tmp_path_factory.mktemp("round")) for seed in range(first_seed, first_seed + BATCH)]
    faults = {result.seed: result.faults for result in results if result.faults}
    assert [list(each) for each in faults.values()] in ([], [[NEEDLESS]]), faults
