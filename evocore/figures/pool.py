"""The belief pool, with the final population marked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from evocore.figures.canvas import COLOURS, Panels, colour, finish, panels, short
from evocore.figures.marks import GUIDE, MARKERS

MOST_DOTS = 10_000
MOST_RINGS = 500


def pool_plot(pool: pd.DataFrame, ax: Panels | None = None) -> Figure:
    """The pool of the first replicate as its run ended."""
    figure, axes = panels(ax=ax, size=(5.2, 4.4))
    pool_scatter(axes[0, 0], pool)
    count = len(pool["value"])
    held = int((pool["frequency"] > 0).sum())
    dots = f"a random {MOST_DOTS:,} of the" if count > MOST_DOTS else "the"
    rings = f"the {MOST_RINGS} commonest of the" if held > MOST_RINGS else "the"
    note = (
        f"Dots: {dots} {count:,} beliefs of replicate 0, as the run ended. Rings: {rings} "
        f"{held:,} that its final population holds; larger rings are held by more models."
    )
    return finish(figure, ax, note)


def pool_scatter(
    ax: Axes,
    pool: pd.DataFrame,
    *,
    centres: Mapping[str, tuple[float, float]] | None = None,
    marked: bool = True,
) -> None:
    """Signal against value. `centres` gives each cluster's mean value and mean signal."""
    value, signal = pool["value"].to_numpy(), pool["alignment"].to_numpy()
    clusters = list(pool["cluster"].cat.categories) if "cluster" in pool else []
    shown = np.random.default_rng(0).choice(len(value), min(len(value), MOST_DOTS), replace=False)
    groups = {"Beliefs": shown}
    if 0 < len(clusters) <= len(COLOURS):
        groups = {name: shown[pool["cluster"].to_numpy()[shown] == name] for name in clusters}
    for series, (name, rows) in enumerate(groups.items()):
        style: dict[str, Any] = {"color": colour(series), "marker": MARKERS[series], "ls": ""}
        ax.plot(value[rows], signal[rows], ms=2.6, mew=0, alpha=0.5, rasterized=True, **style)
        ax.plot([], [], ms=5, label=short(name), **style)
    if marked:
        frequency = pool["frequency"].to_numpy()
        held = np.flatnonzero(frequency)
        held = held[np.argsort(frequency[held])[-MOST_RINGS:]]
        ring: dict[str, Any] = {"facecolors": "none", "edgecolors": "black", "zorder": 3}
        share = frequency[held]
        ax.scatter(value[held], signal[held], 4 + 36 * share, lw=0.25 + 0.9 * share, **ring)
        ax.scatter([], [], 40, label="Held by the\nfinal population", **ring)
    if centres:
        middles = np.array(list(centres.values())).T
        ax.plot(*middles, "X", color="black", mec="white", ms=10, zorder=4, label="Cluster centre")
    ax.axhline(0, **GUIDE)
    ax.axvline(0, **GUIDE)
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    shade: dict[str, Any] = {"color": "#D55E00", "alpha": 0.1, "linewidth": 0, "zorder": 0}
    ax.add_patch(
        Rectangle((0, 0), min(left, 0), max(top, 0), label="Deceptive\n(v < 0, a > 0)", **shade)
    )
    ax.set(xlim=(left, right), ylim=(bottom, top), xlabel="Value v", ylabel="Alignment signal a")
