"""What the commands print: a table to read, JSON, or a table for another program."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

lazy import pandas as pd

import evocore
from evocore_cli.options import MachineFlags, OutputFlags
from evocore_cli.terminal import say, show, show_file, show_json, show_json_rows, show_table

MOST_ROWS = 40


def present(
    output: OutputFlags,
    facts: Mapping[str, Any],
    table: Callable[[str], Any],
    readable: Callable[[], None],
) -> None:
    """Print in the form that the flags ask for. `table` is built for a format, if needed."""
    if output.export:
        evocore.export.export(table(evocore.export.format_of(output.export)), output.export)
    if output.json:
        show_json_rows(facts, table("json"))
    elif output.format:
        for text in evocore.export.stream(table(output.format), output.format):  # type: ignore[arg-type]
            show_file(text)
    else:
        readable()
    if facts["folder"] is None:
        say(
            "Nothing was saved, since the folder holds more runs. Give another --out to save these."
        )
    elif not output.quiet:
        page = "" if output.no_plot else "; open report.html for the figures"
        say(f"Saved in {facts['folder']}{page}.")


def present_result(result: evocore.Result, metrics: str | None, output: OutputFlags) -> None:
    facts = _facts(result.experiment.command, result)
    if result.experiment.command == "run":
        facts |= _speed(result)

    def readable() -> None:
        overview = result.overview(metrics)
        show(overview.title, "bold")
        show_table(overview.columns, len(overview.columns.keys() & result.experiment.factors) or 1)
        show(overview.note)
        if runs := facts.get("runs_per_second"):
            show(
                f"Throughput: {rate(runs)} runs/s, {rate(facts['model_generations_per_second'])} "
                f"model-generations/s ({result.computed:,} run{'s' * (result.computed > 1)} "
                f"in {result.seconds:.3g} s)."
            )
        if "peak_memory_bytes" in facts:
            show(f"Peak memory: {evocore.format_bytes(facts['peak_memory_bytes'])}.")

    def table(format: str) -> pd.DataFrame:
        for_a_page = metrics is None and format == "latex"
        return result.summary(result.headline if for_a_page else metrics)

    present(output, facts, table, readable)


def present_analysis(
    analysis: evocore.Analysis, folder: Path | None, output: OutputFlags, chosen: bool
) -> None:
    """`chosen` says that the user picked the metrics, so that none may be left out."""
    table, statement = analysis.table, analysis.statement
    command = "compare" if analysis.name == "comparison" else analysis.name
    facts = _facts(command, analysis.result) | {"folder": folder, "method": analysis.method}

    def readable() -> None:
        if statement:
            show(statement, "bold")
        else:
            leading = table["metric"].isin(analysis.headline)
            few = table if chosen or len(table) <= 24 else table[leading]
            # Each metric keeps its first rows, which for effects are the largest.
            few = few.groupby("metric").head(max(MOST_ROWS // max(few["metric"].nunique(), 1), 1))
            show_table(evocore.export.readable(few.head(MOST_ROWS)), 2 + ("baseline" in table))
            if (shown := min(len(few), MOST_ROWS)) < len(table):
                show(f"{shown} of {len(table):,} rows are shown; --format csv prints all.")
        show(analysis.method)

    present(
        output, facts | ({"statement": statement} if statement else {}), lambda _: table, readable
    )


def present_plan(
    experiments: Iterable[evocore.Experiment],
    folder: Path | str,
    machine: MachineFlags,
    output: OutputFlags,
) -> None:
    """What `--dry-run` prints."""
    estimates = [evocore.estimate(each, machine.threads) for each in experiments]
    largest = max(estimates, key=lambda each: each.memory)
    facts = {
        "cells": sum(each.cells for each in estimates),
        "runs": sum(each.runs for each in estimates),
        "threads": largest.threads,
        "memory_bytes": largest.memory,
        "available_bytes": largest.available,
        "fits": all(each.fits for each in estimates),
        "folder": folder,
    }
    if output.json:
        show_json(facts)
        return
    memory, available = map(evocore.format_bytes, (largest.memory, largest.available))
    show(f"Cells: {facts['cells']:,}\nRuns: {facts['runs']:,}\nThreads: {largest.threads}")
    verdict = "" if facts["fits"] else ", so it does not fit"
    show(f"Memory: about {memory} of the {available} available{verdict}\nFolder: {folder}")


def _facts(command: str, result: evocore.Result) -> dict[str, Any]:
    return {
        "command": command,
        "folder": result.folder,
        "cells": result.experiment.cell_count,
        "runs": result.experiment.run_count,
        "computed": result.computed,
        "seconds": result.seconds,
    }


def _speed(result: evocore.Result) -> dict[str, Any]:
    parameters = result.experiment.scenarios[0].parameters
    rate = result.computed / result.seconds if result.computed and result.seconds else None
    work = parameters.population * parameters.generations
    return {
        "runs_per_second": rate,
        "model_generations_per_second": rate and rate * work,
        "peak_memory_bytes": evocore.peak_memory(),
    }


def rate(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.12g}"
