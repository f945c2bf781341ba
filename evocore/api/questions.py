"""The commands that answer a statistical question."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, Unpack

from evocore.api.keywords import Keywords, ScenarioKeywords
from evocore.api.signatures import documented
from evocore.api.simulate import execute, pop_options
from evocore.errors import InputError
from evocore.experiment.design import Command
from evocore.experiment.resolve import Source, resolve
from evocore.experiment.sobol import MIN_RUNS
from evocore.results.analysis import Analysis
from evocore.results.comparison import Comparison
from evocore.results.effects import Effects
from evocore.results.result import Metrics, Result
from evocore.results.sensitivity import Sensitivity
from evocore.results.threshold import Threshold

Finished = Result | Analysis


@documented()
def compare(
    *sources: Source | Finished,
    metrics: Metrics = None,
    pairs: Literal["first", "all"] = "first",
    **keywords: Unpack[ScenarioKeywords],
) -> Comparison:
    """Compare scenarios with the first: differences, intervals and resampling p-values.

    A scenario is a preset's name, a TOML file or a mapping of parameters; `scenarios={name: ...}`
    names them. Keywords apply to all. One finished result may be given in their place.
    `pairs="all"` compares every pair, and adds standardised effect sizes.
    """
    return _answer(Comparison, "compare", sources, dict(keywords), metrics=metrics, pairs=pairs)


@documented(runs=MIN_RUNS, independent=True)
def sensitivity(
    *sources: Source | Finished,
    samples: int | None = None,
    metrics: Metrics = None,
    **keywords: Unpack[Keywords],
) -> Sensitivity:
    """Sobol indices: how much each parameter that is given as a range or a list decides a metric.

    "0:1" is sampled evenly, "log:1:50" evenly in the logarithm, and a list by its levels. `samples`
    is a power of 2, by default 512, and each takes two points and one for each parameter. One
    scenario may be given to start from, or a finished result of this command in place of it all.
    """
    settings = dict(keywords) | ({} if samples is None else {"samples": samples})
    return _answer(Sensitivity, "sensitivity", sources, settings, metrics=metrics)


def effects(source: Finished | str | PathLike[str], *, metrics: Metrics = None) -> Effects:
    """Slopes, Pearson r, main effects and interactions of a finished sweep or its folder."""
    result = _result_of(source) if isinstance(source, Finished) else Result.read(source)
    return Effects.of(result, metrics)


@documented()
def threshold(
    *sources: Source | Finished,
    where: str,
    along: str | None = None,
    **keywords: Unpack[ScenarioKeywords],
) -> Threshold:
    """Sweep, and find where a metric's mean crosses a level, as in `where="deceptive_ratio=0.1"`.

    The search runs `along` one axis, by default the one with most values, and is repeated for each
    level of the others. One finished sweep may be given in place of the parameters.
    """
    return _answer(Threshold, "sweep", sources, dict(keywords), where=where, along=along)


def _result_of(finished: Finished) -> Result:
    return finished.result if isinstance(finished, Analysis) else finished


def _answer[Answer: Analysis](
    kind: type[Answer],
    command: Command,
    given: Sequence[Source | Finished],
    keywords: dict[str, Any],
    **question: Any,
) -> Answer:
    """Check the question, simulate unless a result was given, and answer."""
    options = pop_options(keywords)
    sources = [each for each in given if not isinstance(each, Finished)]
    if given and isinstance(given[0], Finished) and len(given) == 1 and not keywords:
        result = _result_of(given[0])
    elif len(sources) < len(given):
        raise InputError("A finished result must be given alone, without scenarios or parameters.")
    else:
        experiment = resolve(command, sources, keywords | {"pairs": question.get("pairs")})
        question = kind.checked(experiment, **question)
        result = execute(experiment, **options)
        options["out"] = result.folder
    answer = kind.of(result, **question)
    if options.get("out") is not None:
        answer.save(options["out"], plot=False)
    return answer
