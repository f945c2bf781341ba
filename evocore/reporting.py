"""The figures and the HTML page of a stored result."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.experiment.resolve import resolve
from evocore.experiment.toml import experiment_toml
from evocore.figures.canvas import NotebookFigure, png
from evocore.figures.page import Page, figure_files, template
from evocore.metrics import HEADLINE, metric
from evocore.results.result import Result
from evocore.storage.ledger import REPORT, Ledger, amending

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from evocore.results.analysis import Analysis

MOST_CELLS = 200


def prepare_report() -> None:
    """Load the modules, fonts and template that the first report would otherwise wait for."""
    import evocore.figures.plots
    import evocore.results.overview  # noqa: F401

    template()
    figure = NotebookFigure((0.1, 0.1))
    figure.text(0, 0, "0")
    png(figure)


def write_report(result: Result, folder: Path, pdf: bool) -> None:
    """Draw each figure, and report.html, into the result's folder."""
    experiment, overview = result.experiment, result.overview()
    page = Page(f"evocore {experiment.command}", overview.title)
    files: dict[str, bytes] = {}
    written = Ledger(folder, result.manifest)

    def show(name: str, figure: Figure) -> None:
        files.update(figure_files(name, figure, pdf or f"{name}.pdf" in written.files))
        page.image(files[f"{name}.png"], alt=f"{name.capitalize()}. {figure.get_label()}")

    for analysis in _analyses(result, folder):
        # An earlier release may have given another answer than the one that is shown here.
        if written.owns(table := f"{analysis.name}.csv"):
            files[table] = analysis.to_text("csv").encode()
        page.heading(analysis.name.capitalize())
        page.items(getattr(analysis, "statement", "").splitlines())
        show(analysis.name, analysis.plot())
        page.table(analysis.table, analysis.method)
    page.heading("Figures")
    for name, figure in result.figures().items():
        show(name, figure)
    page.heading("Summary")
    page.table(overview.columns, overview.note)
    if len(overview.columns[next(iter(overview.columns))]) < experiment.cell_count <= MOST_CELLS:
        note = "All cells. summary.csv has every metric."
        page.table(result.summary_columns(HEADLINE), note, MOST_CELLS)
    _describe(page, result)
    with amending(folder, experiment.sampling.runs) as ledger:
        ledger.put(files | {REPORT: page.html().encode()})


def _analyses(result: Result, folder: Path) -> Iterator[Analysis]:
    """The statistics that were saved beside the result.

    Each table says what was asked. The answer comes again from the runs, which have checksums.
    """
    asked = _columns(folder / "comparison.csv", "metric")
    if asked or result.experiment.command == "compare":
        from evocore.results.comparison import Comparison

        yield Comparison.of(result, asked.get("metric"))
    if asked := _columns(folder / "effects.csv", "metric"):
        from evocore.results.effects import Effects

        yield Effects.of(result, asked["metric"])
    if asked := _columns(folder / "threshold.csv", "metric", "level", "parameter"):
        from evocore.results.threshold import Threshold

        name, level, along = (column[0] for column in asked.values())
        yield Threshold.of(result, f"{name}={level}", along)


def _columns(path: Path, *names: str) -> dict[str, list[str]]:
    if not path.is_file():
        return {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        return {name: [row[name] for row in rows] for name in names if rows}
    except (OSError, ValueError, KeyError, csv.Error):
        raise InputError(
            f"{path} is not a table that evocore wrote. Remove it, or make it again."
        ) from None


def _describe(page: Page, result: Result) -> None:
    experiment = result.experiment
    page.heading("Metrics")
    meanings = [metric(name).help for name in experiment.metrics]
    page.table({"metric": experiment.metrics, "meaning": meanings})
    page.heading("Experiment")
    page.items(_changes(experiment))
    page.text("Every value follows. Give experiment.toml to --config to replay it.")
    page.code(experiment_toml(experiment))
    if result.manifest:
        versions = (f"{name} {version}" for name, version in result.manifest.versions.items())
        page.text(f"Computed with {', '.join(versions)}.")


def _changes(experiment: Experiment) -> Iterator[str]:
    """What sets each scenario apart from its preset, besides the swept parameters."""
    for scenario in experiment.scenarios:
        base = resolve("run", (), {"preset": scenario.preset}).scenarios[0].values
        own = [
            f"{key} = {getattr(value, 'name', value)}"
            for key, value in scenario.values.items()
            if key not in ("clusters", *experiment.axes) and value != base.get(key)
        ]
        name = f"{scenario.name}: " if len(experiment.scenarios) > 1 else "Based on "
        start = f"the preset {scenario.preset}" if scenario.preset else "the defaults"
        yield name + start + (f", with {', '.join(own)}." if own else ".")
