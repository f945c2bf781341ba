"""Each kernel, set up to be called again and again on one thread."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import evocore
from evocore.engine.simulation import Simulation
from evocore.experiment.design import Batch
from evocore.kernels import activation, genome, mutation, pool, scoring, selection, survey, updates
from evocore.kernels.jit import invoke
from evocore.kernels.layout import Memory


class Stage(NamedTuple):
    call: Callable[[], None]
    run: Memory
    between: Callable[[], None] = lambda: None
    """What has to happen, untimed, between two calls."""


def _started(generations: int, **parameters: Any) -> tuple[Simulation, Memory]:
    experiment = evocore.plan("run", runs=1, **parameters)
    simulation = Simulation(experiment, Batch(range(1), range(1)), 1)
    for _ in range(generations + 1):
        simulation.advance(0)
    return simulation, simulation.lanes[0]


def _of_world(step: Any, **parameters: Any) -> Stage:
    simulation, run = _started(0, **parameters)
    return Stage(lambda: invoke(step, simulation.job.address, run.address), run)


def _of_run(step: Any, generations: int, **parameters: Any) -> Stage:
    simulation, run = _started(generations, **parameters)
    return Stage(lambda: invoke(step, simulation.lanes[0].address), run)


def _founders() -> Stage:
    simulation, run = _started(0, population=2048)
    scratch = int(run["crew"][0])
    return Stage(lambda: invoke(genome.draw_founders, simulation.lanes[0].address, scratch, 0), run)


def _of_generation(position: int, population: int) -> Stage:
    simulation, run = _started(20, population=population, mutation_rate=0.01)
    steps = [selection.select, mutation.breed, survey.survey_population] * 2
    for step in steps[: position + 1]:
        simulation.perform(step)

    def between() -> None:
        run["generation"] += 1
        for step in steps[position + 1 : position + 3]:
            simulation.perform(step)

    return Stage(lambda: invoke(steps[position], run.address), run, between)


def _stages() -> dict[str, Callable[[], Stage]]:
    stages: dict[str, Callable[[], Stage]] = {"pool": partial(_of_world, pool.draw_pool)}
    for kind in ("sparse", "similarity", "correlated", "scattered"):
        stages[f"activation, {kind}"] = partial(_of_world, activation.draw_test, activation=kind)
    stages["founders"] = _founders
    for form, kind in (("masks", "sparse"), ("lists", "similarity")):
        stages[f"scoring, {form}"] = partial(
            _of_run, scoring.score_population, 0, population=2048, activation=kind
        )
    for population in (1000, 100_000):
        for position, name in enumerate(("selection", "mutants", "survey")):
            stages[f"{name}, N = {population:,}"] = partial(_of_generation, position, population)
    for rule in ("redundant", "uninformative"):
        changes = {"mutation_rate": 0.01, "test_update_every": 15, "test_retire": rule}
        stages[f"update, {rule}"] = partial(_of_run, updates.update_test, 20, **changes)
    return stages


STAGES = _stages()
