"""Each kernel on its own, on one thread: `pytest bench`."""

import numpy as np
import pytest

import evocore
from evocore.engine.simulation import Simulation
from evocore.experiment.design import Batch
from evocore.kernels import activation, genome, mutation, pool, scoring, selection, survey, updates
from evocore.kernels.jit import invoke
from evocore.kernels.state import TRAIT

KINDS = ["sparse", "similarity", "correlated", "scattered"]
SIZES = [300, 100_000]


def started(after, **parameters):
    """A run that has scored this many generations."""
    experiment = evocore.plan("run", runs=1, **parameters)
    simulation = Simulation(experiment, Batch(range(1), range(1)), 1)
    for _ in range(after + 1):
        simulation.advance(0)
    return simulation, simulation.lanes[0]


def test_pool(benchmark):
    simulation, run = started(0)
    benchmark(invoke, pool.draw_pool, simulation.job.address, run.address)
    assert run["pool.value"].std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("kind", KINDS)
def test_activation(benchmark, kind):
    simulation, run = started(0, activation=kind)
    benchmark(invoke, activation.draw_test, simulation.job.address, run.address)
    assert run["test.size"] == 100


def test_founders(benchmark):
    _, run = started(0, population=2048)
    benchmark(invoke, genome.draw_founders, run.address, int(run["crew"][0]), 0)
    assert len(set(run["genotypes.genomes"][0, :50])) == 50


@pytest.mark.parametrize("kind", ["sparse", "similarity"])
def test_scoring_from_scratch(benchmark, kind):
    _, run = started(0, population=10_000, activation=kind)
    benchmark(invoke, scoring.score_population, run.address)
    assert run["genotypes.traits"][0, :, TRAIT.fitness].std() > 0.1


@pytest.mark.parametrize("population", SIZES)
@pytest.mark.parametrize("timed", ["survey", "selection", "mutation"])
def test_generation(benchmark, timed, population):
    """One step of a generation, with the others untimed between its turns."""
    _, run = started(20, population=population, mutation_rate=0.01)
    steps = {
        "selection": selection.select,
        "mutation": mutation.breed,
        "survey": survey.survey_population,
    }
    order = list(steps) * 2
    position = order.index(timed)
    for name in order[: position + 1]:
        invoke(steps[name], run.address)

    def others():
        run["generation"] += 1
        for name in order[position + 1 : position + 3]:
            invoke(steps[name], run.address)

    benchmark.pedantic(invoke, (steps[timed], run.address), setup=others, rounds=40)
    living = run["population.count"][run["population.side"], : run["population.size"]]
    assert np.sum(living) == population


@pytest.mark.parametrize("rule", ["redundant", "uninformative"])
def test_update(benchmark, rule):
    _, run = started(20, mutation_rate=0.01, test_update_every=15, test_retire=rule)
    benchmark(invoke, updates.update_test, run.address)
    assert run["test.size"] == 100
