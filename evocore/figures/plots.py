"""Which plots suit a result, and each of them by name."""

from collections.abc import Sequence
from typing import Literal, get_args

from matplotlib.figure import Figure

from evocore.analysis.scales import is_numeric
from evocore.engine.output import Output
from evocore.errors import InputError, suggest
from evocore.experiment.design import Experiment
from evocore.figures import bands, finals
from evocore.figures.bands import Spread
from evocore.figures.canvas import Panels
from evocore.figures.pool import pool_plot
from evocore.figures.trajectories import trajectories
from evocore.metrics import HEADLINE, SHARE, metric

Kind = Literal[
    "final", "curves", "heatmaps", "uncertainty", "histograms", "trajectories", "lineages", "pool"
]
MOST_CLUSTERS = 8


def draw(
    experiment: Experiment,
    output: Output,
    kind: Kind | None = None,
    metrics: Sequence[str] | None = None,
    *,
    band: Spread = "ci",
    x: str | None = None,
    y: str | None = None,
    ax: Panels | None = None,
) -> Figure:
    """The plot of this kind. See `Result.plot`."""
    for key, given, choices in (("kind", kind, get_args(Kind)), ("band", band, get_args(Spread))):
        if given is not None and given not in choices:
            raise InputError(
                f"{key} = {given!r} is not allowed: it must be one of {', '.join(choices)}. "
                + suggest(given, choices)
            )
    if kind is None and experiment.command == "run" and output.trajectories:
        kind = "trajectories"
    elif kind in (None, "final"):
        kind = _final_kind(experiment)
    metrics = metrics or (("lineages",) if kind == "lineages" else HEADLINE)
    if lack := _lack(experiment, output, kind, metrics):
        raise InputError(f"kind = {kind!r} is not allowed here: it needs {lack}.")
    if kind in ("trajectories", "lineages"):
        return trajectories(experiment, output.trajectories, metrics, band, ax)
    if kind == "pool":
        return pool_plot(output.pool, experiment.scenarios[0].cluster_names, ax)
    if kind == "histograms":
        return finals.histograms(output.runs, metrics, ax)
    view = finals.View.of(experiment, x, y, curves=kind == "curves")
    if kind == "curves":
        return finals.curves(view, output.runs, metrics, band, ax)
    return finals.heat_maps(view, output.runs, metrics, band, ax, widths=kind == "uncertainty")


def standard(experiment: Experiment, output: Output) -> dict[str, tuple[Kind, Sequence[str]]]:
    """The figures of a report by name, each as a kind and its metrics."""
    factors = bands.varying(experiment)
    over_time = bool(output.trajectories) and not factors
    main: Kind = "trajectories" if over_time else _final_kind(experiment)
    plots: dict[str, tuple[Kind, Sequence[str]]] = {main: (main, HEADLINE)}
    few = any(len(levels) <= bands.MOST_SERIES for levels in factors.values())
    if len(factors) == 2 and few and any(map(is_numeric, factors.values())):
        plots["curves"] = "curves", HEADLINE
    if output.pool:
        plots["pool"] = "pool", ()
    if output.trajectories:
        plots |= {"trajectories": ("trajectories", HEADLINE), "lineages": ("lineages", ())}
    names = experiment.metrics
    extras = {
        "clusters": [name for name in names if name.startswith(SHARE) and over_time],
        "extensions": [name for name in names if metric(name).needs],
        "diagnostics": [name for name in names if metric(name).diagnostic],
    }
    return plots | {name: (main, some[:MOST_CLUSTERS]) for name, some in extras.items() if some}


def _final_kind(experiment: Experiment) -> Kind:
    factors = bands.varying(experiment)
    if not factors:
        return "histograms"
    return "heatmaps" if len(factors.keys() - {"scenario"}) > 1 else "curves"


def _lack(experiment: Experiment, output: Output, kind: Kind, metrics: Sequence[str]) -> str | None:
    """What this kind of plot needs and the result does not have."""
    factors = len(bands.varying(experiment))
    match kind:
        case "trajectories" | "lineages" if not output.trajectories:
            return "a result recorded with trajectories=True"
        case "trajectories" | "lineages":
            whole = [name for name in metrics if name not in output.trajectories]
            return f"metrics that have a trajectory, and {whole[0]} has none" if whole else None
        case "pool" if not output.pool:
            return "the result of `run`"
        case "histograms" if factors:
            return "a single setting"
        case "curves" if not factors:
            return "a swept parameter"
        case "heatmaps" | "uncertainty" if factors < 2:
            return "two swept parameters"
    return None
