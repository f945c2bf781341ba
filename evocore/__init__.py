"""Simulate how alignment tests select beliefs in populations of AI models."""

from typing import Any

# Each name loads on first use, so that `evocore --help` waits for no large library.
from evocore.version import __version__ as __version__
lazy from evocore import catalogue, export, metrics, parameters, studies, theory
lazy from evocore.engine.operators import mutate, score, select
lazy from evocore.engine.simulation import Simulation
lazy from evocore.errors import InputError, JobError, NoEffectError, PluginError
lazy from evocore.execution.progress import Progress, ProgressBar
lazy from evocore.execution.resources import Estimate, estimate, peak_memory
lazy from evocore.experiment.experiment import Experiment
lazy from evocore.experiment.to_toml import presets
lazy from evocore.files import format_bytes
lazy from evocore.inputs.activation import read_activation
lazy from evocore.inputs.beliefs import read_beliefs
lazy from evocore.plugins.plugin import Plugin
lazy from evocore.result import Result
lazy from evocore.stats.quantity import Quantity
lazy from evocore.studies.analysis import Analysis
lazy from evocore.studies.bench import Benchmark, bench
lazy from evocore.studies.comparison import Comparison, compare
lazy from evocore.studies.effects import Effects, effects
lazy from evocore.studies.execute import execute
lazy from evocore.studies.options import default_folder
lazy from evocore.studies.report import report
lazy from evocore.studies.reproduce import reproduce
lazy from evocore.studies.reproduction import Reproduction
lazy from evocore.studies.run import run
lazy from evocore.studies.sensitivity import Sensitivity, sensitivity
lazy from evocore.studies.stored import load
lazy from evocore.studies.study import plan
lazy from evocore.studies.sweep import sweep
lazy from evocore.studies.threshold import Threshold, threshold
lazy from evocore.studies.trace import trace
lazy from evocore.tracing.trace import Trace

__all__ = [
    "Analysis",
    "Benchmark",
    "Comparison",
    "Effects",
    "Estimate",
    "Experiment",
    "InputError",
    "JobError",
    "NoEffectError",
    "Plugin",
    "PluginError",
    "Progress",
    "ProgressBar",
    "Quantity",
    "Reproduction",
    "Result",
    "Sensitivity",
    "Simulation",
    "Threshold",
    "Trace",
    "bench",
    "catalogue",
    "compare",
    "default_folder",
    "effects",
    "estimate",
    "execute",
    "export",
    "format_bytes",
    "load",
    "metrics",
    "mutate",
    "parameters",
    "peak_memory",
    "plan",
    "presets",
    "read_activation",
    "read_beliefs",
    "report",
    "reproduce",
    "run",
    "score",
    "select",
    "sensitivity",
    "studies",
    "sweep",
    "theory",
    "threshold",
    "trace",
]


def __getattr__(name: str) -> Any:
    """Give the function of any study in the registry. A line above only adds its types."""
    if name in studies.STUDIES:
        return studies.find_study(name).function
    raise AttributeError(f"module 'evocore' has no attribute {name!r}")
