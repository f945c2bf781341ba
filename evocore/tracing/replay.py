"""Choosing one run of a stored result, and checking that it has come out the same."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from evocore.engine import ENGINE_VERSION
from evocore.errors import InputError, JobError
from evocore.experiment.design import Experiment
from evocore.figures.tables import level_names
from evocore.plugins.scenarios import metrics_of
from evocore.results.result import Result

_PRECISION = 1e-6
"""That of the engine's scores. Another run differs by far more."""


def traceable(experiment: Experiment) -> Experiment:
    """Its first cell as a `run` that explains its changes, with the metrics that it measures."""
    definitions = metrics_of(experiment.plugins)
    added = experiment.definitions.keys() - definitions.keys()
    alone = Experiment(
        "run",
        experiment.scenarios[:1],
        experiment.swept(np.zeros(1, int)),
        experiment.with_sampling(runs=1, trajectories=True, explain=True).sampling,
        definitions=definitions,
        stored_by=experiment.stored_by,
    )
    metrics = (name for name in (*experiment.metrics, *alone.metrics) if name not in added)
    return replace(alone, metrics=tuple(dict.fromkeys(metrics)))


def check_replayable(result: Result, replicate: int, folder: Path | None) -> None:
    experiment, manifest = result.experiment, result.manifest or result.origin
    name = folder or "This result"
    if manifest and manifest.numbers != ENGINE_VERSION:
        maker = f"evocore {manifest.versions.get('evocore')}"
        raise InputError(
            f"{name} was computed by {maker}, whose numbers differ from this engine's, so a trace "
            "would follow another run than the stored one. Compute it again from its "
            "experiment.toml, into another folder, and trace that."
        )
    if experiment.varying:
        cell = experiment.describe_cell(0)
        pairs = {key: level_names(experiment.varying[key])[0] for key in experiment.varying}
        flags = " ".join(shlex.join(["--only", f"{key}={it}"]) for key, it in pairs.items())
        keywords = {key: cell[key] for key in pairs}
        raise InputError(
            f"A trace follows one setting, and {', '.join(pairs)} can still have several values. "
            f"Choose one, as in {flags} (in Python, only={keywords})."
        )
    if replicate >= (runs := experiment.sampling.runs):
        raise InputError(f"{name} has no replicate {replicate}. They run from 0 to {runs - 1}.")


def check_ending(
    result: Result, replicate: int, final: Mapping[str, float], rows: pd.DataFrame
) -> str:
    """Compare a replay with its stored row, and say so in a sentence."""
    generation = result.experiment.derived.get("generation")
    ours = final if generation is None else rows.iloc[generation]
    names = [name for name in result.experiment.metrics if name in ours]
    for name in names:
        there, here = result.tables["runs"][name][replicate], ours[name]
        if not np.isclose(here, there, _PRECISION, _PRECISION, equal_nan=True):
            raise JobError(
                f"The replay of replicate {replicate} does not reach the stored row: {name} is "
                f"{there:.9g} there, and {here:.9g} here. Nothing was written."
            )
    reaches = "ends at" if generation is None else f"passes, in generation {generation:,}, through"
    return f"The replay {reaches} the stored row, in all {len(names)} metrics."
