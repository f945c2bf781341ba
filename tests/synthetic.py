"""Results with known contents, for testing statistics without the engine."""

import numpy as np
import pandas as pd

import evocore


def synthetic(values, command="sweep", scenarios=(), **keywords):
    """A result in which every metric is values[*levels, replicate]."""
    values = np.asarray(values, float)
    experiment = evocore.plan(command, scenarios, runs=values.shape[-1], **keywords)
    cell, replicate = np.divmod(np.arange(experiment.run_count), values.shape[-1])
    metrics = dict.fromkeys(experiment.metrics, values.ravel())
    return evocore.Result(experiment, {"runs": {"cell": cell, "replicate": replicate} | metrics})


def table_of_cells(experiment):
    """A row for each cell, with its swept parameters."""
    return pd.DataFrame({name: factor.values() for name, factor in experiment.factors.items()})


def noise(generator, shape, paired, spread=1.0):
    """Noise whose SD differs by cell. Paired, most of it is shared, and to unequal degrees."""
    own = generator.standard_normal(shape)
    shared = 2 * generator.standard_normal(shape[-1]) if paired else 0
    return (own + shared) * np.asarray(spread)[..., None]


def assert_rate(hits, rate):
    """Within four binomial standard errors."""
    hits = np.asarray(hits)
    assert abs(hits.mean() - rate) < 4 * np.sqrt(rate * (1 - rate) / hits.size), hits.mean()
