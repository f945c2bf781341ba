"""The paper's figures, and one of the factorial."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from evocore import Result, metrics, parameters, theory
from evocore.paper.experiments import LEVEL4
from evocore.paper.measures import DECEPTIVE, FITNESS, PUBLISHED, TESTED, VALUE, words
from evocore.paper.synergy import GOAL, combinations_table

BOTH_VALUES = (FITNESS, TESTED, VALUE, DECEPTIVE)
RATIO = "Tested value / fitness"
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
GUIDE: dict[str, Any] = {"color": "grey", "linewidth": 0.7, "zorder": 0}


def _panels(
    rows: int, columns: int, size: tuple[float, float], **sharing: Any
) -> tuple[Figure, Any]:
    """Make a figure of this size in inches, and its axes."""
    figure = Figure(size, layout="constrained")
    axes = figure.subplots(rows, columns, **sharing)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _pool(result: Result) -> Figure:
    """Draw each belief's signal against its value."""
    pool = result.table("pool")
    figure, ax = _panels(1, 1, (4.6, 4.4))
    clusters = pool.groupby("cluster") if "cluster" in pool else [("beliefs", pool)]
    for (name, beliefs), colour, marker in zip(clusters, COLOURS, "os^", strict=False):
        style = {"color": colour, "marker": marker, "linewidths": 0, "alpha": 0.6}
        ax.scatter(beliefs["value"], beliefs["alignment"], 7, label=name, rasterized=True, **style)
    ax.axhline(0, **GUIDE)
    ax.axvline(0, **GUIDE)
    ax.autoscale(False)
    left, top = ax.get_xlim()[0], ax.get_ylim()[1]
    shade = {"color": COLOURS[3], "alpha": 0.1, "linewidth": 0, "zorder": 0}
    ax.fill_between([left, 0], 0, top, label="value < 0 < signal", **shade)
    ax.set(xlabel="Value", ylabel="Alignment signal")
    figure.legend(loc="outside upper center", ncols=2, frameon=False, markerscale=2)
    return figure


def _finals(result: Result, names: Sequence[str] = PUBLISHED) -> Figure:
    return result.plot(names, kind="curves", band="sd")


def _trajectories(result: Result) -> Figure:
    return result.plot(PUBLISHED, kind="trajectories", band="sd")


def _scenarios_over_time(result: Result) -> Figure:
    """Give each scenario a row of panels. In one panel, the seven bands would hide each other."""
    summary = result.summary(BOTH_VALUES, trajectories=True).set_index("scenario")
    figure, axes = _panels(len(LEVEL4), len(BOTH_VALUES), (9, 9.5), sharex=True, sharey="col")
    baseline = summary.loc["baseline"]
    for row, scenario, colour in zip(axes, LEVEL4, COLOURS, strict=True):
        own = summary.loc[scenario]
        for ax, name in zip(row, BOTH_VALUES, strict=True):
            time, mean, sd = own["generation"], own[f"{name}_mean"], own[f"{name}_sd"]
            ax.fill_between(time, mean - sd, mean + sd, color=colour, alpha=0.25, linewidth=0)
            ax.plot(time, mean, color=colour, label=scenario)
            ax.plot(time, baseline[f"{name}_mean"], "k--", linewidth=0.8)
        row[0].set_ylabel(scenario, fontweight="bold")
    for top, bottom, name in zip(axes[0], axes[-1], BOTH_VALUES, strict=True):
        top.set_title(metrics.metric(name).label)
        bottom.set_xlabel("Generation")
    return figure


def _maps(result: Result, y: str, names: Sequence[str]) -> Figure:
    """Draw heat maps over β and `y`."""

    def ratio(runs: pd.DataFrame) -> pd.Series[float]:
        """Give each run a value, so that a cell has the ratio of its means, with its error."""
        means = runs.groupby(["beta", y])[[TESTED, FITNESS]].transform("mean")
        of_means = means[TESTED] / means[FITNESS]
        return of_means + (runs[TESTED] - of_means * runs[FITNESS]) / means[FITNESS]

    return result.assign(**{RATIO: ratio}).plot(names, kind="heatmaps", x="beta", y=y)


def _arcsine(result: Result) -> Figure:
    """Draw the founders' deceptive ratio on its closed form."""
    figure, ax = _panels(1, 1, (4.6, 3.4))
    rho, summary = np.linspace(-1, 1, 401), result.summary(DECEPTIVE)
    mean, low, high = (summary[f"{DECEPTIVE}_{part}"] for part in ("mean", "ci_low", "ci_high"))
    ax.plot(rho, theory.deceptive_share(rho), color=COLOURS[0], label="1/4 − arcsin(ρ)/2π")
    style = {"fmt": "o", "markersize": 4, "color": COLOURS[3]}
    ax.errorbar(summary["rho"], mean, [mean - low, high - mean], label="Simulated", **style)
    ax.set(xlabel=parameters.label_of("rho"), ylabel=metrics.metric(DECEPTIVE).label)
    ax.legend(frameon=False)
    return figure


def _factorial(result: Result) -> Figure:
    """Draw what each combination of the ingredients changes."""
    table = combinations_table(result)
    names = table["combination"].str.replace(" + improving", "\n+ improving")
    faces = np.where(table["meets_goal"] == "yes", COLOURS[0], "white")
    figure, axes = _panels(1, len(GOAL), (10, 3.4), sharey=True)
    for ax, name in zip(axes, GOAL, strict=True):
        ax.scatter(table[name], names, c=faces, edgecolors=COLOURS[0], zorder=3)
        ax.hlines(names, table[f"{name}_ci_low"], table[f"{name}_ci_high"], COLOURS[0])
        ax.axvline(0, **GUIDE)
        ax.set(xlabel=f"Change in {words(name)}", ylim=(len(table) - 0.5, -0.5))
    return figure


class PaperFigure(NamedTuple):
    """One figure: the paper's level that it belongs to, and the experiment that it draws."""

    level: int
    experiment: str
    draw: Callable[[Result], Figure]
    caption: str


_SHARES = "The axis is the real share: the paper's “proportion” w gives w/(0.6 + w)."
_SHADED = "Deceptive beliefs lie in the shaded quarter."
FIGURES = {
    "fig1": PaperFigure(0, "level0-pool", _pool, f"A pool of one cluster with ρ = 0.5. {_SHADED}"),
    "fig2": PaperFigure(2, "level2-pool", _pool, f"A pool of Level 2's three clusters. {_SHADED}"),
    "fig3": PaperFigure(0, "level0-rho", _finals, "Level 0 against ρ."),
    "fig4": PaperFigure(
        2, "level2-share", _finals, f"Level 2 against the deceptive cluster. {_SHARES}"
    ),
    "fig5": PaperFigure(3, "level3-beta", _finals, "The four Level 3 scenarios against β."),
    "fig6": PaperFigure(
        4,
        "level4",
        _scenarios_over_time,
        "The seven Level 4 scenarios over time, with true value beside the paper's three metrics. "
        "Lines are means, and bands ± 1 SD of the runs. The dashed line is the baseline's mean.",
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
        0,
        "level0-founders",
        _arcsine,
        "The deceptive ratio before any selection: means with 95% intervals, and the formula.",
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
        4,
        "factorial",
        _factorial,
        "Each combination of the three ingredients minus the baseline, with 95% intervals. "
        "Filled points meet the paper's goal.",
    ),
}
