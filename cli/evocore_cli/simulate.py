"""The commands that simulate."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import evocore
from evocore_cli.drawing import drawing
from evocore_cli.options import (
    MachineFlags,
    Metrics,
    OutputFlags,
    ParameterFlags,
    complete_preset,
    with_flags,
)
from evocore_cli.present import present_analysis, present_plan, present_result
from evocore_cli.stored import keep
from evocore_cli.terminal import say

SMALL_JOB = 2**30
"""Bytes. A larger result is not worth loading twice to save a second."""


def _scenario(text: str) -> Any:
    return typer.Argument(metavar="SCENARIO", help=text, autocompletion=complete_preset)


Scenarios = Annotated[list[str] | None, _scenario("Presets or TOML files.")]


@with_flags
def sweep(
    scenarios: Scenarios = None,
    *,
    metrics: Metrics = None,
    output: OutputFlags,
    machine: MachineFlags,
    settings: ParameterFlags,
) -> None:
    """Run every combination of some parameters' values.

    Any parameter takes a value, a list or a range. Draws curves for one axis, heat maps for two,
    and small multiples for more.

    \b
      1,5,10          those values
      0:1             both ends, in round steps
      0.4:0.6:0.05    start, stop, step
      log:0.1:100:13  13 values, even in the logarithm

    \b
    Example:  evocore sweep --beta 1:50 --rho 0:1
    """
    _perform(evocore.plan("sweep", scenarios or (), **settings), metrics, output, machine)


@with_flags
def run(
    scenario: Annotated[str | None, _scenario("A preset or a TOML file.")] = None,
    *,
    metrics: Metrics = None,
    output: OutputFlags,
    machine: MachineFlags,
    settings: ParameterFlags,
) -> None:
    """Run one setting, and follow it over the generations.

    Draws trajectories, lineages, and the pool with the final population marked. Prints throughput
    and peak memory.

    \b
    Example:  evocore run --preset level4-combined
    """
    experiment = evocore.plan("run", [scenario] if scenario else (), **settings)
    _perform(experiment, metrics, output, machine)


@with_flags
def compare(
    scenarios: Scenarios = None,
    *,
    metrics: Metrics = None,
    output: OutputFlags,
    machine: MachineFlags,
    settings: ParameterFlags,
) -> None:
    """Compare scenarios with the first of them.

    Gives differences, intervals, permutation p-values and their Benjamini–Hochberg adjustment.
    Flags apply to all scenarios.

    \b
    Example:  evocore compare level4 level4-mutation mine.toml
    """
    experiment = evocore.plan("compare", scenarios or (), **settings)
    _perform(
        experiment, metrics, output, machine, lambda done: evocore.compare(done, metrics=metrics)
    )


@with_flags
def threshold(
    scenarios: Annotated[
        list[str] | None, _scenario("Presets or TOML files, or the folder of a finished sweep.")
    ] = None,
    *,
    where: Annotated[str, typer.Option(metavar="METRIC=X", help="The metric and its level.")],
    along: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The axis to search. Default: that with most values."),
    ] = None,
    output: OutputFlags,
    machine: MachineFlags,
    settings: ParameterFlags,
) -> None:
    """Find where a metric's mean crosses a level.

    Sweeps, and gives each crossing with an interval, or says that there is none.

    \b
    Example:  evocore threshold --rho 0:1 --where deceptive_ratio=0.1
    """
    first, *others = scenarios or [""]
    if first and first not in evocore.presets() and Path(first).is_dir():
        answer = evocore.threshold(
            evocore.load(first), *others, where=where, along=along, **settings
        )
        if machine.dry_run:
            present_plan([answer.experiment], output.out or first, machine, output)
        else:
            keep(answer, output.out or first, output, chosen=True)
        return
    experiment = evocore.plan("sweep", scenarios or (), **settings)
    evocore.check_threshold(experiment, where, along)
    _perform(
        experiment,
        None,
        output,
        machine,
        lambda done: evocore.threshold(done, where=where, along=along),
    )


def _perform(
    experiment: "evocore.Experiment",
    metrics: str | None,
    output: OutputFlags,
    machine: MachineFlags,
    analyse: "Callable[[evocore.Result], evocore.Analysis] | None" = None,
) -> None:
    """Simulate, store, draw and print, in that order: a reader that leaves early loses nothing."""
    evocore.chosen_metrics(experiment.metrics, metrics)
    out = evocore.default_folder(experiment) if output.out is None else output.out
    output.check_export(experiment, out)
    if machine.dry_run:
        for note in () if output.quiet else experiment.data_notes:
            say(note)
        present_plan([experiment], out, machine, output)
        return
    size = evocore.estimate(experiment, machine.threads)
    # A second process would spoil the throughput that `run` reports.
    aside = size.threads > 1 and size.memory < SMALL_JOB and experiment.command != "run"
    with drawing(output, aside) as draw:
        result = evocore.execute(
            experiment,
            threads=machine.threads,
            out=out,
            client=machine.scheduler,
            progress=not output.quiet,
        )
        answer = analyse(result) if analyse else None
        folder = result.folder or Path(out)
        if answer:
            answer.save(folder, plot=False)
        draw(folder)
    if answer:
        present_analysis(answer, folder, output, chosen=metrics is not None)
    else:
        present_result(result, metrics, output)
