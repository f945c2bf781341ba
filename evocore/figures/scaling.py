"""How throughput and memory scale on one machine."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evocore.figures.canvas import Drawing, Panel
from evocore.figures.marks import COLOURS, MARKERS
from evocore.figures.words import label


def scaling(table: pd.DataFrame, note: str) -> Drawing:
    """Speed and memory against population, and speed-up against threads, from `bench`'s table."""
    table = table.assign(megabytes=table["peak_memory_bytes"] / 1e6)
    threads = table["threads"].max()
    single = table.sort_values("threads", kind="stable").iloc[0]

    def by_population(ax: Axes, column: str) -> None:
        rates = table[table["threads"] == threads].groupby("mutation_rate")
        for (rate, rows), colour, marker in zip(rates, COLOURS, MARKERS, strict=False):
            ax.loglog(rows["population"], rows[column], marker, c=colour, ls="-", label=f"{rate:g}")
        # Whole decades, so that a difference of a tenth does not fill the panel.
        low, high = np.log10(ax.get_ylim())
        ax.set_ylim(10 ** np.floor(low), 10 ** np.ceil(high))
        ax.tick_params(which="minor", labelleft=False, labelbottom=False)

    def by_threads(ax: Axes) -> None:
        setting = ["population", "mutation_rate"]
        rows = table[(table[setting] == single[setting]).all(axis=1)].sort_values("threads")
        ax.plot([1, threads], [1, threads], color="#999999", linestyle=":")
        ax.plot(rows["threads"], rows["runs_per_second"] / single["runs_per_second"], "ko-")
        ax.set_xticks(rows["threads"])

    columns = {
        "model_generations_per_second": "Model-generations per second",
        "megabytes": "Peak memory (MB)",
    }
    population, rate = label("population"), label("mutation_rate")
    panels = [
        Panel(partial(by_population, column=column), population, name, legend=rate)
        for column, name in columns.items()
    ]
    title = f"N = {single['population']:,.0f}, mutation rate {single['mutation_rate']:g}"
    return Drawing([*panels, Panel(by_threads, "Threads", "Speed-up (dotted: ideal)", title)], note)
