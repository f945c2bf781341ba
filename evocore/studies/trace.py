"""One run in full. The package `tracing` does the work."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from evocore.errors import no_effect
from evocore.files import format_bytes
from evocore.studies.analysis import Analysis
from evocore.studies.options import DryRun, JobOptions, Out, default_folder
from evocore.studies.study import finished_result, study
lazy from evocore.execution.progress import Progress
lazy from evocore.experiment.planning import Source
lazy from evocore.result import Result
lazy from evocore.tracing.plan import TracePlan, refuse_trace_folder
lazy from evocore.tracing.trace import Trace

RECORDED = ("trajectories", "explain")
"""What every trace records."""


@study(omitted=["runs", "precision", "client", "export"], defaults=dict.fromkeys(RECORDED, True))
def trace(
    source: Source | Result | Analysis | None = None,
    *,
    replicate: int = 0,
    only: Mapping[str, Any] | None = None,
    out: Out = None,
    plot: bool = True,
    pdf: bool = False,
    threads: int | None = None,
    progress: Progress | bool | None = None,
    dry_run: bool = False,
    **keywords: Any,
) -> Trace:
    """Follow one run: who descends from whom, and which beliefs won.

    Gives its phylogeny, line of descent, belief frequencies and Muller plot. A run of a finished
    result is replayed, and checked against its stored row.

    Parameters
    ----------
    source
        A preset, a TOML file, or a finished result or its folder. A replay takes no parameters but
        `plugin` and `record_every`.
    replicate : N
        The run to follow.
    only
        A result's setting, as in {"beta": 10, "scenario": "level4"}.
    out, plot, pdf, threads, progress, dry_run
        As for `run`, except that a folder gets its figures unless `plot` is False.

    Returns
    -------
    Trace
        The run's tables and its story.

    Examples
    --------
    $ evocore trace --mutation-rate 0.01 --replicate 3

    >>> trace = evocore.trace(population=50, generations=20, mutation_rate=0.01, replicate=3)
    >>> int(trace.phylogeny.final_count.sum())
    50
    """
    for key in RECORDED:
        if keywords.pop(key, True) is False:
            raise no_effect(key, "a trace always records every generation and its causes.")
    sources: list[Any] = [] if source is None else [source]
    if isinstance(source, str | PathLike):
        refuse_trace_folder(source)
    plan = TracePlan(finished_result(sources, only) or sources, replicate, keywords)
    usual = Path(f"{default_folder(plan.experiment, 'trace')}-{plan.replicate}")
    folder = JobOptions(out=out, plot=plot, pdf=pdf).folder(usual)
    if dry_run:
        facts = {"folder": folder, "replicate": plan.replicate, "memory_bytes": plan.memory}
        return DryRun(
            facts, f"One run, in about {format_bytes(plan.memory)} of memory, for {folder}."
        )  # type: ignore[return-value]
    return plan.execute(out=folder, threads=threads, progress=progress, plot=plot, pdf=pdf)
