"""What all studies share: their declaration, their common keywords, and the steps of one.

`evocore --help` loads this module and every study's, so they import all heavy things lazily.
"""

import inspect
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from types import FunctionType
from typing import Any

from evocore import catalogue
from evocore.errors import InputError, check_choice, no_effect, not_allowed
from evocore.files import user_path
from evocore.metrics import chosen_metrics
from evocore.parameters import PARAMETERS, SAMPLING
from evocore.studies import STUDIES, find_study
from evocore.studies.analysis import Analysis
from evocore.studies.options import DryRun, JobOptions, default_folder
lazy from evocore.experiment.experiment import Experiment
lazy from evocore.experiment.planning import Sources
lazy from evocore.result import SUMMARY, Result
lazy from evocore.studies.execute import execute
lazy from evocore.studies.report import write_report

type Planner = Callable[[Sources, Mapping[str, Any]], Experiment]
"""Plans a study's experiment from its scenarios and keywords."""

COMMON = {
    "preset": "A preset to start from; see `evocore.presets()`.",
    "config": "A TOML file. It overrides the preset, and keywords override it.",
    "precision": "In place of runs: how narrow 95% intervals must be, as in true_value=0.01.",
    "debug_plugin": "Run a plug-in's hooks as plain Python, for print and a debugger.",
    "threads": "The most threads to use. By default, all cores.",
    "client": "A Dask `Client`, or a scheduler's address, to do the work.",
    "progress": "True for a bar, False for silence, or a `Progress`. By default only messages.",
    "out": "A folder to store in and resume from, or True for the usual one. By default none.",
    "plot": "Also draw the figures and report.html there.",
    "pdf": "Also save each figure as a PDF.",
    "export": "Also write the table to this .csv, .md or .tex file.",
    "dry_run": "Only count the cells, runs and memory, and return that.",
    "only": "The part of a finished result to use, as in {'rho': 0.5}.",
}
"""The keywords that studies take besides their own and the parameters."""


@dataclass(frozen=True)
class Study:
    """What the registry knows of a study. `@study` gives the fields."""

    function: Callable[..., Any]
    planner: Planner | None = None
    """How it plans its runs, if it has one experiment."""
    analysis: type[Analysis] | None = None
    """What it makes of them. Without one, it returns the result itself."""
    planner_needs: Collection[str] = ()
    """The arguments of its analysis that the planner gets too, among the keywords."""
    redraw: Callable[[Path, bool], None] | None = None
    """Draws the report of a folder of its own kind, which holds no table of runs."""


def study[Function: Callable[..., Any]](
    planner: Planner | None = None,
    analysis: type[Analysis] | None = None,
    *,
    omitted: Collection[str] = (),
    defaults: Mapping[str, Any] = {},
    **fields: Any,
) -> Callable[[Function], Function]:
    """Mark a function as a study. See `Study` for the fields.

    If it takes `**keywords`, its signature and docstring are given all the parameters and the
    common keywords but the `omitted` ones, so that `help` and the command line list them.
    `defaults` are shown there for the keywords whose usual default the planner changes.
    """

    def declare(function: Function) -> Function:
        signature = _signature_without_annotations(function)
        *own, last = signature.parameters.values()
        if last.kind is last.VAR_KEYWORD:
            left_out = {*omitted, *signature.parameters, *(() if analysis else ["only"])}
            texts = {name: text for name, text in _keyword_help().items() if name not in left_out}
            usual = {name: known.default for name, known in (SAMPLING | PARAMETERS).items()}
            usual |= defaults
            added = (
                inspect.Parameter(name, last.KEYWORD_ONLY, default=usual.get(name))
                for name in texts
            )
            # `**keywords` stays, for keys such as "clusters.deceptive.mu_a".
            signature = signature.replace(parameters=[*own, *added, last])
            listed = "\n".join(f"{name}\n    {text}" for name, text in texts.items())
            function.__doc__ = (
                f"{inspect.getdoc(function)}\n\nOther Parameters\n{'-' * 16}\n{listed}"
            )
        vars(function).update(
            __signature__=signature, study=Study(function, planner, analysis, **fields)
        )
        return function

    return declare


def study_of(function: Callable[..., Any]) -> Study:
    """Return what `@study` has declared of a function."""
    declared: Study = vars(function)["study"]
    return declared


def _signature_without_annotations(function: Callable[..., Any]) -> inspect.Signature:
    """Read a function's arguments. Reading its annotations too would import all that they name."""
    bare = FunctionType(
        function.__code__, {}, argdefs=function.__defaults__, kwdefaults=function.__kwdefaults__
    )
    return inspect.signature(bare)


def _keyword_help() -> dict[str, str]:
    return COMMON | {
        name: f"{known.help} It must be {known.allowed}."
        for name, known in (SAMPLING | PARAMETERS).items()
    }


def conduct(
    function: Callable[..., Any],
    sources: Sequence[Any],
    keywords: Mapping[str, Any],
    **question: Any,
) -> Any:
    """Carry out a study: plan it, simulate unless a result was given, answer, store and report.

    `question` holds the arguments of the study's analysis.
    """
    declared = study_of(function)
    assert declared.planner
    settings = {key: value for key, value in keywords.items() if value is not None}
    names = settings.keys() & {field.name for field in fields(JobOptions)}
    job = JobOptions(**{name: settings.pop(name) for name in names})

    result = None
    if declared.analysis:
        result = finished_result(sources, job.only, presets_first=bool(settings))
    elif job.only:
        raise no_effect("only", "to keep a part of a finished result, call its method only.")
    if result and settings:
        raise InputError(
            "A finished result must be given alone, without scenarios or parameters. To run it "
            "again with others, give its experiment.toml as config.",
            *settings,
        )
    settings |= {name: question[name] for name in declared.planner_needs}
    experiment = result.experiment if result else declared.planner(sources, settings)

    stored_tables = [SUMMARY]
    if declared.analysis:
        question = _storable(declared.analysis.check(experiment, **question))
        stored_tables.append(f"{declared.analysis.name}.csv")
    elif question["metrics"] is not None:
        question["metrics"] = chosen_metrics(experiment.metrics, question["metrics"])
    usual = (result and result.folder) or default_folder(experiment)
    folder = job.folder(usual, experiment, stored_tables)
    if job.plot and not folder:
        raise no_effect("plot", "it needs a folder. Give out, or call plot() on the answer.")
    if job.dry_run:
        return DryRun.of([experiment], folder, job)

    if result is None:
        result = execute(
            experiment, threads=job.threads, out=folder, client=job.client, progress=job.progress
        )
        folder = result.folder
    answer: Analysis | Result = result
    if declared.analysis:
        answer = declared.analysis(result, **question)
        folder = answer.save(folder, plot=False) if folder else None
    else:
        result.chosen = question["metrics"]
    if folder and job.plot:
        write_report(result, job.pdf, [answer] if isinstance(answer, Analysis) else [])
    if job.export is not None:
        answer.export(job.export)
    return answer


def _storable(question: dict[str, Any]) -> dict[str, Any]:
    """Refuse a question that the manifest could not hold."""
    for name, value in question.items():
        try:
            json.dumps(value, allow_nan=False)
        except TypeError, ValueError:
            raise not_allowed(name, value, "it must be text or a finite number.") from None
    return question


def finished_result(
    sources: Sequence[Any], only: Mapping[str, Any] | None, presets_first: bool = True
) -> Result | None:
    """Return the result that is given in place of scenarios, if one is, or `only` a part of it.

    A folder with a preset's name counts only if it stands alone, and not with `presets_first`.
    """
    presets = catalogue.descriptions() if presets_first or len(sources) > 1 else {}
    found = [source for source in sources if _is_result(source, presets)]
    if found and len(sources) > 1:
        raise InputError("A finished result must be given alone, without scenarios or parameters.")
    if not found:
        if only:
            raise no_effect("only", "it needs a finished result, or its folder.")
        return None
    source = found[0].result if isinstance(found[0], Analysis) else found[0]
    result = source if isinstance(source, Result) else Result.read(source)
    return result.only(**only) if only else result


def _is_result(source: object, presets: Collection[str]) -> bool:
    if isinstance(source, str | PathLike):
        return bool(source) and source not in presets and user_path(source).is_dir()
    return isinstance(source, Result | Analysis)


def plan(command: str = "sweep", scenarios: Sources = (), /, **keywords: Any) -> Experiment:
    """Check the arguments of a study and return its experiment, without running it.

    Parameters
    ----------
    command
        The study, such as "sweep", "run", "compare" or "sensitivity".
    scenarios
        Presets, TOML files or mappings of parameters, as a list or by name.
    **keywords
        Parameters, and `preset`, `config`, `design`, `precision` and the like.

    Returns
    -------
    Experiment
        What `estimate` sizes and `execute` runs.

    Examples
    --------
    >>> evocore.plan("sweep", beta="1:10:1", runs=20).run_count
    200
    """
    planner = find_study(command).planner if command in STUDIES else None
    if planner is None:
        check_choice("command", command, [name for name in STUDIES if find_study(name).planner])
    assert planner
    return planner(scenarios, keywords)
