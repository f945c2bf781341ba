"""Each kernel, set up to be called again and again on one thread."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import evocore
from evocore.engine.runner import Runner
from evocore.experiment.experiment import Batch
from evocore.kernels.activation import score_activations
from evocore.kernels.fitness import score_population
from evocore.kernels.founders import found_population
from evocore.kernels.mutation import mutate
from evocore.kernels.pool import draw_pool
from evocore.kernels.roulette import select
from evocore.kernels.state import Run
from evocore.kernels.survey import survey_population

Kernel = Callable[[Run], object]


class Stage(NamedTuple):
    call: Callable[[], object]
    run: Run
    between: Callable[[], None] = lambda: None
    """What has to happen, untimed, before each call."""


def _started(generations: int, **parameters: Any) -> Run:
    experiment = evocore.plan("run", runs=1, **parameters)
    runner = Runner(experiment, Batch(range(1), range(1)), 1)
    for _ in range(generations):
        runner.advance(0)
    return runner.workspaces[0]


def _of_world(kernel: Kernel, **parameters: Any) -> Stage:
    run = _started(1, **parameters)
    run.founders_intact, run.generation = False, 0
    return Stage(partial(kernel, run), run)


def _of_generation(position: int, population: int) -> Stage:
    run = _started(20, population=population, mutation_rate=0.01)
    kernels: list[Kernel] = [select, mutate, survey_population] * 2
    for kernel in kernels[: position + 1]:
        kernel(run)

    def between() -> None:
        run.generation += 1
        for kernel in kernels[position + 1 : position + 3]:
            kernel(run)

    return Stage(partial(kernels[position], run), run, between)


def _stages() -> dict[str, Callable[[], Stage]]:
    stages: dict[str, Callable[[], Stage]] = {"pool": partial(_of_world, draw_pool)}
    for kind in ("sparse", "similarity", "correlated", "scattered"):
        stages[f"activation, {kind}"] = partial(_of_world, score_activations, activation=kind)
    stages["founders"] = partial(_of_world, found_population, population=2048)
    for sums, kind in (("whole", "sparse"), ("float", "similarity")):
        stages[f"fitness, {sums} sums"] = partial(
            _of_world, score_population, population=2048, activation=kind
        )
    for population in (1000, 100_000):
        for position, name in enumerate(("roulette", "mutation", "survey")):
            stages[f"{name}, N = {population:,}"] = partial(_of_generation, position, population)
    return stages


STAGES = _stages()
