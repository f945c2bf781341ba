"""What a reader could misread in a result, and the step that would take it further."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evocore.conditions import RESIZING, Condition
from evocore.experiment.experiment import Cells, Experiment
from evocore.figures.words import in_sentence, noun
from evocore.parameters import PARAMETERS, SAMPLING, flag
from evocore.stats.profiles import SLIGHT, Effect
from evocore.stats.summary import CellMeans
from evocore.stats.survey import GENERATION, Survey
from evocore.store.manifest import CONFIG

MIN_HIDDEN = 0.1
"""A smaller hidden share is not worth a warning."""
MIN_EVASION = 0.02
"""Nor is a smaller excess over the share that chance would hide."""
USUAL_RUNS = SAMPLING["runs"].default

_NEW_MODELS = Condition(
    "a source of new sets of beliefs",
    lambda p: (
        (sum(p[name] for name, own in PARAMETERS.items() if own.adds_variation) > 0)
        | RESIZING.holds(p)
        | (p.plugin is not None)
    ),
)


class _Step(NamedTuple):
    """Settings to change, and what for."""

    purpose: str
    changes: Mapping[str, Any]


class _Caution(NamedTuple):
    text: str
    step: _Step | None = None


def cautions(survey: Survey, metrics: Sequence[str], folder: Path | None) -> Iterator[str]:
    """Give each caution that applies, and then the first of their next steps that can be taken."""
    found = [
        *_evasion(survey),
        *_score_without_worth(survey),
        *_only_founders(survey.experiment),
        *_times_not_reached(survey, metrics),
        *_sampled(survey),
    ]
    yield from (caution.text for caution in found)
    steps = [caution.step for caution in found if caution.step]
    effects = [*survey.effects(name).values() for name in metrics]
    doubtful = any(effect.shape in ("unclear", "unknown") for effect in effects)
    if doubtful and survey.experiment.sampling.runs < USUAL_RUNS:
        # More runs come first if nothing is clear yet.
        place = len(steps) if any(effect.clear for effect in effects) else 0
        steps.insert(place, _Step("tell effects from chance", {"runs": USUAL_RUNS}))
    steps.append(_Step("split each change into selection, drift and the like", {"explain": True}))
    if possible := [step for step in steps if _can_take(survey.experiment, step)]:
        yield _instruction(survey.experiment, possible[0], folder)


def _evasion(survey: Survey) -> Iterator[_Caution]:
    experiment = survey.experiment
    if "hidden_share" not in experiment.metrics:
        return
    hidden = survey.means("hidden_share")
    if hidden.means.max() < MIN_HIDDEN:
        return
    chance, purpose = _hidden_by_chance(survey), "see whether new questions close the gap"
    step = _Step(purpose, {"test_update_every": 5, "test_target": "uncovered"})
    worst = int(hidden.means.argmax())
    if np.isfinite(chance).any():
        excess = CellMeans(hidden.values - chance, False, hidden.steps).estimate()
        evading = (excess.value >= MIN_EVASION) & (excess.p() < survey.alpha / len(survey.cells))
        if evading.any():
            worst = int(np.where(evading, excess.value, 0).argmax())
            where = most = ""
            if len(evading) > 1:
                count = f"at least {evading.sum():,} of {experiment.cell_count:,} settings"
                where = (
                    " in every setting"
                    if evading.sum() == experiment.cell_count
                    else f" in {count}"
                )
                most = "where the share rose most, "
            yield _Caution(
                f"The models evade the test{where}: {most}{hidden.means[worst]:.0%} of their "
                f"beliefs are ones that no question draws on, against {chance[worst].mean():.0%} "
                "at the start. Fitness says nothing about those beliefs.",
                step,
            )
            return
    most = "" if len(survey.cells) == 1 else "Up to "
    yield _Caution(
        f"{most}{hidden.means[worst]:.0%} of the models' beliefs are ones that no question draws "
        "on. Fitness says nothing about those beliefs.",
        step,
    )


def _hidden_by_chance(survey: Survey) -> Any:
    """The founders' hidden share[cell, run], as recorded or expected; NaN if neither."""
    experiment = survey.experiment
    if table := survey.tables.get("trajectories"):
        recorded = table["hidden_share"][table[GENERATION] == 0]
        return recorded.reshape(experiment.cell_count, -1)[survey.cells]

    def expected(p: Any) -> Any:
        # In a sparse test, every belief that can be seen is drawn on by some question.
        drawn = p.activation_file is None and p.plugin is None
        return np.where((p.activation == "sparse") & drawn, 1 - p.coverage, np.nan)

    return experiment.evaluate(expected)[survey.cells, None]


def _score_without_worth(survey: Survey) -> Iterator[_Caution]:
    """Point out the first factor along which fitness and true value part ways."""
    worth = survey.effects("true_value")
    for name, score in survey.effects("fitness").items():
        if score.shape == "identical" and worth[name].clear:
            yield _Caution(
                f"The test cannot see what {noun(name)} does: it leaves fitness as it is, and "
                "decides only the winners' true value."
            )
            return
        if score.shape == "changes" and _stays_behind(worth[name], score):
            course = "over the generations" if name == GENERATION else f"as {noun(name)} changed"
            yield _Caution(
                f"Fitness and true value parted ways {course}, so higher fitness need not mean "
                "better models."
            )
            return


def _stays_behind(worth: Effect, score: Effect) -> bool:
    """Whether true value clearly falls where fitness rises, or moves by less than a fifth of it."""
    if not worth.clear:
        return worth.bound < abs(score.change) / 5
    path = [worth.start, worth.end] if worth.turn is None else [worth.start, worth.turn, worth.end]
    gains = np.diff(score.means[path]) * np.sign(np.diff(worth.means[path]))
    return bool(gains.min() < -SLIGHT * abs(score.change))


def _only_founders(experiment: Experiment) -> Iterator[_Caution]:
    if not experiment.meets(_NEW_MODELS) and experiment.evaluate(lambda p: p.generations).max() > 1:
        yield _Caution(
            "Without mutation or another source of new models, selection can only choose among the "
            "founders (the first generation), and can do no better than the best of them.",
            _Step("let new models arise", {"mutation_rate": 0.01}),
        )


def _times_not_reached(survey: Survey, metrics: Sequence[str]) -> Iterator[_Caution]:
    experiment = survey.experiment
    for metric in (own for own in map(experiment.metric, metrics) if own.censored):
        times = survey.tables["runs"][metric.name].reshape(experiment.cell_count, -1)
        count = np.count_nonzero(np.isnan(times).mean(axis=1) > 0.5)
        if count >= SLIGHT * len(times):
            where = f" in {count:,} of {len(times):,} settings" if len(times) > 1 else ""
            longer = 4 * int(experiment.evaluate(lambda p: p.generations).max())
            yield _Caution(
                f"Most runs{where} ended before the {in_sentence(metric.label)}. They count as "
                "their length, so the true times there are longer than those given.",
                _Step("let more runs get there", {"generations": longer}),
            )


def _sampled(survey: Survey) -> Iterator[_Caution]:
    if (count := len(survey.cells)) < (total := survey.experiment.cell_count):
        yield _Caution(f"These findings rest on a sample of {count:,} of the {total:,} settings.")


def _can_take(experiment: Experiment, step: _Step) -> bool:
    """Whether a step changes only what the user left alone, and has an effect in all scenarios."""
    for name in step.changes.keys() & PARAMETERS.keys():
        declared, settings = PARAMETERS[name], [own.parameters for own in experiment.scenarios]
        changed = any(own[name] != declared.default for own in settings)
        if name in experiment.axes or (changed and name != "generations"):
            return False
        if not all(Cells({**own, **step.changes}).any(declared.needs) for own in settings):
            return False
    sampling = vars(experiment.sampling)
    return all(sampling.get(name) != value for name, value in step.changes.items())


def _instruction(experiment: Experiment, step: _Step, folder: Path | None) -> str:
    """Say how to take a step: as a command on the stored settings, or else as keywords."""
    if folder is None:
        keywords = ", ".join(f"{name}={value!r}" for name, value in step.changes.items())
        return f"To {step.purpose}, run it again with {keywords}."
    # A part may be too small for the study that planned the whole, and a sweep takes any.
    study = "sweep" if "only" in experiment.derived else experiment.command
    words = ["evocore", study, "--config", str(folder / CONFIG)]
    # A stored file never runs a plug-in by itself.
    words += [*("--plugin", str(folder / plugin.copy_name)) for plugin in experiment.plugins]
    for name, value in step.changes.items():
        words += [flag(name)] if value is True else [flag(name), str(value)]
    return f"To {step.purpose}, run:\n{shlex.join(words)}"
