"""What a result shows, in a few plain sentences. `stats.profiles` decides what may be said."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import floor, log10
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.experiment.factors import Factor
from evocore.figures.cautions import cautions
from evocore.figures.words import in_sentence, label, listing, noun
from evocore.stats.dependence import Dependence
from evocore.stats.profiles import POINT, SLIGHT, Axis, Effect, fullest_axis
from evocore.stats.survey import GENERATION, Survey

MAX_FACTORS = 4
MAX_METRICS = 8
MAX_DEPENDENCES = 3
"""Further pairs of factors are only named, unless their average showed no effect."""
MIN_FOLD = 3
"""A smaller ratio of two amounts is not pointed out."""

type Effects = Mapping[str, Effect]
"""Those of one factor, by the names of the metrics."""


def findings(survey: Survey, metrics: Sequence[str], folder: Path | None) -> tuple[str, ...]:
    """Say what each factor does to these metrics, what could be misread, and what to run next.

    The next step is a command if the result is stored in a `folder`. It has a line of its own.
    """
    metrics, by_factor = metrics[:MAX_METRICS], dict[str, dict[str, Effect]]()
    for metric in metrics:
        for factor, effect in survey.effects(metric).items():
            if factor != GENERATION or len(effect.means) > 1:
                by_factor.setdefault(factor, {})[metric] = effect
    writer = _Writer(survey, metrics)
    sentences = [*writer.of_factors(list(by_factor.values())), *writer.of_dependences()]
    if not by_factor:
        sentences = [writer.of_setting(metrics)]
    return (*sentences, *cautions(survey, metrics, folder))


class _Writer:
    """Puts the effects of one survey into words."""

    def __init__(self, survey: Survey, metrics: Sequence[str]) -> None:
        self._survey, self._experiment = survey, survey.experiment
        self._dependences = {name: survey.dependences(name) for name in metrics}

    def of_setting(self, metrics: Sequence[str]) -> str:
        """For one setting without trajectories, where the runs ended."""
        parts = []
        for name in metrics:
            mean = _amount(self._survey.means(name).estimate().value[0])
            verb = "was at least" if self._survey.cut_short(name).mean() > SLIGHT else "was"
            parts.append(f"{self._metric(name)} {verb} {mean}")
        return f"In the end, {listing(parts)}."

    def of_factors(self, factors: Sequence[Effects]) -> Iterator[str]:
        """A finding for each factor with a clear effect, largest first, and one for the rest."""
        ranked = sorted(factors, key=lambda effects: -sum(own.size for own in effects.values()))
        moving = [effects for effects in ranked if any(own.clear for own in effects.values())]
        still = ranked[len(moving) :]
        if tied := self._survey.tied:
            names = listing([noun(factor.name) for factor in tied])
            ending = "whole points are compared"
            if all(fullest_axis(effects.values()).factor.name != POINT for effects in factors):
                ending = "what is said of one includes the others"
            yield f"The effects of {names} cannot be told apart at these points, so {ending}."
        for effects in moving[:MAX_FACTORS]:
            yield " ".join([self._changes(effects, len(factors)), *self._remainder(effects)])
        if smaller := [
            noun(fullest_axis(effects.values()).factor.name) for effects in moving[MAX_FACTORS:]
        ]:
            yield f"Smaller effects came from {listing(smaller)}."
        if len(moving) + len(still) <= MAX_FACTORS:
            yield from (" ".join(self._remainder(effects)) for effects in still)
        elif still:
            names = listing(
                [noun(fullest_axis(effects.values()).factor.name) for effects in still], "or"
            )
            yield f"On average, no clear effect came from {names}."

    def _changes(self, effects: Effects, factor_count: int) -> str:
        """One sentence on the metrics that a factor clearly moves."""
        axis = fullest_axis(effects.values())
        clear = {name: effect for name, effect in effects.items() if effect.clear}
        average = ""
        if factor_count > 1:
            others = self._survey.effects(next(iter(clear))).values()
            names = [
                noun(own.axis.factor.name) for own in others if own.axis.factor is not axis.factor
            ]
            average = f", averaged over {names[0] if len(names) == 1 else 'the rest'}"
        if not axis.ordered:
            clauses = [self._among_names(name, effect) for name, effect in clear.items()]
            return f"Depending on {noun(axis.factor.name)}{average}, {'; '.join(clauses)}."
        # Metrics that level off at the same place share the words for that.
        groups: dict[tuple[str, str], list[str]] = {}
        for name, effect in clear.items():
            alone = name if effect.shape == "turns" else ""
            groups.setdefault((self._course(effect, axis), alone), []).append(
                self._along(name, effect)
            )
        clauses = []
        for (course, _), parts in groups.items():
            each = "each " if len(parts) > 1 else ""
            clauses.append(f"{listing(parts)}, {each}{course}" if course else listing(parts))
        return f"{self._journey(axis)}{average}, {'; '.join(clauses)}."

    def _journey(self, axis: Axis) -> str:
        first, last = (_level(axis.factor, axis.levels[at]) for at in (0, -1))
        if axis.factor.name == GENERATION:
            return f"From generation {first} to {last}"
        return f"As {noun(axis.factor.name)} went from {first} to {last}"

    def _along(self, metric: str, effect: Effect) -> str:
        start, end, *turn = self._quoted(metric, effect)
        if effect.turn is not None:
            there, back = ("rose", "fell")
            if effect.means[effect.turn] < effect.means[0]:
                there, back = back, there
            place = self._place(effect, effect.turn)
            return (
                f"{self._metric(metric)} {there} from {start} to {turn[0]} near {place}, "
                f"then {back} to {end}"
            )
        text = f"{self._metric(metric)} {'rose' if effect.change > 0 else 'fell'} from "
        text += f"{start} to {end}"
        ends = effect.means[[effect.start, effect.end]]
        (low, high), cut = sorted(ends), self._cut(metric, effect)
        # Ratios suit times and counts, and not scores or shares.
        declared = self._experiment.metric(metric)
        if (declared.censored or declared.whole) and 0 < MIN_FOLD * low <= high:
            if not cut.any():
                text += f" (about {high / low:,.0f}-fold)"
            elif not cut[ends.argmin()]:
                text += f" (at least {floor(high / low):,}-fold)"
        return text

    def _quoted(self, metric: str, effect: Effect) -> list[str]:
        """An effect's means, marked where they are fitted or rest on times that were cut short."""
        texts = _digits(effect)
        if not effect.axis.exact:
            texts[0] = f"about {texts[0]}"
        for place in np.flatnonzero(self._cut(metric, effect)):
            texts[place] = f"at least {texts[place].removeprefix('about ')}"
        return texts

    def _cut(self, metric: str, effect: Effect) -> NDArray[np.bool_]:
        """Which of the quoted means rest on times that were cut short."""
        basis = effect.axis.basis[:, effect.quoted]
        if not self._experiment.metric(metric).censored:
            return np.zeros(len(effect.quoted), bool)
        return np.asarray(self._survey.cut_short(metric) @ basis > SLIGHT * basis.sum(axis=0))

    def _course(self, effect: Effect, axis: Axis) -> str:
        """Where along its axis a change takes place; empty if all along it."""
        if effect.flat_from is not None:
            return f"levelling off by about {self._place(effect, effect.flat_from)}"
        if effect.flat_until is not None:
            return f"mostly beyond {self._place(effect, effect.flat_until)}"
        start, end = effect.axis.levels[effect.start], effect.axis.levels[effect.end]
        if (start, end) != (axis.levels[0], axis.levels[-1]):
            return f"between {_setting(axis.factor, start)} and {_level(axis.factor, end)}"
        return ""

    def _among_names(self, metric: str, effect: Effect) -> str:
        (low, high), places = self._quoted(metric, effect), (effect.start, effect.end)
        worst, best = (self._name(effect.axis.factor, effect.axis.levels[at]) for at in places)
        return f"{self._metric(metric)} ranged from {low} ({worst}) to {high} ({best})"

    def _remainder(self, effects: Effects) -> Iterator[str]:
        """Sentences on the metrics that a factor does not clearly move."""
        axis = fullest_axis(effects.values())
        subject = label(axis.factor.name)
        if axis.factor.name == POINT:
            subject = "The choice of point"
        if any(effect.clear for effect in effects.values()):
            subject = "This"
        shapes: dict[str, dict[str, Effect]] = defaultdict(dict)
        for name, effect in effects.items():
            shape: str = effect.shape
            if shape == "unclear" and axis.factor.name in self._dependences[name]:
                shape = "mixed"
            elif shape == "unknown" and self._survey.cut_short(name).any():
                shape = "cut"
            shapes[shape][self._metric(name)] = effect
        same, unclear, unknown = shapes["identical"], shapes["unclear"], shapes["unknown"]
        bounds = [f"{name} (less than {_bound(own.bound)})" for name, own in unclear.items()]
        if axis.factor.name == GENERATION:
            if unknown:
                parts = [
                    f"{name} went from {' to '.join(_digits(own))}" for name, own in unknown.items()
                ]
                yield f"{self._journey(axis)}, {listing(parts)}."
            if same:
                yield f"There was no change at all in {listing([*same], 'or')}."
            if unclear:
                names = listing(bounds, "or")
                yield f"From the first generation to the last there was no clear change in {names}."
            return
        parts = [f"no effect at all on {listing([*same], 'or')}"] if same else []
        if unclear:
            average = "average " if len(self._survey.effects(next(iter(effects)))) > 1 else ""
            parts.append(f"no clear {average}effect on {listing(bounds, 'or')}")
        if mixed := shapes["mixed"]:
            parts.append(f"an effect on {listing([*mixed])} that the average hides (see below)")
        if parts:
            yield f"{subject} had {', and '.join(parts)}."
        name = noun(axis.factor.name)
        if unknown:
            metrics = listing([*unknown], "or")
            yield f"There are too few values to judge the effect of {name} on {metrics}."
        if cut := shapes["cut"]:
            yield (
                f"The effect of {name} on {listing([*cut])} is unknown: too few runs got there "
                f"within {self._survey.horizon:,} generations."
            )

    def of_dependences(self) -> Iterator[str]:
        """Warn where averages hide how one effect depends on another factor, the worst first."""
        every = [(name, own) for name, found in self._dependences.items() for own in found.values()]
        every.sort(key=lambda pair: (pair[1].effect.clear, not pair[1].reverses))
        groups: dict[tuple[str, str], dict[str, Dependence]] = {}
        for metric, own in every:
            factor, other = own.effect.axis.factor.name, own.other.factor.name
            # The same dependence from the other factor's side is no news, unless it was promised.
            if not own.effect.clear or metric not in groups.get((other, factor), {}):
                groups.setdefault((factor, other), {})[metric] = own
        lesser = []
        for place, ((factor, other), group) in enumerate(groups.items()):
            if place < MAX_DEPENDENCES or not all(own.effect.clear for own in group.values()):
                yield self._dependence(group)
            else:
                metrics = listing([self._metric(name) for name in group])
                lesser.append(f"that of {noun(factor)} on {metrics} depended on {noun(other)}")
        if lesser:
            yield f"Other effects varied too: {'; '.join(lesser)}."

    def _dependence(self, group: Mapping[str, Dependence]) -> str:
        """How the effects of one factor on these metrics depend on one other factor."""
        spans: dict[str, list[str]] = {}
        for metric, found in group.items():
            axis, other = found.effect.axis, found.other.factor
            span = " to ".join(self._name(axis.factor, axis.levels[at]) for at in found.span)
            decimals, places = _decimals(abs(found.changes).max()), []
            for change, members in zip(found.changes, found.groups, strict=True):
                values = other.values(members).tolist()
                place = self._where(other, min(values))
                if min(values) != max(values):
                    place += f" to {_level(other, max(values))}"
                places.append(f"{change:+z,.{decimals}f} for {place}")
            clause = f"{self._metric(metric)} by {places[0]}, but by {places[1]}"
            spans.setdefault(span, []).append(clause)
        sentences = [f"Going from {span} changed {'; '.join(own)}." for span, own in spans.items()]
        opening = f"The effect of {noun(axis.factor.name)} depended on {noun(other.name)}."
        return " ".join([opening, *sentences])

    def _metric(self, name: str) -> str:
        text = self._experiment.metric(name).label
        return text if text == name else in_sentence(text)

    def _name(self, factor: Factor, level: Any) -> str:
        """A level by itself. A point is named by its parameters."""
        if factor.name != POINT:
            return _level(factor, level)
        tied = self._survey.tied
        return ", ".join(_setting(own, own.levels[own.codes[level]]) for own in tied)

    def _where(self, factor: Factor, level: Any) -> str:
        return self._name(factor, level) if factor.scale == "named" else _setting(factor, level)

    def _place(self, effect: Effect, position: int) -> str:
        return _setting(effect.axis.factor, effect.axis.levels[position])


def _setting(factor: Factor, level: Any) -> str:
    """A factor at a level, as in "β = 4". Its symbol is the last word of its label, if any."""
    if factor.name == GENERATION:
        return f"generation {level:,}"
    text = label(factor.name)
    symbol = text.rpartition(" ")[2]
    return f"{symbol if len(symbol) == 1 else in_sentence(text)} = {_level(factor, level)}"


def _level(factor: Factor, level: Any) -> str:
    if isinstance(level, str):
        return level
    if level == factor.off:
        return "off"
    if isinstance(level, int):
        return f"{level:,}"
    # Values that were typed keep their digits, and those that were drawn are rounded.
    return f"{level:,.6g}" if float(f"{level:.6g}") == level else f"{float(f'{level:.3g}'):,g}"


def _digits(effect: Effect) -> list[str]:
    """The means at an effect's start, end and any turn, with digits that tell them apart."""
    means = effect.means[effect.quoted]
    return [f"{mean:z,.{_decimals(np.ptp(means))}f}" for mean in means]


def _decimals(size: float) -> int:
    """The decimals that give a size two significant digits."""
    return max(1 - floor(log10(size)), 0) if 0 < size < np.inf else 2


def _amount(value: float) -> str:
    return "missing" if np.isnan(value) else f"{value:z,.{_decimals(abs(value))}f}"


def _bound(value: float) -> str:
    """Round up, so that a bound stays true."""
    scale = 10 ** _decimals(value)
    return _amount(np.ceil(value * scale) / scale)
