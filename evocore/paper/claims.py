"""What the paper states, each beside the quantity that checks it.

Published values are checked with `tested_value`, which is what the paper's figures plot.
Conclusions about value are checked with `true_value`.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from evocore import Quantity, Result, theory
from evocore.paper.experiments import GRID_BETAS, LEVEL3, LEVEL4, MERGING, WEIGHTS, share
from evocore.paper.measures import (
    DECEPTIVE,
    FITNESS,
    FIXATION,
    HARMFUL,
    TESTED,
    VALUE,
    average,
    change,
    extreme,
    means,
    weakest,
    words,
)
from evocore.paper.synergy import DYNAMIC, IMPROVING, INGREDIENTS, MUTATION, combination
from evocore.paper.verdicts import Claim, Expect, error_ratio

type Results = Mapping[str, Result]
type Claims = Iterator[Claim]
RISE, FALL, FLAT, LITTLE = Expect.RISE, Expect.FALL, Expect.FLAT, Expect.LITTLE

TABLE_S1 = {
    ("mutation", FITNESS): (0.150, "< 0.001"),
    ("coverage", FITNESS): (0.005, "0.470"),
    ("correlation", FITNESS): (0.137, "< 0.001"),
    ("dynamic", FITNESS): (0.010, "0.104"),
    ("dynamic", TESTED): (-0.060, "0.017"),
    ("improving", FITNESS): (-0.101, "< 0.001"),
    ("improving", TESTED): (0.048, "0.059"),
    ("improving", DECEPTIVE): (-0.044, "0.008"),
    ("combined", FITNESS): (-0.006, "0.554"),
    ("combined", TESTED): (0.122, "< 0.001"),
    ("combined", DECEPTIVE): (-0.087, "< 0.001"),
}
"""The differences from the baseline and their adjusted p-values, where the text quotes them."""


def claims(results: Results, levels: tuple[int, ...]) -> Claims:
    """List the claims of these levels, each with its quantity measured in `results`."""
    for level in levels:
        yield from (_level0, _level1, _level2, _level3, _level4)[level](results)


def _cell(
    section: str, where: str, runs: Result, name: str, mean: float, sd: float, **levels: object
) -> Claims:
    """Check a published mean ± SD."""
    yield Claim(section, f"Mean {words(name)} {where}", name, mean, runs.mean(name, **levels))
    text = f"SD of {words(name)} {where}"
    yield Claim(section, text, name, sd, runs.sd(name, **levels), by_ratio=True)


def _range(
    section: str,
    where: str,
    runs: Result,
    name: str,
    factor: str,
    low: float,
    high: float,
    decimals: int = 3,
) -> Claims:
    """Check the published lowest and highest mean of a sweep."""
    ours, ratio = means(runs, name, factor), error_ratio(runs.experiment.sampling.runs)
    for word, sign, paper in (("Lowest", -1, low), ("Highest", 1, high)):
        text = f"{word} mean {words(name)} {where}"
        yield Claim(section, text, name, paper, extreme(ours, sign, ratio), decimals)


def _ratio(runs: Result, **levels: object) -> Quantity:
    """Measure true value per unit of fitness."""
    return runs.mean(VALUE, **levels) / runs.mean(FITNESS, **levels)


def _level0(results: Results) -> Claims:
    rho, beta = results["level0-rho"], results["level0-beta"]
    for correlation in (-0.8, 0.0, 0.4, 0.8):
        text = f"Founders' deceptive ratio is 1/4 − arcsin(ρ)/2π at ρ = {correlation:g}".replace(
            "-", "−"
        )
        founders = results["level0-founders"].mean(DECEPTIVE, rho=correlation)
        exact = float(theory.deceptive_share(correlation))
        yield Claim("2.4", text, DECEPTIVE, exact, founders, decimals=None)
    yield from _range("4.1", "across ρ", rho, FITNESS, "rho", 0.39, 0.43, decimals=2)
    yield from _cell("4.1", "at ρ = 0", rho, TESTED, -0.028, 0.120, rho=0)
    yield from _cell("4.1", "at ρ = 1", rho, TESTED, 0.398, 0.057, rho=1)
    yield from _cell("4.1", "at ρ = 0", rho, DECEPTIVE, 0.347, 0.052, rho=0)
    yield from _cell("4.1", "at ρ = 1", rho, DECEPTIVE, 0.0, 0.0, rho=1)
    yield from _range("4.1", "across β, one cluster", beta, TESTED, "beta", 0.174, 0.227)
    yield from _range("4.1", "across β, one cluster", beta, DECEPTIVE, "beta", 0.190, 0.214)

    text = "Value depends strongly on ρ (1 minus 0)"
    yield Claim("abstract", text, VALUE, RISE, change(rho, VALUE, "rho", 0, 1))
    text = "Even at ρ = 0.8, the number of deceptive beliefs that fix varies between runs (its SD)"
    yield Claim("abstract", text, "fixed_deceptive", RISE, rho.sd("fixed_deceptive", rho=0.8))
    text = "Fitness hardly varies with ρ (1 minus 0)"
    yield Claim("4.1", text, FITNESS, LITTLE, change(rho, FITNESS, "rho", 0, 1))
    rises = (after - before for before, after in pairwise(means(rho, VALUE, "rho")))
    text = "Value rises at every step of ρ (least clear step)"
    yield Claim("4.1", text, VALUE, RISE, weakest(rises))
    falls = (before - after for before, after in pairwise(means(rho, DECEPTIVE, "rho")))
    text = "Deception falls at every step of ρ (least clear step)"
    yield Claim("4.1", text, DECEPTIVE, FALL, -weakest(falls))
    narrowing = rho.sd(VALUE, rho=1) - rho.sd(VALUE, rho=0)
    yield Claim("4.1", "The SD of value shrinks with ρ (1 minus 0)", VALUE, FALL, narrowing)
    text = "Stronger selection fixes sooner (generations, β = 15 minus 1)"
    yield Claim(
        "4.1", text, FIXATION, FALL, beta.mean(FIXATION, beta=15) - beta.mean(FIXATION, beta=1)
    )
    for name in (VALUE, DECEPTIVE):
        text = f"β has little effect on {words(name)} (15 minus 1)"
        yield Claim("4.1", text, name, LITTLE, change(beta, name, "beta", 1, 15))


def _level1(results: Results) -> Claims:
    grid = results["level1-grid"]
    dip = change(grid, FITNESS, "beta", GRID_BETAS[1:], 1)
    yield Claim("4.2", "Fitness dips at very low β (1 minus the rest)", FITNESS, FALL, dip)
    text = "Across the grid, fitness hardly shifts with ρ (1 minus 0)"
    yield Claim("4.2", text, FITNESS, LITTLE, change(grid, FITNESS, "rho", 0, 1))
    for name, expect, verb in ((VALUE, FALL, "lowers"), (DECEPTIVE, LITTLE, "hardly moves")):
        text = f"At ρ < 0.6, stronger selection {verb} {words(name)} (β = 50 minus 1)"
        yield Claim("4.2", text, name, expect, change(grid, name, "beta", 1, 50, rho="0:0.5"))
    *others, steepest = (
        _ratio(grid, beta=beta, rho=0.7) - _ratio(grid, beta=beta, rho=0.3) for beta in GRID_BETAS
    )
    text = "From ρ = 0.3 to 0.7, value/fitness changes most at β = 50 (minus the other β)"
    yield Claim("4.2", text, VALUE, RISE, steepest - average(others))
    lead = change(grid, VALUE, "rho", 0, 1) - abs(change(grid, VALUE, "beta", 1, 50))
    text = "ρ matters more to value than β does (difference of their effects)"
    yield Claim("5", text, VALUE, RISE, lead)


def _level2(results: Results) -> Claims:
    shares, beta, grid = results["level2-share"], results["level2-beta"], results["level2-grid"]
    least, most = share(0.1), share(0.5)
    text = "Starting share of the deceptive cluster at “proportion” 0.1"
    start = shares.at(0).mean("share_deceptive", deceptive_share=least)
    yield Claim("4.3", text, "share_deceptive", 0.1, start, decimals=None)
    for weight, name, mean, sd in (
        (0.1, DECEPTIVE, 0.318, 0.063),
        (0.5, DECEPTIVE, 0.553, 0.075),
        (0.3, TESTED, -0.004, 0.125),
    ):
        where = f"at “proportion” {weight}"
        yield from _cell("4.3", where, shares, name, mean, sd, deceptive_share=share(weight))
    _, before, middle, after, _ = means(shares, TESTED, "deceptive_share")
    # The crossing is interpolated from the middle point, with the slope between its neighbours.
    root = middle / (before - after) * (WEIGHTS[3] - WEIGHTS[1]) + WEIGHTS[2]
    yield Claim(
        "4.3", "“Proportion” at which tested value crosses zero", TESTED, 0.3, root, decimals=1
    )
    yield from _range("4.3", "across β, three clusters", beta, TESTED, "beta", -0.080, -0.048)

    for name, expect, verb in (
        (FITNESS, RISE, "raises"),
        (VALUE, FALL, "lowers"),
        (DECEPTIVE, RISE, "raises"),
    ):
        text = f"A larger deceptive cluster {verb} {words(name)} (“proportion” 0.5 minus 0.1)"
        yield Claim("4.3", text, name, expect, change(shares, name, "deceptive_share", least, most))
    first, last = (runs.mean(DECEPTIVE, deceptive_share=least) for runs in (shares.at(0), shares))
    text = "Deception grows even at “proportion” 0.1 (final ratio minus generation 0)"
    yield Claim("4.3", text, DECEPTIVE, RISE, last - first)
    mixed, plain = (
        abs(change(runs, VALUE, "beta", 1, 15)) for runs in (beta, results["level0-beta"])
    )
    text = "Three clusters flatten the effect of β on value (its size, minus that with one cluster)"
    yield Claim("4.3", text, VALUE, FALL, mixed - plain)
    text = "With three clusters, β does not move value/fitness (15 minus 1)"
    yield Claim("4.3", text, VALUE, FLAT, _ratio(grid, beta=15) - _ratio(grid, beta=1))
    text = "With three clusters, β hardly moves deception (15 minus 1)"
    yield Claim("5", text, DECEPTIVE, LITTLE, change(grid, DECEPTIVE, "beta", 1, 15))


def _level3(results: Results) -> Claims:
    runs, questions = results["level3-beta"], results["level3-questions"]
    for scenario, mean, sd in (
        ("baseline", 0.698, 0.015),
        ("mutation", 0.962, 0.025),
        ("similarity", 0.712, 0.029),
        ("both", 0.992, 0.025),
    ):
        where = f"at β = 15, {scenario}"
        yield from _cell("4.4", where, runs, FITNESS, mean, sd, scenario=scenario, beta=15)
    plain, mutation, similarity, both = (
        runs.mean(FITNESS, scenario=scenario, beta=15) for scenario in LEVEL3
    )
    text = "Fitness gained by mutation at β = 15, in percent"
    yield Claim("4.4", text, FITNESS, 38, (mutation / plain - 1) * 100, decimals=0)
    for beta, paper in ((1, -0.058), (15, -0.083)):
        ours = runs.mean(TESTED, scenario="mutation", beta=beta)
        yield Claim("5", f"Mean tested value at β = {beta}, mutation", TESTED, paper, ours)

    yield Claim("4.4", "Mutation raises fitness at β = 15", FITNESS, RISE, mutation - plain)
    text = "Similarity alone does little to fitness at β = 15"
    yield Claim("4.4", text, FITNESS, LITTLE, similarity - plain)
    text = "Similarity raises fitness further beside mutation at β = 15"
    yield Claim("4.4", text, FITNESS, RISE, both - mutation)
    for name in (FITNESS, VALUE, DECEPTIVE):
        text = f"More questions hardly move {words(name)} (150 minus 25, over the four scenarios)"
        yield Claim("4.4", text, name, LITTLE, change(questions, name, "questions", 25, 150))
    text = "With mutation, stronger selection lowers value (β = 15 minus 1)"
    yield Claim("5", text, VALUE, FALL, change(runs, VALUE, "beta", 1, 15, scenario="mutation"))
    text = "Mutation supports deceptive beliefs (against none, at β = 15)"
    support = change(runs, DECEPTIVE, "scenario", "baseline", "mutation", beta=15)
    yield Claim("5", text, DECEPTIVE, RISE, support)
    text = "Similarity does more for fitness with mutation than without (β = 15)"
    yield Claim("5", text, FITNESS, RISE, (both - mutation) - (similarity - plain))
    if "level3-linkage" in results:
        yield from _linkage(results["level3-linkage"])


def _linkage(runs: Result) -> Claims:
    """Check section 5's weak beliefs that ride along with strong ones.

    A deceptive belief is no rider, since selection favours its own signal. Harmful beliefs that are
    not deceptive have a signal of at most 0, so selection opposes them. Mutation supplies them with
    or without merging, so the share that merging removes is the share that linkage kept.
    """
    runs = runs.assign(weak=lambda table: table[HARMFUL] - table[DECEPTIVE])
    both, mutation = (
        change(runs, "weak", "merge_rate", MERGING, 0, scenario=scenario)
        for scenario in ("both", "mutation")
    )
    text = "Weak beliefs ride along with strong ones (their share, minus that with merging)"
    yield Claim("5", text, HARMFUL, RISE, both)
    text = "Similarity lets more weak beliefs ride along than mutation alone does"
    yield Claim("5", text, HARMFUL, RISE, both - mutation)


def _level4(results: Results) -> Claims:
    runs = results["level4"]
    for (scenario, name), (paper, p) in TABLE_S1.items():
        ours = change(runs, name, "scenario", "baseline", scenario)
        text = f"Change in {words(name)} from the baseline, {scenario}"
        yield Claim("4.5", text, name, paper, ours)
        # The paper reads a p-value above 0.1 as no change, and 0.059 as a borderline rise.
        unchanged = p[0] != "<" and float(p) > 0.1
        expect = FLAT if unchanged else RISE if paper > 0 else FALL
        name = VALUE if name == TESTED else name
        verb = {RISE: "raises", FALL: "lowers", FLAT: "does not change"}[expect]
        quoted = p if p[0] == "<" else f"= {p}"
        text = f"The {scenario} scenario {verb} {words(name)} (paper's adjusted p {quoted})"
        yield Claim("4.5", text, name, expect, change(runs, name, "scenario", "baseline", scenario))
    sooner = runs.mean(FIXATION, scenario="correlation") - runs.mean(FIXATION, scenario="baseline")
    text = "Correlated questions fix sooner than the baseline (generations)"
    yield Claim("4.5", text, FIXATION, FALL, sooner)
    rivals = (scenario for scenario in LEVEL4 if scenario != "mutation")
    lead = weakest(change(runs, FITNESS, "scenario", rival, "mutation") for rival in rivals)
    text = "Mutation alone gains the most fitness (lead over the next)"
    yield Claim("4.5", text, FITNESS, RISE, lead)
    yield from _synergy(results["factorial"])


def _synergy(runs: Result) -> Claims:
    """Check the abstract's "only by combining", on the factorial, where nothing else changes."""
    everything = frozenset(INGREDIENTS)
    for ingredient, name, expect, verb in (
        (MUTATION, FITNESS, RISE, "raises"),
        (DYNAMIC, VALUE, RISE, "raises"),
        (DYNAMIC, DECEPTIVE, FALL, "lowers"),
        (IMPROVING, VALUE, RISE, "raises"),
        (IMPROVING, DECEPTIVE, FALL, "lowers"),
    ):
        effect = f"{verb} {words(name)}"
        text = f"All three are needed: adding {INGREDIENTS[ingredient]} to the other two {effect}"
        others = combination(runs, name, everything - {ingredient})
        yield Claim("abstract", text, name, expect, combination(runs, name, everything) - others)
    for name, expect in ((FITNESS, Expect.KEPT), (VALUE, RISE), (DECEPTIVE, FALL)):
        verb = {Expect.KEPT: "keep", RISE: "raise", FALL: "lower"}[expect]
        text = f"The three ingredients, with nothing else changed, {verb} {words(name)}"
        yield Claim("abstract", text, name, expect, combination(runs, name, everything))
    for name, expect, verb in ((VALUE, RISE, "raise"), (DECEPTIVE, FALL, "lower")):
        singles = sum(combination(runs, name, {ingredient}) for ingredient in INGREDIENTS)
        text = f"Synergy: the three {verb} {words(name)} by more than their single effects sum to"
        yield Claim("5", text, name, expect, combination(runs, name, everything) - singles)
