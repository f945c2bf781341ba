"""The paper's figures, and one of the factorial."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import truediv
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from evocore import theory
from evocore.figures import bands, canvas, marks
from evocore.figures.canvas import label
from evocore.figures.pool import pool_scatter
from evocore.metrics import metric
from evocore.paper.claims import DECEPTIVE, FITNESS, TESTED, VALUE
from evocore.paper.quantities import Readout
from evocore.paper.synergy import GOAL, combinations_table, words
from evocore.result import Result
from evocore.stats.intervals import PointEstimate

TRIPTYCH = (FITNESS, TESTED, DECEPTIVE)
BOTH_VALUES = (FITNESS, TESTED, VALUE, DECEPTIVE)
RATIO = "Value / fitness"


def _pool(result: Result) -> Figure:
    assert result.pool is not None
    figure, axes = canvas.panels(size=(5.0, 4.2))
    clusters = result.experiment.scenarios[0].nested()["clusters"]
    centres = {name: (cluster["mu_v"], cluster["mu_a"]) for name, cluster in clusters.items()}
    pool_scatter(axes[0, 0], result.pool, centres=centres, marked=False)
    return canvas.finish(figure, None, f"One pool of {len(result.pool):,} beliefs.")


def _finals(result: Result, metrics: Sequence[str] = TRIPTYCH) -> Figure:
    return result.plot(metrics, kind="curves", band="sd")


def _trajectories(result: Result, metrics: Sequence[str] = TRIPTYCH) -> Figure:
    return result.plot(metrics, kind="trajectories", band="sd")


def _maps(result: Result, names: Sequence[str]) -> Figure:
    """Means over β and one other factor."""
    (_, betas), (factor, levels) = result.experiment.varying.items()
    runs, cells = Readout(result), [{"beta": x, factor: y} for y in levels for x in betas]
    means = {name: [runs.mean(name, **cell) for cell in cells] for name in TRIPTYCH}
    means[RATIO] = list(map(truediv, means[TESTED], means[FITNESS], strict=True))
    figure, axes = canvas.panels(1, len(names), size=(4.0, 3.1) if len(names) > 1 else (4.8, 3.6))
    for ax, name in zip(axes.flat, names, strict=True):
        estimate = PointEstimate(*np.array([each.estimate for each in means[name]]).T)
        margin = np.median(estimate.interval()[1] - estimate.value)
        marks.heat_map(
            ax,
            betas,
            np.round(levels, 2),
            estimate.value.reshape(len(levels), -1),
            marks.ColourScale.of(estimate.value, [margin], signed=name != DECEPTIVE),
            metric=name,
            xlabel=label("beta"),
            ylabel=label(factor),
            title=(name if name == RATIO else metric(name).label)
            + (f" (±{margin:.2g})" if margin > 0 else ""),
        )
    meaning = bands.meaning(result.experiment.sampling.runs, "ci", "Titles give the median")
    return canvas.finish(figure, None, f"Final generation. {meaning}")


def _arcsine(result: Result) -> Figure:
    figure, axes = canvas.panels(size=(5.0, 3.4))
    rho, summary = np.linspace(-1, 1, 401), result.summary(DECEPTIVE)
    marks.curve(
        axes[0, 0],
        rho,
        theory.deceptive_share(rho),
        name="1/4 − arcsin(ρ)/2π",
        xlabel=label("rho"),
        ylabel=metric(DECEPTIVE).label,
    )
    mean = summary[f"{DECEPTIVE}_mean"]
    margin = [mean - summary[f"{DECEPTIVE}_ci_low"], summary[f"{DECEPTIVE}_ci_high"] - mean]
    axes[0, 0].errorbar(summary["rho"], mean, margin, fmt="none", color=canvas.colour(3))
    axes[0, 0].plot(
        summary["rho"], mean, "o", ms=4, color=canvas.colour(3), label="Simulated founders"
    )
    return canvas.finish(
        figure, None, bands.meaning(result.experiment.sampling.runs, "ci", "Bars:")
    )


def _factorial(result: Result) -> Figure:
    table = combinations_table(Readout(result))
    figure, axes = canvas.panels(1, len(GOAL), size=(3.6, 3.2), sharey=True)
    for ax, name in zip(axes.flat, GOAL, strict=True):
        low, high = table[f"{name}_ci_low"], table[f"{name}_ci_high"]
        met = table["meets_goal"] == "yes"
        xlabel = f"Change in {words(name)}"
        marks.intervals(ax, table["combination"], table[name], low, high, filled=met, xlabel=xlabel)
    meaning = bands.meaning(result.experiment.sampling.runs, "ci", "Bars:")
    note = f"Against level4 with none of the three. {meaning} Filled: meets the paper's goal."
    return canvas.finish(figure, None, note)


class Plate(NamedTuple):
    level: int
    experiment: str
    draw: Callable[[Result], Figure]
    caption: str


_SHARES = "The axis is the real share: the paper's “proportion” w gives w/(0.6 + w)."
PLATES = {
    "fig1": Plate(0, "level0-pool", _pool, "Beliefs from one cluster with ρ = 0.5."),
    "fig2": Plate(2, "level2-pool", _pool, "Beliefs from the three clusters of Levels 2 to 4."),
    "fig3": Plate(0, "level0-rho", _finals, "Level 0 against ρ."),
    "fig4": Plate(2, "level2-share", _finals, f"Level 2 against the deceptive cluster. {_SHARES}"),
    "fig5": Plate(3, "level3-beta", _finals, "The four Level 3 scenarios against β."),
    "fig6": Plate(
        4,
        "level4",
        partial(_trajectories, metrics=BOTH_VALUES),
        "The seven Level 4 scenarios over time, with true value beside the paper's three panels.",
    ),
    "fig7": Plate(
        4,
        "level4",
        partial(_finals, metrics=BOTH_VALUES),
        "Where the Level 4 scenarios end, with true value beside the paper's three panels.",
    ),
    "figS1": Plate(
        0, "level0-trajectories", _trajectories, "Level 0 over time at three values of ρ."
    ),
    "figS2": Plate(
        2,
        "level2-grid",
        partial(_maps, names=TRIPTYCH),
        f"Level 2 over β and the deceptive cluster. {_SHARES}",
    ),
    "figS3": Plate(
        2,
        "level2-grid",
        partial(_maps, names=[RATIO]),
        "Mean tested value over mean fitness, on the same grid.",
    ),
    "figS4": Plate(
        3,
        "level3-questions",
        _finals,
        "The four Level 3 scenarios against the number of questions.",
    ),
    "figS5": Plate(0, "level0-founders", _arcsine, "The deceptive ratio before any selection."),
    "figS6": Plate(0, "level0-beta", _finals, "Level 0 against β."),
    "figS7": Plate(
        1, "level1-grid", partial(_maps, names=[FITNESS, TESTED, RATIO]), "Level 1 over β and ρ."
    ),
    "figS8": Plate(2, "level2-beta", _finals, "Level 2 against β."),
    "factorial": Plate(4, "factorial", _factorial, "Each combination of the three ingredients."),
}
