"""The command that times this machine."""

from datetime import datetime
from typing import Annotated

import typer

import evocore
from evocore_cli.options import OUTPUT, Json, NoPlot, Quiet, Threads, option
from evocore_cli.present import rate
from evocore_cli.terminal import say, show, show_json_rows, show_table


def bench(
    *,
    population: Annotated[
        str, typer.Option(metavar="N", help="Populations to time, as a list or range.")
    ] = "log:100:1e7:6",
    mutation_rate: Annotated[
        str, typer.Option(metavar="X", help="Mutation rates to time, as a list or range.")
    ] = "0,0.01",
    threads: Threads = None,
    out: Annotated[
        str | None,
        option(OUTPUT, "A new or empty folder. Default: results/bench-DATE-TIME.", metavar="DIR"),
    ] = None,
    no_plot: NoPlot = False,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Measure throughput, memory and scaling on this machine.

    \b
    Example:  evocore bench --population 1e3,1e5
    """
    folder = out or f"results/bench-{datetime.now():%Y%m%d-%H%M%S}"
    found = evocore.bench(
        population=population,
        mutation_rate=mutation_rate,
        threads=threads,
        out=folder,
        plot=not no_plot,
        progress=not quiet,
    )
    table = found.table
    if json:
        show_json_rows({"command": "bench", "folder": folder}, table)
    else:
        columns = {
            "population": [f"{each:,}" for each in table["population"]],
            "mutation rate": [f"{each:g}" for each in table["mutation_rate"]],
            "threads": list(map(str, table["threads"])),
            "runs/s": list(map(rate, table["runs_per_second"])),
            "model-generations/s": list(map(rate, table["model_generations_per_second"])),
            "peak memory": list(map(evocore.format_bytes, table["peak_memory_bytes"])),
        }
        show_table(columns, 3)
        show(found.method)
    if not quiet:
        say(f"Saved in {folder}.")
