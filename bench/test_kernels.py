"""Each kernel on its own, on one thread: `pytest bench`."""

import pytest
from stages import STAGES


@pytest.mark.parametrize("name", STAGES)
def test_kernel(benchmark, name):
    call, run, between = STAGES[name]()
    benchmark.pedantic(call, setup=between, rounds=40)
    living = run.population.count[run.population.side, : run.population.size]
    assert living.sum() == run.setting.population
