"""How much memory runs need, worked out without loading the kernels."""

import numpy as np

from evocore.engine.cells import asked_of, scratch_sizes, sizes, work_out
from evocore.engine.cells import records as records
from evocore.experiment.design import Cells, Experiment, Scenario
from evocore.kernels.state import Run, Scratch, Test


def thread_bytes(largest: dict[str, int]) -> int:
    return Scratch.bytes_needed(scratch_sizes(largest))


def lane_bytes(largest: dict[str, int]) -> int:
    """With one thread."""
    holdout = largest["holds_out"] * Test.bytes_needed(largest)
    return Run.bytes_needed(largest) + holdout + thread_bytes(largest)


def workspace_bytes(experiment: Experiment, scenario: Scenario) -> int:
    """For one run in flight, in the scenario's largest cell."""
    return lane_bytes(sizes(work_out(Cells(experiment.cells_of(scenario) | asked_of(experiment)))))


def output_bytes(experiment: Experiment) -> int:
    """For the rows of one run, on average."""
    rows = 1.0
    if experiment.sampling.trajectories:
        every = experiment.sampling.record_every
        grids = map(experiment.cells_of, experiment.scenarios)
        rows += float(np.mean([np.mean(records(grid.generations, every)) for grid in grids]))
    return int(8 * rows * (len(experiment.metrics) + 3))
