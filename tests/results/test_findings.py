"""Findings say what the runs support, and offer a command that runs."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import evocore
from commandline import command_line  # noqa: F401
from evocore.stats.survey import Survey
from synthetic import noise, synthetic

BETA = [1, 2, 3, 4, 6, 8, 12, 20, 35, 50]
_POINTS = np.random.default_rng(0).random((2, 60))
DESIGNS = {
    "grid": {"beta": BETA, "rho": [0, 0.5, 1]},
    "names": {"selection": ["softmax", "best_of", "top"], "test_update_every": [0, 2, 5]},
    "points": {"design": {"beta": 1 + 9 * _POINTS[0], "rho": _POINTS.mean(axis=0)}},
}
NOISES = {
    "normal": lambda z: z,
    "long-tailed": lambda z: np.exp(z / 1.5),
    "yes or no": lambda z: (z > 1.5).astype(float),
}


def blank(runs, **keywords):
    cells = evocore.plan("sweep", runs=runs, **keywords).cell_count
    return synthetic(np.zeros((cells, runs)), **keywords)


def filled(result, draw):
    """The same design, with each metric drawn afresh from draw(shape)."""
    shape = result.experiment.cell_count, result.experiment.sampling.runs
    runs = {name: draw(shape).ravel() for name in result.experiment.metrics}
    return replace(result, tables={"runs": result.tables["runs"] | runs})


def makes_a_claim(result):
    """Whether any metric that a report could lead with has a clear effect or dependence."""
    survey = Survey(result.experiment, result.tables)
    return any(
        survey.dependences(name) or any(effect.clear for effect in survey.effects(name).values())
        for name in result.experiment.metrics
    )


def false_claims(design, runs, paired, kind, reports, generator):
    result = blank(runs, independent=not paired, **DESIGNS[design])

    def draw(shape):
        return NOISES[kind](noise(generator, shape, paired))

    return sum(makes_a_claim(filled(result, draw)) for _ in range(reports))


def effect_of(result, factor="beta", metric="fitness"):
    return Survey(result.experiment, result.tables).effects(metric)[factor]


def with_means(means, runs=20, spread=0.02, seed=0, **keywords):
    means = np.asarray(means, float)
    scatter = np.random.default_rng(seed).standard_normal((*means.shape, runs))
    return synthetic(means[..., None] + spread * scatter, **keywords)


def said(result, *words):
    return [text for text in result.findings if all(word in text for word in words)]


def test_noise_gives_a_claim_in_at_most_one_report_of_twenty():
    generator = np.random.default_rng(1)
    cases = [("grid", 10, True), ("grid", 1, False), ("names", 3, False), ("points", 2, False)]
    claims = [false_claims(*case, kind, 10, generator) for case in cases for kind in NOISES]
    assert sum(claims) <= 0.05 * 10 * len(claims)


def test_a_monotone_effect_is_found_and_not_said_to_turn():
    results = (with_means(np.minimum(BETA, 4), spread=1, seed=n, beta=BETA) for n in range(40))
    assert {effect_of(result).shape for result in results} == {"changes"}


def test_the_shape_and_its_place_are_read():
    flat, line, peak = (
        effect_of(with_means(means, beta=BETA))
        for means in (np.minimum(BETA, 4), BETA, -abs(np.log(BETA) - np.log(8)))
    )
    assert BETA[flat.flat_from] == 4 and flat.change == pytest.approx(3, abs=0.03)
    assert line.clear and line.flat_from is line.flat_until is line.turn is None
    assert BETA[peak.turn] == 8


def test_an_exact_shift_needs_few_runs():
    effect = effect_of(evocore.sweep(mu_a=[0, 2], runs=3, population=20), "mu_a")
    assert effect.clear and effect.change == pytest.approx(2)


def test_off_is_no_amount_of_zero():
    effect = effect_of(with_means([3, 1, 2], test_update_every=[0, 2, 5]), "test_update_every")
    assert effect.axis.levels == (2, 5, 0) and effect.turn is None and effect.change > 0


def test_an_effect_is_not_put_down_to_a_parameter_that_only_goes_with_its_cause():
    points = DESIGNS["points"]["design"]
    result = with_means(points["beta"], spread=0.5, design=points)
    assert effect_of(result).clear and not effect_of(result, "rho").clear


@pytest.mark.parametrize("count", [3, 200])
def test_parameters_that_change_together_are_said_to(count):
    path = np.linspace(0, 1, count)
    result = with_means(path, design={"beta": 1 + path, "rho": path})
    assert said(result, "β", "ρ", "apart") and said(result, "fitness", "0.0", "1.0")


def test_opposite_effects_are_not_averaged_away():
    result = with_means([[0, 1], [1, 0]], beta=[1, 5], rho=[0, 1])
    assert said(result, "depended", "+1.0", "-1.0")


def test_a_reversal_is_told_for_every_metric_and_gets_no_bound():
    result = evocore.sweep(beta=[1, 20], rho=[-0.5, 0.5], mutation_rate=0.02, population=100)
    assert said(result, "β depended on", "true value by -0.5", "+0.5", "deceptive ratio by")
    assert not said(result, "true value (less than")


def test_a_reversal_between_the_ends_comes_before_a_difference_in_size():
    result = with_means([[0, 0, 0], [0.1, -1, 4]], beta=[1, 5], coverage=[0.3, 0.6, 1])
    assert said(result, "β depended on", "-1.0 for coverage = 0.6", "+4.0 for coverage = 1")


@pytest.mark.parametrize(
    "keywords",
    [
        {"beta": [0, 0.5, 1], "generations": 20},
        {"generations": [10, 30, 100], "beta": 1},
        {"generations": [20, 100], "beta": 5},
    ],
)
def test_times_that_were_cut_short_rule_no_effect_out(keywords):
    result = evocore.sweep(runs=10, metrics="fixation_generation", **keywords)
    assert effect_of(result, next(iter(keywords)), "fixation_generation").shape == "unknown"
    assert not said(result, "no effect") and not said(result, "less than")


def test_a_trend_is_quoted_between_levels_that_differ():
    beta, means = list(range(1, 41)), np.r_[0.2, np.linspace(1, 0, 39)]
    scatter = np.random.default_rng(0).standard_normal((40, 20))
    scatter -= scatter.mean(axis=1, keepdims=True)
    scatter[0] *= 4
    effect = effect_of(synthetic(means[:, None] + 0.3 * scatter, beta=beta, independent=True))
    assert effect.clear and effect.change == pytest.approx(-1)


def test_a_report_defines_the_parameters_that_were_changed(cli):
    cli("run --coverage 0.5 --beta 20 --mutation-rate 0.01 --runs 3 --generations 5 --out here")
    page = Path("here/report.html").read_text()
    assert all(f"(--{name})" in page for name in ("coverage", "beta", "mutation-rate"))
    assert "(--rho)" not in page


def test_a_bound_covers_an_effect_that_is_too_small_to_be_clear():
    effect = effect_of(with_means([0, 0.1], spread=1, beta=[1, 5]))
    assert effect.shape == "unclear" and 0.1 < effect.bound < 2


def test_a_large_result_is_read_from_a_sample():
    beta, rho = np.arange(1, 201), np.linspace(0, 1, 101)
    result = with_means(np.add.outer(0 * beta, rho), runs=1, beta=beta.tolist(), rho=rho.tolist())
    assert effect_of(result, "rho").change == pytest.approx(1, abs=0.01)
    assert not effect_of(result).clear and len(result.overview().columns["rho"]) <= 12


def test_the_main_sweep_tells_its_story():
    result = evocore.sweep(beta="1:50", rho="0:1")
    assert "_survey" not in vars(result)
    fitness, takeover = effect_of(result), effect_of(result, metric="fixation_generation")
    assert 2 <= fitness.axis.levels[fitness.flat_from] <= 6
    assert "fixation_generation" in result.headline and takeover.means[0] > 8 * takeover.means[-1]
    assert effect_of(result, "rho").shape == "identical"
    assert said(result, "ρ", "true value") and said(result, "founders")
    rows = result.overview().columns
    assert len(set(rows["fitness"])) > 1 and len(set(rows["true_value"])) > 3


@pytest.mark.parametrize("study", [evocore.run, evocore.sweep])
def test_evasion_is_named_only_where_models_evade(study):
    setting = {"coverage": 0.5, "mutation_rate": 0.01, "runs": 10}
    assert said(study(beta=20, **setting), "evade")
    unselected = study(beta=0, **setting)
    assert not said(unselected, "evade") and not said(unselected, "founders")


def test_a_score_without_worth_is_named():
    setting = {"mutation_rate": 0.01, "runs": 20}
    assert said(evocore.run(rho=0, **setting), "higher fitness")
    assert not said(evocore.run(rho=1, **setting), "higher fitness")


def test_a_time_that_most_runs_never_reach_is_named():
    result = evocore.sweep(beta=[0, 50], runs=10, metrics="fixation_generation")
    assert said(result, "Most runs", "1 of 2") and said(result, "at least 100")
    assert re.search(r"at least \d+-fold", result.findings[0])


PLUGIN = """
import evocore

plugin = evocore.Plugin(bonus=0.0)


@plugin.metric
def rewarded(model, world):
    return model.fitness + world.setting.bonus
"""


@pytest.mark.parametrize(
    "command",
    [
        "sweep --beta 1,5 --rho 0,1 --runs 5",
        "sweep --beta 1,5 --runs 1",
        "run --coverage 0.5 --beta 20 --mutation-rate 0.01 --runs 5",
        "compare level0 level2 --mutation-rate 0.01",
        "sensitivity --rho 0:1 --beta 1:9 --samples 16",
        "sweep --plugin mine.py --debug-plugin --set bonus=0,1 --generations 2 --runs 2",
    ],
)
def test_the_next_step_runs_as_typed_and_keeps_the_other_settings(cli, command):
    Path("mine.py").write_text(PLUGIN)
    first = cli(f"""{command} --population 20 --no-plot --json --out "it's here" """)
    step = json.loads(first.data)["findings"][-1].partition("\nevocore ")[2]
    assert (
        cli(f"{step} --no-plot --out next".replace(" --plugin", " --debug-plugin --plugin")).status
        == 0
    )
    before, after = (evocore.load(folder).experiment for folder in ("it's here", "next"))
    assert after.factors == before.factors and after.scenarios[0].parameters.population == 20
    assert (after.scenarios, after.sampling) != (before.scenarios, before.sampling)


def test_the_next_step_of_a_part_runs_too(cli):
    whole = evocore.compare("level0", "level2", population=20, generations=5, runs=3)
    part = whole.result.only(scenario="level0")
    part.save("part")
    assert cli(part.findings[-1].partition("\nevocore ")[2] + " --no-plot").status == 0


@pytest.mark.parametrize("keywords", [{"runs": 1}, {"beta": BETA, "rho": [0, 1], "runs": 3}])
def test_a_metric_without_values_gets_no_claim(keywords):
    result = evocore.sweep(population=20, generations=5, trajectories=True, **keywords)
    result = result.assign(absent=lambda runs: runs.fitness * np.nan)
    for shown in (result.overview(), result.overview("absent")):
        assert shown.findings and not re.search("absent (rose|fell)", shown.text())


def test_every_display_opens_with_the_findings(cli):
    printed = cli("sweep --beta 1,5 --runs 5 --out here").data
    result, page = evocore.load("here"), Path("here/report.html").read_text()
    for text in (printed, page, repr(result), result._repr_html_()):
        assert text.index(result.findings[0]) < text.index("95% intervals.")
    assert "--beta" in page
