"""Opening a stored result, answering again the questions that it was asked, and its report."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any

lazy from matplotlib.figure import Figure

from evocore.errors import InputError
from evocore.experiment.experiment import Experiment
from evocore.experiment.planning import plan_run
from evocore.experiment.to_toml import experiment_toml
from evocore.figures.tables import MAX_HTML_ROWS
from evocore.figures.words import introduction
from evocore.files import announce, folder_path
from evocore.result import REPORT, Result
from evocore.store.folder import reopen_folder
from evocore.store.manifest import NO_CHECKSUM, Manifest, read_manifest
from evocore.studies import STUDIES, find_study
from evocore.studies.analysis import Analysis
from evocore.studies.study import JobOptions, Out, default_folder
lazy from evocore.figures.canvas import figure_files
lazy from evocore.figures.page import Page

MAX_POINTS = 200
"""A report leaves a longer list of points to experiment.toml."""
type Questions = dict[str, dict[str, Any]]


def load(folder: str | PathLike[str]) -> Any:
    """Open a stored result.

    Parameters
    ----------
    folder
        Where a study stored it, in this release's format or an earlier one.

    Returns
    -------
    Result or Analysis
        What the study that planned it returns, such as a `Comparison` for `compare`.

    Examples
    --------
    >>> _ = evocore.sweep(beta=[1, 5], runs=3, out="pressure")
    >>> len(evocore.load("pressure").runs)
    6
    """
    result = Result.read(folder)
    if kind := _own_analysis(result):
        return _answer(kind, result, _questions(result))
    return result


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
    questions = _questions(result)
    if only or out:
        result = result.only(**only) if only else result
        copy = JobOptions(out=out or True).folder(default_folder(result.experiment))
        if not (copy and result.save(copy)):
            raise InputError("The report needs a folder. Choose another with --out.", "out")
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
    page.text(introduction(experiment.metric(name) for name in result.headline))
    files: dict[str, bytes] = {}

    def show(figures: Mapping[str, Figure]) -> None:
        for name, figure in figures.items():
            files.update(figure_files(name, figure, pdf or f"{name}.pdf" in drawn))
            page.image(files[f"{name}.png"], alt=f"{name.capitalize()}. {figure.get_label()}")

    questions = _questions(result) | (questions or {})
    answers = list(_answers(result, questions, known))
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
    page.table(overview.columns, overview.note)
    if len(next(iter(overview.columns.values()))) < experiment.cell_count <= MAX_HTML_ROWS:
        page.table(result.summary(result.headline), "All cells. summary.csv has every metric.")
    _describe(page, result)
    answered = {answer.name: answer.question for answer in answers}
    with reopen_folder(result.folder, experiment.sampling.runs) as stored:
        # A question of a later release's study stays as it is.
        refused = {kind.name for kind in _analyses()} & questions.keys() - answered.keys()
        stored.remove(f"{name}.{end}" for name in refused for end in ("csv", "png", "pdf"))
        kept = stored.manifest.questions | answered
        stored.commit(questions={name: kept[name] for name in kept if name not in refused})
        stored.publish(files | {REPORT: page.html().encode()})
    return result.folder / REPORT


def _analyses() -> list[type[Analysis]]:
    return [kind for name in STUDIES if (kind := find_study(name).analysis)]


def _own_analysis(result: Result) -> type[Analysis] | None:
    """Return the analysis of the study that planned a result, if enough of it is left for that."""
    name = result.experiment.command
    if name in STUDIES and (kind := find_study(name).analysis):
        with suppress(InputError, TypeError):
            kind.check(result.experiment, **_questions(result).get(kind.name, {}))
            return kind
    return None


def _answers(result: Result, questions: Questions, known: Sequence[Analysis]) -> Iterator[Analysis]:
    """Answer each question that these runs can, and announce any that they cannot."""
    ready, own = {answer.name: answer for answer in known}, _own_analysis(result)
    for kind in _analyses():
        if kind.name in ready:
            yield ready[kind.name]
        elif kind.name in questions or kind is own:
            try:
                yield _answer(kind, result, questions)
            except InputError as error:
                announce(f"The {kind.name} is left out of the report: {error}")


def _answer(kind: type[Analysis], result: Result, questions: Questions) -> Analysis:
    question = questions.get(kind.name, {})
    try:
        signature(kind.check).bind(result.experiment, **question)
    except TypeError as error:
        raise InputError(f"Cannot answer the {kind.name} in {result.folder}: {error}.") from None
    answer = kind(result, **question)
    answer.folder = result.folder
    return answer


def _questions(result: Result) -> Questions:
    """Read what was last asked of a stored result, by the name of each analysis."""
    assert result.folder
    manifest = read_manifest(result.folder)
    return _format_1_questions(result.folder, manifest) | manifest.questions


def _format_1_questions(folder: Path, manifest: Manifest) -> Questions:
    """Recover the questions that format 1 did not record, from the tables of their answers."""
    questions: Questions = {}
    # The answers that it could store, each with a column that only its table has.
    for name, column in {
        "comparison": "difference",
        "effects": "term",
        "threshold": "level",
    }.items():
        if manifest.files.get(f"{name}.csv") != NO_CHECKSUM:
            continue
        with suppress(OSError, ValueError, LookupError, csv.Error):
            with (folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
            first, metrics = rows[0], list(dict.fromkeys(row["metric"] for row in rows))
            if {column, "ci_low"} <= first.keys() and set(metrics) <= set(manifest.metrics):
                questions[name] = (
                    {"where": f"{metrics[0]}={first['level']}", "along": first["parameter"]}
                    if name == "threshold"
                    else {"metrics": metrics}
                )
    return questions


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
        not (experiment.crossed or experiment.sample) and experiment.cells_per_scenario > MAX_POINTS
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
        base = plan_run((), {"preset": scenario.preset}).scenarios[0].parameters
        own = [
            f"{key} = {getattr(value, 'name', value)}"
            for key, value in scenario.parameters.items()
            if key not in ("clusters", *experiment.axes) and value != base.get(key)
        ]
        name = f"{scenario.name}: " if len(experiment.scenarios) > 1 else "Based on "
        start = f"the preset {scenario.preset}" if scenario.preset else "the defaults"
        yield name + start + (f", with {', '.join(own)}." if own else ".")
