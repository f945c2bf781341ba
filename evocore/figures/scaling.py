"""How throughput and memory scale on one machine."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from evocore.figures.canvas import Panels, colour, finish, label, panels


def scaling_plot(table: pd.DataFrame, note: str, ax: Panels | None = None) -> Figure:
    figure, axes = panels(1, 3, ax=ax)
    speed, memory, threads = axes[0]
    most = table["threads"].max()
    for series, (rate, rows) in enumerate(table[table["threads"] == most].groupby("mutation_rate")):
        style = {"color": colour(series), "marker": "os^Dv"[series % 5], "label": f"{rate:g}"}
        speed.plot(rows["population"], rows["model_generations_per_second"], **style)
        memory.plot(rows["population"], rows["peak_memory_bytes"] / 1e6, **style)
    for each, name in ((speed, "Model-generations per second"), (memory, "Peak memory (MB)")):
        each.set(xscale="log", yscale="log", xlabel=label("population"), ylabel=name)
        # Whole decades, so that a difference of a tenth does not fill the panel.
        low, high = np.log10(each.get_ylim())
        each.set_ylim(10 ** np.floor(low), 10 ** np.ceil(high))
        each.tick_params(which="minor", labelleft=False, labelbottom=False)
    memory.yaxis.set_major_formatter("{x:,.0f}")

    single = table.sort_values("threads", kind="stable").iloc[0]
    setting = ["population", "mutation_rate"]
    same = table[(table[setting] == single[setting]).all(axis=1)].sort_values("threads")
    threads.plot([1, most], [1, most], color="#999999", linestyle=":")
    gain = same["runs_per_second"] / single["runs_per_second"]
    threads.plot(same["threads"], gain, color="black", marker="o")
    threads.set(xlabel="Threads", ylabel="Speed-up (dotted: ideal)", xticks=same["threads"])
    threads.set_title(
        f"N = {single['population']:,.0f}, mutation rate {single['mutation_rate']:g}",
        fontsize="medium",
    )
    return finish(figure, ax, note, label("mutation_rate"))
