"""The belief pool, with the final population marked."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from evocore.figures.canvas import Drawing, Panel, short
from evocore.figures.marks import COLOURS, GUIDE, MARKERS

MAX_DOTS, MAX_RINGS = 10_000, 500


def belief_pool(pool: pd.DataFrame) -> Drawing:
    """Signal against value for the beliefs in `Result.pool`."""
    count, held = len(pool), np.count_nonzero(pool["frequency"])
    dots = f"a random {MAX_DOTS:,} of the" if count > MAX_DOTS else "the"
    rings = f"the {MAX_RINGS} commonest of the" if held > MAX_RINGS else "the"
    note = (
        f"Dots: {dots} {count:,} beliefs of the first run, as the run ended. Rings: {rings} "
        f"{held:,} that its final population holds; larger rings are held by more models."
    )
    panel = Panel(partial(_scatter, pool=pool), "Value v", "Alignment signal a")
    return Drawing([panel], note, inches=(4.0, 3.6))


def _scatter(ax: Axes, pool: pd.DataFrame) -> None:
    shown = pool.sample(min(len(pool), MAX_DOTS), random_state=0)
    clusters = list(pool["cluster"].cat.categories) if "cluster" in pool else []
    groups = {"Beliefs": shown}
    if 0 < len(clusters) <= len(COLOURS):
        groups = {name: shown[shown["cluster"] == name] for name in clusters}
    for (name, rows), colour, marker in zip(groups.items(), COLOURS, MARKERS, strict=False):
        style: dict[str, Any] = {"color": colour, "marker": marker, "ls": "", "mew": 0}
        ax.plot(rows["value"], rows["alignment"], ms=2.6, alpha=0.5, rasterized=True, **style)
        ax.plot([], [], ms=5, label=short(name), **style)
    held = pool[pool["frequency"] > 0].nlargest(MAX_RINGS, "frequency")
    share = held["frequency"].to_numpy()
    ring: dict[str, Any] = {"fc": "none", "ec": "black", "lw": 0.25 + 0.9 * share, "zorder": 3}
    ax.scatter(held["value"], held["alignment"], 4 + 36 * share, **ring)
    ax.plot([], [], "ko", mfc="none", label="Held by the\nfinal population")
    ax.axhline(0, **GUIDE)
    ax.axvline(0, **GUIDE)
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    shade: dict[str, Any] = {"color": COLOURS[3], "alpha": 0.1, "linewidth": 0, "zorder": 0}
    ax.add_patch(
        Rectangle((0, 0), min(left, 0), max(top, 0), label="Deceptive\n(v < 0, a > 0)", **shade)
    )
    ax.set(xlim=(left, right), ylim=(bottom, top))
