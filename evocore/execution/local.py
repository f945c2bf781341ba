"""Runs an experiment on this machine."""

import os

import numpy as np

from evocore.engine.output import Output
from evocore.engine.simulation import Simulation
from evocore.experiment.design import Batch, Experiment


def compute(experiment: Experiment, threads: int | None) -> Output:
    outputs = []
    size = experiment.cells_per_scenario
    for first in range(0, experiment.cell_count, size):
        batch = Batch(range(first, first + size), range(experiment.sampling.runs))
        simulation = Simulation(experiment, batch, threads or os.cpu_count() or 1)
        while not simulation.advance(0.2):
            pass
        outputs.append(simulation.output())
    if len(outputs) == 1:
        return outputs[0]
    return Output(
        *(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            for parts in zip(*outputs, strict=True)
        )
    )
