"""The command that ranks parameters by how much they matter."""

from pathlib import Path
from typing import Annotated, Any

import typer

import evocore
from evocore_cli.options import MachineFlags, Metrics, OutputFlags, ParameterFlags, with_flags
from evocore_cli.present import present, present_plan
from evocore_cli.simulate import is_folder, scenario_argument, simulated
from evocore_cli.terminal import show, show_table


@with_flags
def sensitivity(
    scenario: Annotated[
        str | None, scenario_argument("A preset, a TOML file, or this command's own folder.")
    ] = None,
    *,
    samples: Annotated[
        str | None, typer.Option(metavar="N", help="A power of 2. Default: 512.")
    ] = None,
    metrics: Metrics = None,
    output: OutputFlags,
    machine: MachineFlags,
    settings: ParameterFlags,
) -> None:
    """Find which parameters matter most.

    Samples each range or list, and gives Sobol indices with intervals. Each point gets 2 runs
    unless --runs says more.

    \b
    Example:  evocore sensitivity --rho 0:1 --beta log:1:50 --population 50:500
    """
    if scenario and is_folder(scenario):
        given: dict[str, Any] = settings | ({} if samples is None else {"samples": samples})
        answer = evocore.sensitivity(evocore.Result.read(scenario), metrics=metrics, **given)
        out = output.out or scenario
        if machine.dry_run:
            present_plan([answer.experiment], out, machine, output)
            return
        output.check_export(answer.experiment, out)
        folder = answer.save(out, plot=False)
        if folder and not output.no_plot:
            evocore.report(folder, pdf=output.pdf)
        _present(answer, folder, output)
        return
    sources = [scenario] if scenario else []
    experiment = evocore.plan("sensitivity", sources, **{"samples": samples} | settings)
    evocore.Sensitivity.checked(experiment, metrics=metrics)
    done = simulated(experiment, output, machine, lambda it: evocore.Sensitivity.of(it, metrics))
    if done and done.answer:
        _present(done.answer, done.folder, output)


def _present(answer: evocore.Sensitivity, folder: Path | None, output: OutputFlags) -> None:
    def readable() -> None:
        rows = answer.table[answer.table["metric"].isin(answer.headline)]
        show(answer.statement, "bold")
        show_table(evocore.export.readable(rows), 2)
        if len(rows) < len(answer.table):
            show(f"{len(rows)} of {len(answer.table):,} rows are shown; --format csv prints all.")
        show(answer.method)

    facts = {
        "command": "sensitivity",
        "folder": folder,
        "cells": answer.experiment.cell_count,
        "runs": answer.experiment.run_count,
        "computed": answer.result.computed,
        "seconds": answer.result.seconds,
        "method": answer.method,
        "statement": answer.statement,
        "noise": answer.noise,
    }
    present(output, facts, lambda _: answer.table, readable)
