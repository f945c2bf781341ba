"""The command that times this machine."""

from datetime import datetime
from typing import Annotated

import typer

import evocore
from evocore_cli.options import OUTPUT, Json, NoPlot, Quiet, Threads, option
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
        memory = table["peak_memory_bytes"].map(evocore.format_bytes)
        keys = ["population", "mutation_rate", "threads"]
        rates = ["runs_per_second", "model_generations_per_second"]
        shown = table[keys + rates].assign(peak_memory=memory)
        show_table(evocore.export.readable(shown), len(keys))
        show(found.method)
    if not quiet:
        say(f"Saved in {folder}.")
