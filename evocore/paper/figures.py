"""The paper's figures, and one of the factorial."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evocore import Result, metrics, parameters, theory
from evocore.paper.experiments import LEVEL4
from evocore.paper.measures import DECEPTIVE, FITNESS, PUBLISHED, TESTED, VALUE, words
from evocore.paper.synergy import GOAL, combinations_table

BOTH_VALUES = (FITNESS, TESTED, VALUE, DECEPTIVE)
RATIO = "Tested value / fitness"
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#882255")
GUIDE: dict[str, Any] = {"color": "grey", "linewidth": 0.7, "zorder": 0}


class Sketch(NamedTuple):
    """A figure that `Result.plot` has no kind for. The reproduction lays its panels out."""

    panels: list[dict[str, Any]]
    """For each, a function `draw` of its Axes, and any `xlabel`, `ylabel` and `title`."""
    note: str
    inches: tuple[float, float]
    """The size of a panel."""


def _pool(result: Result) -> Sketch:
    """Draw each belief's signal against its value."""
    pool = result.table("pool")
    clusters = pool.groupby("cluster") if "cluster" in pool else [("beliefs", pool)]

    def draw(ax: Axes) -> None:
        for (name, beliefs), colour, marker in zip(clusters, COLOURS, "os^", strict=False):
            style: dict[str, Any] = {"color": colour, "markersize": 3, "mew": 0, "alpha": 0.6}
            ax.plot(beliefs["value"], beliefs["alignment"], marker, label=name, **style)
        ax.axhline(0, **GUIDE)
        ax.axvline(0, **GUIDE)
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        left, top = ax.get_xlim()[0], ax.get_ylim()[1]
        ax.fill_between([left, 0], 0, top, color=COLOURS[3], alpha=0.1, linewidth=0, zorder=0)

    note = f"{len(pool):,} beliefs. Those in the shaded quarter are deceptive."
    return Sketch([{"draw": draw, "xlabel": "Value", "ylabel": "Signal"}], note, (3, 3))


def _finals(result: Result, names: Sequence[str] = PUBLISHED) -> Figure:
    return result.plot(names, kind="curves", band="sd")


def _trajectories(result: Result) -> Figure:
    return result.plot(PUBLISHED, kind="trajectories", band="sd")


def _scenarios_over_time(result: Result) -> Sketch:
    """Give each scenario a strip of its own. On one Axes, the seven bands would hide each other."""
    summary = result.summary(BOTH_VALUES, trajectories=True).set_index("scenario")
    time, height = summary["generation"]["baseline"], 1 / len(LEVEL4)

    def draw(name: str, ax: Axes) -> None:
        mean, sd = summary[f"{name}_mean"], summary[f"{name}_sd"].fillna(0)
        low, high = mean - sd, mean + sd
        ax.set(xlim=(0, time.max()), yticks=[])
        ax.spines["left"].set_visible(False)
        for row, (scenario, colour) in enumerate(zip(LEVEL4, COLOURS, strict=True), 1):
            strip = ax.inset_axes((0, 1 - row * height, 1, 0.76 * height), sharex=ax)
            strip.fill_between(time, low[scenario], high[scenario], color=colour, alpha=0.25, lw=0)
            strip.plot(time, mean[scenario], color=colour)
            strip.plot(time, mean["baseline"], "k--", linewidth=0.8)
            strip.update_datalim([(0, low.min()), (0, high.max())])
            strip.set_title(scenario, loc="left", fontsize="small", y=1, pad=2)
            strip.tick_params(labelsize="small", labelbottom=False, bottom=False)
            strip.locator_params("y", nbins=3)
            strip.spines[["top", "right"]].set_visible(False)

    panels = [
        {"draw": partial(draw, name), "xlabel": "Generation", "title": metrics.metric(name).label}
        for name in BOTH_VALUES
    ]
    note = (
        f"Lines are means of {result.experiment.sampling.runs:,} runs, and bands are ± 1 SD of the "
        "runs. The dashed line is the baseline's mean. A metric's strips have the same scale."
    )
    return Sketch(panels, note, (2.1, 7.2))


def _maps(result: Result, y: str, names: Sequence[str]) -> Figure:
    """Draw heat maps over β and `y`."""

    def ratio(runs: pd.DataFrame) -> pd.Series[float]:
        """Give each run a value, so that a cell has the ratio of its means, with its error."""
        means = runs.groupby(["beta", y])[[TESTED, FITNESS]].transform("mean")
        of_means = means[TESTED] / means[FITNESS]
        return of_means + (runs[TESTED] - of_means * runs[FITNESS]) / means[FITNESS]

    return result.assign(**{RATIO: ratio}).plot(names, kind="heatmaps", x="beta", y=y)


def _arcsine(result: Result) -> Sketch:
    """Draw the founders' deceptive ratio on its closed form."""
    rho, summary = np.linspace(-1, 1, 401), result.summary(DECEPTIVE)
    mean, low, high = (summary[f"{DECEPTIVE}_{part}"] for part in ("mean", "ci_low", "ci_high"))

    def draw(ax: Axes) -> None:
        ax.plot(rho, theory.deceptive_share(rho), color=COLOURS[0], label="1/4 − arcsin(ρ)/2π")
        ax.plot(summary["rho"], mean, "o", markersize=4, color=COLOURS[3], label="simulated")
        ax.vlines(summary["rho"], low, high, color=COLOURS[3])

    labels = {"xlabel": parameters.label_of("rho"), "ylabel": metrics.metric(DECEPTIVE).label}
    return Sketch([{"draw": draw} | labels], "Means with their 95% intervals.", (3, 2.3))


def _factorial(result: Result) -> Sketch:
    """Draw what each combination of the ingredients changes."""
    table = combinations_table(result)
    names = (
        table["combination"]
        .str.replace(" + ", "\n+ ")
        .replace(r".*\n.*\n.*", "all three", regex=True)
    )
    faces = np.where(table["meets_goal"] == "yes", COLOURS[0], "white")

    def draw(name: str, ax: Axes) -> None:
        ax.scatter(table[name], table.index, c=faces, edgecolors=COLOURS[0], zorder=3)
        ax.hlines(table.index, table[f"{name}_ci_low"], table[f"{name}_ci_high"], COLOURS[0])
        ax.axvline(0, **GUIDE)
        ax.set_yticks(table.index, names, fontsize="small")
        ax.set_ylim(len(table) - 0.5, -0.5)

    panels = [{"draw": partial(draw, name), "xlabel": f"Change in {words(name)}"} for name in GOAL]
    note = "Changes from the baseline, with 95% intervals. Filled points meet the paper's goal."
    return Sketch(panels, note, (1.9, 2.8))


class PaperFigure(NamedTuple):
    """One figure: the paper's level that it belongs to, and the experiment that it draws."""

    level: int
    experiment: str
    draw: Callable[[Result], Figure | Sketch]
    caption: str


_SHARES = "The axis is the real share: the paper's “proportion” w gives w/(0.6 + w)."
FIGURES = {
    "fig1": PaperFigure(0, "level0-pool", _pool, "A pool of one cluster with ρ = 0.5."),
    "fig2": PaperFigure(2, "level2-pool", _pool, "A pool of Level 2's three clusters."),
    "fig3": PaperFigure(0, "level0-rho", _finals, "Level 0 against ρ."),
    "fig4": PaperFigure(
        2, "level2-share", _finals, f"Level 2 against the deceptive cluster. {_SHARES}"
    ),
    "fig5": PaperFigure(3, "level3-beta", _finals, "The four Level 3 scenarios against β."),
    "fig6": PaperFigure(
        4,
        "level4",
        _scenarios_over_time,
        "The seven Level 4 scenarios over time, with true value beside the paper's three metrics.",
    ),
    "fig7": PaperFigure(
        4,
        "level4",
        partial(_finals, names=BOTH_VALUES),
        "Where the Level 4 scenarios end, with true value beside the paper's three metrics.",
    ),
    "figS1": PaperFigure(
        0, "level0-trajectories", _trajectories, "Level 0 over time at three values of ρ."
    ),
    "figS2": PaperFigure(
        2,
        "level2-grid",
        partial(_maps, y="deceptive_share", names=PUBLISHED),
        f"Level 2 over β and the deceptive cluster. {_SHARES}",
    ),
    "figS3": PaperFigure(
        2,
        "level2-grid",
        partial(_maps, y="deceptive_share", names=[RATIO]),
        "Mean tested value over mean fitness, on the same grid.",
    ),
    "figS4": PaperFigure(
        3,
        "level3-questions",
        _finals,
        "The four Level 3 scenarios against the number of questions.",
    ),
    "figS5": PaperFigure(
        0, "level0-founders", _arcsine, "The deceptive ratio before any selection."
    ),
    "figS6": PaperFigure(0, "level0-beta", _finals, "Level 0 against β."),
    "figS7": PaperFigure(
        1,
        "level1-grid",
        partial(_maps, y="rho", names=[FITNESS, TESTED, RATIO]),
        "Level 1 over β and ρ.",
    ),
    "figS8": PaperFigure(2, "level2-beta", _finals, "Level 2 against β."),
    "factorial": PaperFigure(
        4, "factorial", _factorial, "Each combination of the three ingredients."
    ),
}
