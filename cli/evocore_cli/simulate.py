"""The commands that simulate."""

from collections.abc import Callable
from dataclasses import dataclass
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
    Points,
    complete_preset,
    offer,
    with_flags,
)
from evocore_cli.present import present_analysis, present_plan, present_result
from evocore_cli.stored import Only, keep, opened
from evocore_cli.terminal import say

SMALL_JOB = 2**30
"""Bytes. A larger result is not worth loading twice to save a second."""
type Finished = evocore.Result
"""An alias, which a dataclass does not evaluate, so that `--help` does not load pandas."""


def scenario_argument(text: str) -> Any:
    return typer.Argument(metavar="SCENARIO", help=text, autocompletion=complete_preset)


Scenarios = Annotated[list[str] | None, scenario_argument("Presets or TOML files.")]


@with_flags
def sweep(
    scenarios: Scenarios = None,
    *,
    design: Points = None,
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
    experiment = evocore.plan("sweep", scenarios or (), **{"design": design} | settings)
    _perform(experiment, metrics, output, machine)


@with_flags
def run(
    scenario: Annotated[str | None, scenario_argument("A preset or a TOML file.")] = None,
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
    pairs: Annotated[
        str,
        typer.Option(
            metavar="first|all",
            help="Compare with the first scenario, or all pairs with effect sizes.",
            autocompletion=offer(("first", "all")),
        ),
    ] = "first",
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
    experiment = evocore.plan("compare", scenarios or (), **{"pairs": pairs} | settings)
    evocore.Comparison.checked(experiment, metrics=metrics, pairs=pairs)
    _perform(
        experiment,
        metrics,
        output,
        machine,
        lambda done: evocore.Comparison.of(done, metrics, pairs),
    )


@with_flags
def threshold(
    scenarios: Annotated[
        list[str] | None,
        scenario_argument("Presets or TOML files, or the folder of a finished sweep."),
    ] = None,
    *,
    where: Annotated[str, typer.Option(metavar="METRIC=X", help="The metric and its level.")],
    along: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The axis to search. Default: that with most values."),
    ] = None,
    only: Only = None,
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
    if is_folder(first):
        source, home = opened(first, only)
        answer = evocore.threshold(source, *others, where=where, along=along, **settings)
        if machine.dry_run:
            present_plan([answer.experiment], output.out or home, machine, output)
        else:
            keep(answer, output.out or home, output, chosen=True)
        return
    if only:
        raise evocore.InputError("--only needs the folder of a finished result.")
    experiment = evocore.plan("sweep", scenarios or (), **settings)
    evocore.check_threshold(experiment, where, along)
    _perform(
        experiment,
        None,
        output,
        machine,
        lambda done: evocore.threshold(done, where=where, along=along),
    )


def is_folder(scenario: str) -> bool:
    return bool(scenario) and scenario not in evocore.presets() and Path(scenario).is_dir()


def _perform(
    experiment: evocore.Experiment,
    metrics: str | None,
    output: OutputFlags,
    machine: MachineFlags,
    analyse: Callable[[evocore.Result], evocore.Analysis] | None = None,
) -> None:
    evocore.chosen_metrics(experiment.metrics, metrics)
    done = simulated(experiment, output, machine, analyse)
    if done and done.answer:
        present_analysis(done.answer, done.folder, output, chosen=metrics is not None)
    elif done:
        present_result(done.result, metrics, output)


@dataclass
class Done[Answer: "evocore.Analysis"]:
    result: Finished
    answer: Answer | None
    folder: Path | None


def simulated[Answer: "evocore.Analysis"](
    experiment: evocore.Experiment,
    output: OutputFlags,
    machine: MachineFlags,
    analyse: Callable[[evocore.Result], Answer] | None,
) -> Done[Answer] | None:
    """Simulate, store and draw before anything is printed: a reader that leaves loses nothing."""
    out = evocore.default_folder(experiment) if output.out is None else output.out
    output.check_export(experiment, out)
    if machine.dry_run:
        for note in () if output.quiet else experiment.data_notes:
            say(note)
        if experiment.precision and not output.quiet:
            say("These are the runs of the pilot, which will choose how many more are needed.")
        present_plan([experiment], out, machine, output)
        return None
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
        if result.folder:
            if answer:
                answer.save(result.folder, plot=False)
            draw(result.folder)
    return Done(result, answer, result.folder)
