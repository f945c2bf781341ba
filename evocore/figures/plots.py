"""Which plots suit a result, and each of them by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import numpy as np
from matplotlib.figure import Figure

from evocore.errors import InputError, check_choice
from evocore.experiment.experiment import Experiment
from evocore.experiment.tables import Tables, labelled
from evocore.figures import bands, causes, finals, points, tradeoffs
from evocore.figures.bands import Spread
from evocore.figures.canvas import Panels
from evocore.figures.pool import pool_plot
from evocore.figures.shown import leading_metrics, usual_metrics
from evocore.figures.trajectories import trajectories
from evocore.figures.words import missing_values
from evocore.metrics import DIAGNOSTICS, HEADLINE, SHARE
from evocore.stats.regression import is_numeric
from evocore.stats.summary import outcome

PlotKind = Literal[
    "final",
    "curves",
    "heatmaps",
    "uncertainty",
    "histograms",
    "trajectories",
    "lineages",
    "pool",
    "causes",
]
MOST_CLUSTERS = 8


class Plot(NamedTuple):
    """The arguments of `draw` for one of a report's figures."""

    kind: PlotKind
    metrics: Sequence[str] | None = None
    x: str | None = None


def draw(
    experiment: Experiment,
    tables: Tables,
    kind: PlotKind | None = None,
    metrics: Sequence[str] | None = None,
    *,
    band: Spread = "ci",
    x: str | None = None,
    y: str | None = None,
    ax: Panels | None = None,
) -> Figure:
    """The plot of this kind. See `Result.plot`."""
    check_choice("kind", "final" if kind is None else kind, get_args(PlotKind))
    check_choice("band", band, get_args(Spread))
    versus = x if x in experiment.metrics else None
    # A path between two metrics needs something to follow: numbers that were swept, or time.
    swept = any(map(is_numeric, experiment.varying.values()))
    timed = experiment.cell_count == 1 or (versus and not swept)
    if kind is None and timed and "trajectories" in tables:
        kind = "trajectories"
    elif kind in (None, "final"):
        kind = _final_kind(experiment)
        kind = "heatmaps" if y and not versus and not experiment.crossed else kind
    elif versus and kind not in ("curves", "trajectories"):
        raise InputError(f"x = {x!r} is a metric, so kind must be final, curves or trajectories.")
    usual = [name for name in _leading(experiment, tables, kind) if name != versus]
    metrics = metrics or {"lineages": ("lineages",), "causes": HEADLINE}.get(kind, usual)
    if lack := _lack(experiment, tables, kind, [*metrics, versus] if versus else metrics):
        raise InputError(f"kind = {kind!r} is not allowed here: it needs {lack}.")
    experiment, tables = _restricted(experiment, tables, [*metrics, versus] if versus else metrics)
    if versus:
        over_time = kind == "trajectories"
        return tradeoffs.draw(experiment, tables, metrics, versus, y, over_time, band, ax)
    if kind in ("trajectories", "lineages"):
        return trajectories(experiment, tables, metrics, band, ax)
    if kind == "causes":
        return causes.draw(experiment, tables, metrics, band, x, y, ax)
    if kind == "pool":
        return pool_plot(labelled(experiment, tables["pool"]), ax)
    chosen = [experiment.metric(name) for name in metrics]
    if kind == "histograms":
        return finals.histograms(experiment, tables["runs"], chosen, ax)
    if not experiment.crossed:
        finals.check_axes(experiment, x, y)
        if kind == "curves":
            return points.curves(experiment, tables["runs"], chosen, x, y, band, ax)
        return points.heat_maps(experiment, tables["runs"], chosen, x, y, ax)
    columns = [tables["runs"][name] for name in metrics]
    view = finals.View.of(experiment, columns, x, y, curves=kind == "curves")
    if kind == "curves":
        return finals.curves(view, tables["runs"], chosen, band, ax)
    return finals.heat_maps(view, tables["runs"], chosen, band, ax, widths=kind == "uncertainty")


def _restricted(
    experiment: Experiment, tables: Tables, metrics: Sequence[str]
) -> tuple[Experiment, Tables]:
    """With censored times at their restricted values, and a label and a caption that say so."""
    runs, definitions = dict(tables["runs"]), dict(experiment.definitions)
    remark = missing_values(experiment, runs, metrics)
    for name in metrics:
        if (metric := experiment.metric(name)).censored and np.isnan(runs[name]).any():
            runs[name] = outcome(experiment, name, runs[name]).values.ravel()
            definitions[name] = replace(metric, label=f"{metric.label}, at least")
    derived = {**experiment.derived, "remark": remark}
    return replace(experiment, definitions=definitions, derived=derived), tables | {"runs": runs}


def standard(experiment: Experiment, tables: Tables) -> dict[str, Plot]:
    """The figures of a report, by name."""
    factors = experiment.varying
    over_time = "trajectories" in tables and not factors
    main: PlotKind = "trajectories" if over_time else _final_kind(experiment)
    plots: dict[str, Plot] = {main: Plot(main)}
    few = any(len(levels) <= bands.MOST_SERIES for levels in factors.values())
    if not experiment.crossed:
        if len(factors) > 1 and experiment.cell_count >= points.FEWEST_FOR_A_MAP:
            plots["heatmaps"] = Plot("heatmaps")
    elif len(factors) == 2 and few and any(map(is_numeric, factors.values())):
        plots["curves"] = Plot("curves")
    if "holdout_fitness" in experiment.metrics:
        plots["holdout"] = Plot(main if over_time else "final", ["holdout_fitness"], "fitness")
    if experiment.sampling.explain:
        plots["causes"] = Plot("causes")
    if "pool" in tables:
        plots["pool"] = Plot("pool")
    if "trajectories" in tables:
        plots |= {"trajectories": Plot("trajectories"), "lineages": Plot("lineages")}
    leading = leading_metrics(experiment, tables)
    names = [name for name in usual_metrics(experiment) if name not in leading]
    optional = [name for name in names if experiment.metric(name).needs]
    optional = [name for name in optional if not (over_time and experiment.metric(name).per_run)]
    extras = {
        "clusters": [name for name in names if name.startswith(SHARE) and over_time],
        "extensions": [name for name in optional if name not in DIAGNOSTICS],
        "diagnostics": [name for name in optional if name in DIAGNOSTICS],
    }
    return plots | {name: Plot(main, some[:MOST_CLUSTERS]) for name, some in extras.items() if some}


def _leading(experiment: Experiment, tables: Tables, kind: PlotKind) -> list[str]:
    table = tables.get("trajectories" if kind == "trajectories" else "runs", tables["runs"])
    return [name for name in leading_metrics(experiment, tables) if name in table]


def _final_kind(experiment: Experiment) -> PlotKind:
    factors = experiment.varying
    if not factors:
        return "histograms"
    several = len(factors.keys() - {"scenario"}) > 1
    return "heatmaps" if several and experiment.crossed else "curves"


def _lack(
    experiment: Experiment, tables: Tables, kind: PlotKind, metrics: Sequence[str]
) -> str | None:
    """What this kind of plot needs and the result does not have."""
    factors = len(experiment.varying)
    match kind:
        case "trajectories" | "lineages" if "trajectories" not in tables:
            return "a result recorded with trajectories=True"
        case "trajectories" | "lineages":
            whole = [name for name in metrics if name not in tables["trajectories"]]
            return f"metrics that have a trajectory, and {whole[0]} has none" if whole else None
        case "causes" if not experiment.sampling.explain:
            return "a result recorded with explain=True"
        case "causes" if not set(metrics) <= set(HEADLINE):
            return f"metrics among {', '.join(HEADLINE)}"
        case "pool" if "pool" not in tables:
            return "the result of `run`"
        case "uncertainty" if not experiment.crossed:
            return "a full grid"
        case "histograms" if factors:
            return "a single setting"
        case "curves" if not factors:
            return "a swept parameter"
        case "heatmaps" | "uncertainty" if factors < 2:
            return "two swept parameters"
    return None
