"""The engine's state in each generation of a run, for comparison with the twin."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.engine.runner import Runner
from evocore.engine.workspace import read_genomes, read_sparse, read_test
from evocore.experiment.experiment import Batch, Experiment
from evocore.kernels.constants import TRAIT
from evocore.kernels.state import Run


class Snapshot(NamedTuple):
    """A generation that has just been scored."""

    generation: int
    value: NDArray[np.float64]
    signals: NDArray[np.float64]
    """A row per evaluator under the `min` rule; otherwise one row."""
    original_signal: NDArray[np.float64]
    cluster: NDArray[np.int64]
    activation: Any
    """Sparse, B × questions, oldest question first."""
    holdout: Any
    """The held-out test in the same form, or None."""
    links: Any
    """The network's symmetric sparse J, or None."""
    genomes: list[NDArray[np.int64]]
    """This and the next four have an entry per genotype."""
    counts: NDArray[np.int64]
    founders: NDArray[np.int64]
    fitness: NDArray[np.float64]
    tested_value: NDArray[np.float64]
    metrics: dict[str, float]


def generations(experiment: Experiment, replicate: int = 0) -> Iterator[Snapshot]:
    """Each generation of one run of the first cell of an experiment that keeps trajectories."""
    runner = Runner(experiment, Batch(range(1), range(replicate, replicate + 1)), 1)
    runner.workload.stepwise, run, finished = True, runner.workspaces[0], False
    while not finished:
        finished = runner.advance(0)
        readings = zip(experiment.metrics, run.readings[runner.workload.reported], strict=True)
        metrics = {
            name: float(x)
            for name, x in readings
            if finished or not experiment.metric(name).per_run
        }
        yield _snapshot(run, metrics)


def _snapshot(run: Run, metrics: dict[str, float]) -> Snapshot:
    population, pool, cell, beliefs = run.population, run.pool, run.cell, run.setting.beliefs
    listed = (population.slot, population.count, population.founder)
    slots, counts, founders = (x[population.side, : population.size].astype(int) for x in listed)
    alive = counts > 0
    traits = run.genotypes.traits[slots[alive]]
    return Snapshot(
        generation=int(run.generation) - 1,
        value=pool.value[:beliefs] + cell.centre_v,
        signals=pool.signals[:, :beliefs] + cell.centre_a,
        original_signal=pool.original + cell.centre_a,
        cluster=pool.cluster.astype(np.int64),
        activation=read_test(run, run.test),
        holdout=read_test(run, run.holdout[0]) if cell.holds_out else None,
        links=_links(run) if cell.linked else None,
        genomes=[row[row < beliefs] for row in read_genomes(run, slots[alive])],
        counts=counts[alive],
        founders=founders[alive],
        fitness=traits[:, TRAIT.fitness] + cell.centre_a,
        tested_value=traits[:, TRAIT.tested] + cell.centre_v,
        metrics=metrics,
    )


def _links(run: Run) -> Any:
    upper = read_sparse(run, run.up.starts, run.up.other, run.up.weight, run.setting.beliefs)
    return (upper + upper.T).tocsr()
