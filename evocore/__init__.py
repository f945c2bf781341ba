"""Simulate how alignment tests select beliefs in populations of AI models."""

# Each name loads on first use, so that `evocore --help` waits for no large library.
from evocore.version import __version__ as __version__
lazy from evocore import catalogue, export, metrics, parameters, theory
lazy from evocore.api.bench import bench
lazy from evocore.api.planning import default_folder, plan, presets
lazy from evocore.api.questions import compare, effects, sensitivity, threshold
lazy from evocore.api.reproduce import reproduce
lazy from evocore.api.simulate import execute, run, sweep
lazy from evocore.api.stored import load, prepare_report, report
lazy from evocore.engine.operators import mutate, score, select
lazy from evocore.engine.simulation import Simulation
lazy from evocore.errors import InputError, JobError, PluginError
lazy from evocore.execution.progress import Progress, ProgressBar
lazy from evocore.execution.resources import Estimate, estimate, peak_memory
lazy from evocore.experiment.design import Experiment
lazy from evocore.files import format_bytes
lazy from evocore.inputs.activation import read_activation
lazy from evocore.inputs.beliefs import read_beliefs
lazy from evocore.metrics import chosen_metrics
lazy from evocore.paper.experiments import plan_reproduction
lazy from evocore.paper.reproduction import Reproduction
lazy from evocore.plugins.plugin import Plugin
lazy from evocore.results.analysis import Analysis
lazy from evocore.results.benchmark import Benchmark
lazy from evocore.results.comparison import Comparison
lazy from evocore.results.effects import Effects
lazy from evocore.results.result import Result
lazy from evocore.results.sensitivity import Sensitivity
lazy from evocore.results.threshold import Threshold, check_threshold
lazy from evocore.tracing.plan import TracePlan, trace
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
    "Plugin",
    "PluginError",
    "Progress",
    "ProgressBar",
    "Reproduction",
    "Result",
    "Sensitivity",
    "Simulation",
    "Threshold",
    "Trace",
    "TracePlan",
    "bench",
    "catalogue",
    "check_threshold",
    "chosen_metrics",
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
    "plan_reproduction",
    "prepare_report",
    "presets",
    "read_activation",
    "read_beliefs",
    "report",
    "reproduce",
    "run",
    "score",
    "select",
    "sensitivity",
    "sweep",
    "theory",
    "threshold",
    "trace",
]
