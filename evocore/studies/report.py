"""The report of a stored result: one page with its findings, answers, figures and settings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError
from evocore.experiment.experiment import Experiment, Scenario
from evocore.experiment.planning import plan_run
from evocore.experiment.to_toml import experiment_toml
from evocore.figures.tables import MAX_HTML_ROWS
from evocore.figures.words import introduction, label, terms
from evocore.files import folder_path
from evocore.result import REPORT, Result
from evocore.store.folder import reopen_folder
from evocore.store.manifest import read_manifest
from evocore.studies import STUDIES, find_study
from evocore.studies.analysis import Analysis
from evocore.studies.options import JobOptions, Out, default_folder
from evocore.studies.stored import Questions, analyses, answers_to, stored_questions
lazy from evocore.figures.canvas import figure_files
lazy from evocore.figures.page import Page

MAX_LINES = 400
"""Of settings, for each scenario. Beyond that, the swept values are left to experiment.toml."""
type Changes = dict[str, Any]
"""The parameters in which a scenario differs from its preset, with their values."""


def report(
    folder: str | PathLike[str],
    *,
    pdf: bool = False,
    only: Mapping[str, Any] | None = None,
    out: Out = None,
) -> Path:
    """Redraw the figures and the self-contained report.html of a stored result.

    The questions that were last asked of it are answered there too. Nothing is simulated.

    Parameters
    ----------
    folder
        Where the result is stored.
    pdf
        Also save each figure as a PDF.
    only
        Report on just this part of it, as in {"rho": 0.5}, in a folder of its own.
    out
        Report on a copy, in this folder.

    Returns
    -------
    Path
        The page.

    Examples
    --------
    >>> _ = evocore.sweep(beta=[1, 5], runs=3, out="pressure")
    >>> evocore.report("pressure").name
    'report.html'
    """
    path = folder_path(folder)
    manifest = read_manifest(path)
    redraw = manifest.command in STUDIES and find_study(manifest.command).redraw
    if redraw and manifest.complete and not (only or out):
        redraw(path, pdf)
        return path / REPORT
    result = Result.read(path)
    questions = stored_questions(result)
    if only or out:
        result = result.only(**only) if only else result
        copy = JobOptions(out=out or True).folder(default_folder(result.experiment))
        if not (copy and result.save(copy)):
            raise InputError(
                f"{copy} holds more runs than this result. Choose another --out.", "out"
            )
    return write_report(result, pdf, (), questions)


def write_report(
    result: Result, pdf: bool, known: Sequence[Analysis], questions: Questions | None = None
) -> Path:
    """Draw each figure, and report.html, into a stored result's folder.

    `known` are answers that need not be computed again. `questions` add to the folder's own.
    """
    assert result.folder and result.manifest
    experiment, overview, drawn = result.experiment, result.overview(), result.manifest.files
    page = Page(f"evocore {experiment.command}", overview.title)
    metrics = dict.fromkeys([*result.headline, *(result.chosen or ())])
    page.text(introduction(map(experiment.metric, metrics)))
    page.heading("Findings")
    # Only the last finding can have a second line, which is a command.
    *earlier, last = overview.findings
    last, _, command = last.partition("\n")
    page.items([*earlier, last])
    if command:
        page.code(command)
    page.heading("Terms")
    changes = [_changed(experiment, scenario) for scenario in experiment.scenarios]
    page.items(terms(experiment, metrics, (*changed for changed in changes)))
    files: dict[str, bytes] = {}

    def show(figures: Mapping[str, Figure]) -> None:
        for name, figure in figures.items():
            files.update(figure_files(name, figure, pdf or f"{name}.pdf" in drawn))
            page.figure(figure, files[f"{name}.png"], f"{name.capitalize()}.")

    questions = stored_questions(result) | (questions or {})
    answers = list(answers_to(result, questions, known))
    for answer in answers:
        # An earlier release may have given another answer than the one that is shown here.
        files[f"{answer.name}.csv"] = answer.to_text("csv").encode()
        page.heading(answer.name.capitalize())
        page.items(answer.statement.splitlines())
        show(answer.figures())
        page.table(answer.table, answer.method)
    if all(answer.shows_result for answer in answers):
        page.heading("Figures")
        show(result.figures())
    page.heading("Summary")
    page.table(_with_labels(overview.columns, experiment), overview.note)
    if len(next(iter(overview.columns.values()))) < experiment.cell_count <= MAX_HTML_ROWS:
        page.table(result.summary(result.headline), "All settings. summary.csv has every metric.")
    _describe(page, result, changes)
    answered = {answer.name: answer.question for answer in answers}
    with reopen_folder(result.folder, experiment.sampling.runs) as stored:
        # A question of a later release's study stays as it is.
        refused = {kind.name for kind in analyses()} & questions.keys() - answered.keys()
        stored.remove(f"{name}.{end}" for name in refused for end in ("csv", "png", "pdf"))
        kept = stored.manifest.questions | answered
        stored.commit(questions={name: kept[name] for name in kept if name not in refused})
        stored.publish(files | {REPORT: page.html().encode()})
    return result.folder / REPORT


def _with_labels(columns: Mapping[str, list[str]], experiment: Experiment) -> pd.DataFrame:
    """Call a table's parameters and metrics what the findings and figures call them."""
    labels = {name: label(name) for name in experiment.factors}
    labels |= {name: experiment.metric(name).label for name in experiment.metrics}
    table = pd.DataFrame(columns).replace({"metric": labels})
    # Two columns cannot share a label.
    return table.rename(columns=labels) if len({*labels.values()}) == len(labels) else table


def _describe(page: Page, result: Result, changes: Sequence[Changes]) -> None:
    experiment = result.experiment
    page.heading("Metrics")
    metrics = map(experiment.metric, experiment.metrics)
    rows = [(metric.label, metric.name, metric.help) for metric in metrics]
    page.table(pd.DataFrame(rows, columns=["Metric", "Column", "Meaning"]))
    page.heading("Experiment")
    page.items(_origins(experiment, changes))
    if experiment.precision:
        page.text(experiment.precision.reason)
    assert result.manifest
    settings = experiment_toml(experiment, result.manifest.numbers)
    values = "Every value"
    if settings.count("\n") > MAX_LINES * len(experiment.scenarios):
        settings = experiment_toml(replace(experiment, factors={}), result.manifest.numbers)
        values = "Every value but the swept ones"
    page.text(f"{values} follows. Give experiment.toml to --config to replay it.")
    page.code(settings)
    for plugin in experiment.plugins:
        page.text(f"The plug-in {plugin.name} follows. It is stored as {plugin.copy_name}.")
        page.code(plugin.text)
    versions = (f"{name} {version}" for name, version in result.manifest.versions.items())
    page.text(f"Computed with {', '.join(versions)}.")


def _changed(experiment: Experiment, scenario: Scenario) -> Changes:
    """What sets a scenario apart from its preset, besides the swept parameters."""
    base = plan_run((), {"preset": scenario.preset}).scenarios[0].parameters
    return {
        key: getattr(value, "name", value)
        for key, value in scenario.parameters.items()
        if key not in ("clusters", *experiment.axes) and value != base.get(key)
    }


def _origins(experiment: Experiment, changes: Sequence[Changes]) -> Iterator[str]:
    """A sentence for each scenario, on its preset and what was changed."""
    for scenario, changed in zip(experiment.scenarios, changes, strict=True):
        own = [f"{key} = {value}" for key, value in changed.items()]
        name = f"{scenario.name}: " if len(experiment.scenarios) > 1 else "Based on "
        start = f"the preset {scenario.preset}" if scenario.preset else "the defaults"
        yield name + start + (f", with {', '.join(own)}." if own else ".")
