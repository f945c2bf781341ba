"""Opening a stored result, and answering again the questions that it was asked."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any

from evocore.errors import InputError
from evocore.files import announce
from evocore.result import Result
from evocore.store.manifest import NO_CHECKSUM, Manifest, read_manifest
from evocore.studies import STUDIES, find_study
from evocore.studies.analysis import Analysis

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
    questions = stored_questions(result)
    if kind := _own_analysis(result, questions):
        return _answer(kind, result, questions)
    return result


def analyses() -> list[type[Analysis]]:
    """Return the analysis of each study that has one, in the order of the registry."""
    return [kind for name in STUDIES if (kind := find_study(name).analysis)]


def _own_analysis(result: Result, questions: Questions) -> type[Analysis] | None:
    """Return the analysis of the study that planned a result, if enough of it is left for that."""
    name = result.experiment.command
    if name in STUDIES and (kind := find_study(name).analysis):
        with suppress(InputError, TypeError):
            kind.check(result.experiment, **questions.get(kind.name, {}))
            return kind
    return None


def answers_to(
    result: Result, questions: Questions, known: Sequence[Analysis]
) -> Iterator[Analysis]:
    """Answer each question that these runs can, and announce any that they cannot."""
    ready, own = {answer.name: answer for answer in known}, _own_analysis(result, questions)
    for kind in analyses():
        if kind.name in ready:
            yield ready[kind.name]
        elif kind.name in questions or kind is own:
            _check_understood(kind, result, questions.get(kind.name, {}))
            try:
                yield _answer(kind, result, questions)
            except InputError as error:
                announce(f"The {kind.name} is left out of the report: {error}")


def _check_understood(kind: type[Analysis], result: Result, question: dict[str, Any]) -> None:
    """Refuse a question with unknown arguments. Leaving it out would remove its stored answer."""
    try:
        signature(kind.check).bind(result.experiment, **question)
    except TypeError as error:
        raise InputError(f"Cannot answer the {kind.name} in {result.folder}: {error}.") from None


def _answer(kind: type[Analysis], result: Result, questions: Questions) -> Analysis:
    answer = kind(result, **questions.get(kind.name, {}))
    answer.folder = result.folder
    return answer


def stored_questions(result: Result) -> Questions:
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
