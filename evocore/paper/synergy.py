"""Which ingredients the paper's "synergy" needs, read from the factorial."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import combinations

import pandas as pd

from evocore import Effects, Quantity, Result
from evocore.paper.experiments import FACTORIAL
from evocore.paper.measures import DECEPTIVE, FITNESS, TESTED, VALUE, columns, words
from evocore.paper.verdicts import ALPHA, FAILS, HOLDS, INCONCLUSIVE, Expect, judge_conclusion

MUTATION, DYNAMIC, IMPROVING = FACTORIAL
INGREDIENTS = {
    MUTATION: "mutation",
    DYNAMIC: "the dynamic test",
    IMPROVING: "the improving evaluator",
}
COMBINATIONS = [present for size in (1, 2, 3) for present in combinations(INGREDIENTS, size)]
GOAL = {FITNESS: Expect.KEPT, VALUE: Expect.RISE, DECEPTIVE: Expect.FALL}
SIGNIFICANT = 2
GOAL_RULE = (
    "The goal is judged by the rule for conclusions, except that a gain falls short if it is "
    f"surely below {SIGNIFICANT} of the paper's standard errors, and so not significant there."
)
_ANSWERS = {HOLDS: "yes", FAILS: "no", INCONCLUSIVE: INCONCLUSIVE}


def _short_name(ingredient: str) -> str:
    return INGREDIENTS[ingredient].removeprefix("the ")


def combination(runs: Result, name: str, present: Collection[str]) -> Quantity:
    """Measure what these ingredients change in a metric, against none."""
    chosen, none = (
        runs.mean(name, **{key: levels[key in some] for key, levels in FACTORIAL.items()})
        for some in (present, ())
    )
    return chosen - none


def combinations_table(runs: Result) -> pd.DataFrame:
    """List each combination's changes from the baseline, and whether it meets the paper's goal."""
    rows = []
    for present in COMBINATIONS:
        row: dict[str, object] = {"combination": " + ".join(map(_short_name, present))}
        for name in GOAL:
            row |= columns(name, combination(runs, name, present))
        rows.append(row | {"meets_goal": _ANSWERS[_outcome(runs, present)]})
    return pd.DataFrame(rows)


def effects_table(effects: Effects) -> pd.DataFrame:
    """List each main effect and interaction, with columns for each metric."""
    estimates = effects.table.set_index(["term", "metric"]).to_dict("index")
    rows = []
    for present in COMBINATIONS:
        row = {"term": " × ".join(map(_short_name, present))}
        for name in (*GOAL, TESTED):
            effect = estimates[":".join(present), name]
            row[name] = effect["estimate"]
            row |= {f"{name}_{end}": effect[end] for end in ("ci_low", "ci_high")}
        rows.append(row)
    return pd.DataFrame(rows)


def _outcome(runs: Result, present: Collection[str]) -> str:
    """Judge whether these ingredients meet all three parts of the goal."""
    count = runs.experiment.sampling.runs
    verdicts = {
        judge_conclusion(combination(runs, name, present), GOAL[name], count, name, SIGNIFICANT)
        for name in GOAL
    }
    return FAILS if FAILS in verdicts else INCONCLUSIVE if INCONCLUSIVE in verdicts else HOLDS


def statement(effects: Effects) -> list[str]:
    """Give the factorial's answer in plain sentences, the most important first."""
    if effects.experiment.sampling.runs < 2:
        return ["One run gives no intervals, so it cannot tell which ingredients are needed."]
    table = effects.table.set_index(["term", "metric"])
    clear = table["estimate"][table["p_adjusted"] < ALPHA].to_dict()
    mains = (_main_effect(key, clear) for key in INGREDIENTS)
    needs, dependence = _needs(effects.result), _dependence(table, clear)
    return [needs, *dependence, *mains, _interactions(clear), *_relabelling(table)]


def _needs(runs: Result) -> str:
    """Say which combinations meet the goal, and which ingredients it cannot do without."""
    outcomes = {present: _outcome(runs, present) for present in COMBINATIONS}
    goal = "higher true value and less deception at no loss of fitness"
    if HOLDS not in outcomes.values():
        doubt = "clearly " if INCONCLUSIVE in outcomes.values() else ""
        return f"In these runs no combination {doubt}gives {goal}."
    needed: list[str] = []
    spare: list[str] = []
    unknown: list[str] = []
    for key, name in INGREDIENTS.items():
        without = {outcome for present, outcome in outcomes.items() if key not in present}
        (spare if HOLDS in without else unknown if INCONCLUSIVE in without else needed).append(name)
    winners = "; ".join(
        _listed(INGREDIENTS[key] for key in present) if len(present) < 3 else "all three"
        for present, outcome in outcomes.items()
        if outcome == HOLDS
    )
    sentences = [f"The paper's goal is {goal}. It is met by: {winners}."]
    sentences += [f"It needs {_listed(needed)}."] if needed else []
    sentences += [f"It does not need {name}." for name in spare]
    sentences += [f"These runs cannot tell whether it needs {name}." for name in unknown]
    return " ".join(sentences)


def _dependence(table: pd.DataFrame, clear: Mapping[Hashable, float]) -> Iterator[str]:
    """Spell out each clear interaction of two ingredients on true value."""
    for first, second in combinations(INGREDIENTS, 2):
        if size := clear.get((f"{first}:{second}", VALUE)):
            main = table["estimate"][first, VALUE]
            yield (
                f"What {INGREDIENTS[first]} does to true value depends on {INGREDIENTS[second]}: "
                f"{_signed(main - size / 2)} without it, and {_signed(main + size / 2)} with it."
            )


def _main_effect(key: str, clear: Mapping[Hashable, float]) -> str:
    names = [*GOAL, TESTED] if key == DYNAMIC else [*GOAL]
    moves = [
        f"{'raises' if size > 0 else 'lowers'} {words(name)} by {abs(size):.2g}"
        for name in names
        if (size := clear.get((key, name)))
    ]
    still = [words(name) for name in names if (key, name) not in clear]
    parts = [_listed(moves)] if moves else []
    parts += [f"has no clear effect on {_listed(still, 'or')}"] if still else []
    return f"Averaged over the other two, {INGREDIENTS[key]} {', and '.join(parts)}."


def _interactions(clear: Mapping[Hashable, float]) -> str:
    found = []
    for present in COMBINATIONS[len(INGREDIENTS) :]:
        sizes = [
            f"{words(name)} {_signed(size)}"
            for name in GOAL
            if (size := clear.get((":".join(present), name)))
        ]
        names = (
            " with ".join(INGREDIENTS[key] for key in present) if len(present) < 3 else "all three"
        )
        found += [f"{names} ({', '.join(sizes)})"] if sizes else []
    if not found:
        return "No interaction is clear: as far as these runs can tell, the effects simply add up."
    return f"Beyond the sum of their separate effects, these interact clearly: {'; '.join(found)}."


def _relabelling(table: pd.DataFrame) -> Iterator[str]:
    """Say how much of the evaluator's effect on deception is left under the original signals."""
    evaluator = table.xs(IMPROVING)
    current, original = evaluator["estimate"][[DECEPTIVE, "deceptive_ratio_original"]]
    if current < 0 and evaluator["p_adjusted"][DECEPTIVE] < ALPHA:
        yield (
            "An improving evaluator also relabels beliefs, by changing their signals. Judged by "
            f"the signals as first drawn, it {'lowers' if original < 0 else 'raises'} the "
            f"deceptive ratio by {abs(original):.2g}, against a fall of {-current:.2g} by its own."
        )


def _signed(size: float) -> str:
    return f"{round(size, 9) + 0.0:+.2g}".replace("-", "−")


def _listed(names: Iterable[str], last: str = "and") -> str:
    *first, final = names
    return f"{', '.join(first)} {last} {final}" if first else final
