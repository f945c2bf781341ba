"""The figures and the HTML page of a stored result."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

import evocore.figures.plots  # noqa: F401  (every report needs it, so `prepare` loads it)
from evocore.errors import InputError
from evocore.experiment.design import Experiment
from evocore.experiment.resolve import resolve
from evocore.experiment.to_toml import experiment_toml
from evocore.figures.canvas import NotebookFigure, figure_files, png
from evocore.figures.page import Page, template
from evocore.figures.tables import MAX_HTML_ROWS
from evocore.figures.words import introduction
from evocore.files import announce
from evocore.results.comparison import Comparison
from evocore.results.effects import Effects
from evocore.results.result import REPORT, Result
from evocore.results.sensitivity import Sensitivity
from evocore.results.threshold import Threshold
from evocore.store.folder import reopen_folder
from evocore.store.manifest import NO_CHECKSUM

ANALYSES = (Comparison, Sensitivity, Effects, Threshold)
"""In the order in which a report answers them."""
MOST_POINTS = 200
"""A longer list is left to experiment.toml."""


def prepare() -> None:
    """Load the template and the fonts."""
    template()
    figure = NotebookFigure((0.1, 0.1))
    figure.text(0, 0, "0")
    png(figure)


def write_report(result: Result, folder: Path, pdf: bool) -> None:
    """Draw each figure, and report.html, into the folder from which the result was read."""
    assert result.manifest
    experiment, overview, drawn = result.experiment, result.overview(), result.manifest.files
    page = Page(f"evocore {experiment.command}", overview.title)
    page.text(introduction(experiment.metric(name) for name in result.headline))
    files: dict[str, bytes] = {}

    def show(name: str, figure: Figure) -> None:
        files.update(figure_files(name, figure, pdf or f"{name}.pdf" in drawn))
        page.image(files[f"{name}.png"], alt=f"{name.capitalize()}. {figure.get_label()}")

    asked = [*result.manifest.questions, *[Comparison.name] * (experiment.command == "compare")]
    asked += [Sensitivity.name] * bool(experiment.sample)
    withdrawn = []
    for kind in (each for each in ANALYSES if each.name in asked):
        try:
            analysis = kind.as_asked(result)
        except InputError as error:
            if drawn.get(f"{kind.name}.csv") != NO_CHECKSUM:
                raise
            announce(f"{folder / kind.name}.csv answers a question that is now refused: {error}")
            withdrawn.append(kind.name)
            continue
        # An earlier release may have given another answer than the one that is shown here.
        files[f"{analysis.name}.csv"] = analysis.to_text("csv").encode()
        page.heading(analysis.name.capitalize())
        page.items(analysis.statement.splitlines())
        for name, figure in analysis.figures().items():
            show(name, figure)
        page.table(analysis.table, analysis.method)
    if not experiment.sample:
        page.heading("Figures")
        for name, figure in result.figures().items():
            show(name, figure)
    elif experiment.sampling.explain:
        page.heading("Causes")
        show("causes", result.plot(kind="causes"))
    page.heading("Summary")
    page.table(overview.columns, overview.note)
    if len(overview.columns[next(iter(overview.columns))]) < experiment.cell_count <= MAX_HTML_ROWS:
        page.table(result.summary(result.headline), "All cells. summary.csv has every metric.")
    _describe(page, result)
    with reopen_folder(folder, experiment.sampling.runs) as stored:
        stored.remove(f"{name}.{end}" for name in withdrawn for end in ("csv", "png", "pdf"))
        questions = result.manifest.questions | stored.manifest.questions
        stored.commit(questions={key: questions[key] for key in questions if key not in withdrawn})
        stored.publish(files | {REPORT: page.html().encode()})


def _describe(page: Page, result: Result) -> None:
    experiment = result.experiment
    page.heading("Metrics")
    meanings = [experiment.metric(name).help for name in experiment.metrics]
    page.table({"metric": experiment.metrics, "meaning": meanings})
    page.heading("Experiment")
    page.items(_changes(experiment))
    if experiment.precision:
        page.text(experiment.precision.reason)
    long = (
        not (experiment.crossed or experiment.sample)
        and experiment.cells_per_scenario > MOST_POINTS
    )
    values = "Every value but the points" if long else "Every value"
    page.text(f"{values} follows. Give experiment.toml to --config to replay it.")
    assert result.manifest
    shown = replace(experiment, factors={}) if long else experiment
    page.code(experiment_toml(shown, result.manifest.numbers))
    for plugin in experiment.plugins:
        page.text(f"The plug-in {plugin.name} follows. It is stored as {plugin.copy_name}.")
        page.code(plugin.text)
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
