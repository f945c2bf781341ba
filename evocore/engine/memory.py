"""How much memory runs need, worked out without loading the kernels."""

from collections.abc import Mapping

import numpy as np

from evocore.engine.cells import sizes, work_out
from evocore.experiment.design import Experiment, Scenario
from evocore.kernels.layout import bytes_needed
from evocore.kernels.state import Run, Scratch


def lane_bytes(largest: Mapping[str, int]) -> int:
    return bytes_needed(Run, largest) + bytes_needed(Scratch, largest)


def workspace_bytes(experiment: Experiment, scenario: Scenario) -> int:
    """For one run in flight, in the scenario's largest cell."""
    return lane_bytes(sizes(work_out(experiment.grid(scenario))))


def records(generations: int, every: int) -> int:
    """How many generations a trajectory keeps: every Nth, and the last."""
    return -((1 - generations) // every) + 1


def output_bytes(experiment: Experiment) -> int:
    """For the rows of one run, on average."""
    rows = 1.0
    if experiment.sampling.trajectories:
        every = experiment.sampling.record_every
        grids = map(experiment.grid, experiment.scenarios)
        rows += float(np.mean([np.mean(records(grid.generations, every)) for grid in grids]))
    return int(8 * rows * (len(experiment.metrics) + 3))
