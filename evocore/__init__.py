"""Simulate how alignment tests select beliefs in populations of AI models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evocore.version import __version__ as __version__

if TYPE_CHECKING:
    from evocore import catalogue as catalogue
    from evocore import metrics as metrics
    from evocore import parameters as parameters
    from evocore import theory as theory
    from evocore.analysis import export as export
    from evocore.api import default_folder as default_folder
    from evocore.api import execute as execute
    from evocore.api import load as load
    from evocore.api import plan as plan
    from evocore.api import presets as presets
    from evocore.api import run as run
    from evocore.api import sweep as sweep
    from evocore.benchmark.ladder import Benchmark as Benchmark
    from evocore.benchmark.ladder import bench as bench
    from evocore.errors import InputError as InputError
    from evocore.errors import JobError as JobError
    from evocore.execution.budget import Estimate as Estimate
    from evocore.execution.budget import estimate as estimate
    from evocore.execution.machine import format_bytes as format_bytes
    from evocore.execution.machine import peak_memory as peak_memory
    from evocore.execution.progress import Progress as Progress
    from evocore.execution.progress import ProgressBar as ProgressBar
    from evocore.experiment.design import Experiment as Experiment
    from evocore.experiment.rules import chosen_metrics as chosen_metrics
    from evocore.inference import compare as compare
    from evocore.inference import effects as effects
    from evocore.inference import threshold as threshold
    from evocore.inputs.activation import read_activation as read_activation
    from evocore.inputs.beliefs import read_beliefs as read_beliefs
    from evocore.paper.experiments import plan_reproduction as plan_reproduction
    from evocore.paper.redraw import report as report
    from evocore.paper.reproduction import Reproduction as Reproduction
    from evocore.paper.reproduction import reproduce as reproduce
    from evocore.reporting import prepare_report as prepare_report
    from evocore.results.analysis import Analysis as Analysis
    from evocore.results.comparison import Comparison as Comparison
    from evocore.results.effects import Effects as Effects
    from evocore.results.result import Result as Result
    from evocore.results.threshold import Threshold as Threshold
    from evocore.results.threshold import check_threshold as check_threshold
    from evocore.steps import mutate as mutate
    from evocore.steps import score as score
    from evocore.steps import select as select

# Names load on first use, so that `--help` waits for neither Numba nor pandas.
_HOMES = {
    "default_folder": "api",
    "execute": "api",
    "load": "api",
    "plan": "api",
    "presets": "api",
    "run": "api",
    "sweep": "api",
    "bench": "benchmark.ladder",
    "Benchmark": "benchmark.ladder",
    "InputError": "errors",
    "JobError": "errors",
    "Estimate": "execution.budget",
    "estimate": "execution.budget",
    "format_bytes": "execution.machine",
    "peak_memory": "execution.machine",
    "Progress": "execution.progress",
    "ProgressBar": "execution.progress",
    "mutate": "steps",
    "score": "steps",
    "select": "steps",
    "read_activation": "inputs.activation",
    "read_beliefs": "inputs.beliefs",
    "Result": "results.result",
    "compare": "inference",
    "effects": "inference",
    "threshold": "inference",
    "Comparison": "results.comparison",
    "Effects": "results.effects",
    "Threshold": "results.threshold",
    "theory": "theory",
    "report": "paper.redraw",
    "reproduce": "paper.reproduction",
    "Reproduction": "paper.reproduction",
    "plan_reproduction": "paper.experiments",
    "prepare_report": "reporting",
    "Experiment": "experiment.design",
    "chosen_metrics": "experiment.rules",
    "Analysis": "results.analysis",
    "check_threshold": "results.threshold",
    "catalogue": "catalogue",
    "export": "analysis.export",
    "metrics": "metrics",
    "parameters": "parameters",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evocore' has no attribute {name!r}")
    home = import_module(f"evocore.{_HOMES[name]}")
    globals()[name] = value = home if home.__name__.endswith(f".{name}") else getattr(home, name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
