"""A look inside a run, one generation at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.engine.simulation import Simulation
from evocore.experiment.design import Batch, Experiment
from evocore.kernels.constants import TRAIT
from evocore.kernels.layout import Memory
from evocore.metrics import metric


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
    """Each generation of one run of the experiment's first cell."""
    simulation = Simulation(experiment, Batch(range(1), range(replicate, replicate + 1)), 1)
    simulation.job["stepwise"] = True
    run = simulation.lanes[0]
    finished = simulation.advance(0)
    while not finished:
        finished = simulation.advance(0)
        readings = zip(experiment.metrics, run["readings"][simulation.job["reported"]], strict=True)
        metrics = {name: float(x) for name, x in readings if finished or not metric(name).per_run}
        yield _snapshot(run, metrics)


def _snapshot(run: Memory, metrics: dict[str, float]) -> Snapshot:
    side, size = run["population.side"], run["population.size"]
    listed = (run[f"population.{name}"][side, :size] for name in ("slot", "count", "founder"))
    slots, counts, founders = (column.astype(np.int64) for column in listed)
    alive = counts > 0
    traits = run["genotypes.traits"][0, slots[alive]]
    genomes = read_genomes(run, slots[alive])
    centre_v, centre_a = run["cell.centre_v"], run["cell.centre_a"]
    return Snapshot(
        generation=run["generation"] - 1,
        value=run["pool.value"] + centre_v,
        signals=run["pool.signals"] + centre_a,
        original_signal=run["pool.original"] + centre_a,
        cluster=run["pool.cluster"].astype(np.int64),
        activation=_activation(run),
        links=_links(run) if run["cell.link_rows"] else None,
        genomes=[
            row[: int(held)] for row, held in zip(genomes, traits[:, TRAIT.held], strict=True)
        ],
        counts=counts[alive],
        founders=founders[alive],
        fitness=traits[:, TRAIT.fitness] + centre_a,
        tested_value=traits[:, TRAIT.tested] + centre_v,
        metrics=metrics,
    )


def read_genomes(run: Memory, slots: NDArray[np.integer]) -> NDArray[np.int64]:
    plane, capacity = run["cell.plane"], run["cell.capacity"]
    rows = run["genotypes.genomes"][slots]
    beliefs: NDArray[np.int64] = rows[:, :capacity].astype(np.int64)
    if rows.shape[1] > plane:
        beliefs |= rows[:, plane : plane + capacity].astype(np.int64) << 16
    return beliefs


def write_genomes(run: Memory, genomes: NDArray[np.integer]) -> None:
    """Give the founders these beliefs."""
    plane, (models, size) = run["cell.plane"], genomes.shape
    rows = run["genotypes.genomes"][:models]
    rows[:, :size] = genomes
    if rows.shape[1] > plane:
        rows[:, plane : plane + size] = genomes.astype(np.int64) >> 16


def _rows(run: Memory, owner: str, columns: str, entries: str, width: int) -> Any:
    from scipy import sparse

    starts = run[f"{owner}.starts"]
    parts = (run[f"{owner}.{name}"][: starts[-1]] for name in (entries, columns))
    return sparse.csr_array((*parts, starts), shape=(len(starts) - 1, width), copy=True)


def _activation(run: Memory) -> Any:
    from scipy import sparse

    born = run["test.born"][: run["test.columns"]]
    if run["cell.masked"]:
        bits = np.unpackbits(run["test.masks"].view(np.uint8), axis=1, bitorder="little")
        matrix = sparse.csr_array(bits).astype(np.float64)
    else:
        matrix = _rows(run, "test", "column", "strength", len(born))
    return matrix[:, np.argsort(born)[np.sum(born < 0) :]].sorted_indices()


def _links(run: Memory) -> Any:
    upper = _rows(run, "up", "other", "weight", run["setting.beliefs"])
    return (upper + upper.T).tocsr()
