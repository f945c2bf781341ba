"""Which plots suit a result, and each of them by name."""

from collections.abc import Sequence
from typing import Literal, get_args

from matplotlib.figure import Figure

from evocore.errors import InputError, check_choice
from evocore.experiment.design import Experiment
from evocore.experiment.frames import labelled
from evocore.experiment.tables import Tables
from evocore.figures import bands, finals
from evocore.figures.bands import Spread
from evocore.figures.canvas import Panels
from evocore.figures.pool import pool_plot
from evocore.figures.trajectories import trajectories
from evocore.metrics import HEADLINE, SHARE
from evocore.stats.scales import is_numeric

PlotKind = Literal[
    "final", "curves", "heatmaps", "uncertainty", "histograms", "trajectories", "lineages", "pool"
]
MOST_CLUSTERS = 8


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
    if kind is None and experiment.command == "run" and "trajectories" in tables:
        kind = "trajectories"
    elif kind in (None, "final"):
        kind = _final_kind(experiment)
    metrics = metrics or (("lineages",) if kind == "lineages" else HEADLINE)
    if lack := _lack(experiment, tables, kind, metrics):
        raise InputError(f"kind = {kind!r} is not allowed here: it needs {lack}.")
    if kind in ("trajectories", "lineages"):
        return trajectories(experiment, tables["trajectories"], metrics, band, ax)
    if kind == "pool":
        return pool_plot(labelled(experiment, tables["pool"]), ax)
    chosen = [experiment.metric(name) for name in metrics]
    if kind == "histograms":
        return finals.histograms(tables["runs"], chosen, ax)
    view = finals.View.of(experiment, x, y, curves=kind == "curves")
    if kind == "curves":
        return finals.curves(view, tables["runs"], chosen, band, ax)
    return finals.heat_maps(view, tables["runs"], chosen, band, ax, widths=kind == "uncertainty")


def standard(experiment: Experiment, tables: Tables) -> dict[str, tuple[PlotKind, Sequence[str]]]:
    """The figures of a report by name, each as a kind and its metrics."""
    factors = experiment.varying
    if not experiment.design.is_grid:
        return {}
    over_time = "trajectories" in tables and not factors
    main: PlotKind = "trajectories" if over_time else _final_kind(experiment)
    plots: dict[str, tuple[PlotKind, Sequence[str]]] = {main: (main, HEADLINE)}
    few = any(len(levels) <= bands.MOST_SERIES for levels in factors.values())
    if len(factors) == 2 and few and any(map(is_numeric, factors.values())):
        plots["curves"] = "curves", HEADLINE
    if "pool" in tables:
        plots["pool"] = "pool", ()
    if "trajectories" in tables:
        plots |= {"trajectories": ("trajectories", HEADLINE), "lineages": ("lineages", ())}
    names = experiment.metrics
    extras = {
        "clusters": [name for name in names if name.startswith(SHARE) and over_time],
        "extensions": [name for name in names if experiment.metric(name).needs],
        "diagnostics": [name for name in names if experiment.metric(name).diagnostic],
    }
    return plots | {name: (main, some[:MOST_CLUSTERS]) for name, some in extras.items() if some}


def _final_kind(experiment: Experiment) -> PlotKind:
    factors = experiment.varying
    if not factors:
        return "histograms"
    return "heatmaps" if len(factors.keys() - {"scenario"}) > 1 else "curves"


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
        case "pool" if "pool" not in tables:
            return "the result of `run`"
        case "histograms" if factors:
            return "a single setting"
        case "curves" if not factors:
            return "a swept parameter"
        case "heatmaps" | "uncertainty" if factors < 2:
            return "two swept parameters"
    return None
