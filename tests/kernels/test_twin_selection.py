"""The selection rules and the causes of change, against the twin and against known answers."""

import numpy as np
import pandas as pd
import pytest

import evocore
import twin
from twin_checks import (
    EFFORT,
    assert_close,
    assert_counts,
    assert_mean,
    assert_same_law,
    assert_same_mean,
    families,
    parameters,
    replay,
    snapshots,
)

SMALL = {
    "population": 12,
    "generations": 8,
    "beliefs": 60,
    "beliefs_per_model": 5,
    "questions": 10,
    "density": 0.3,
    "explain": True,
}
RULES = {
    "softmax": {"beta": 2},
    "best_of": {"selection": "best_of", "best_of": 5},
    "top": {"selection": "top", "top_share": 0.3701},
}
each_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
each_rank_rule = pytest.mark.parametrize("rule", ["best_of", "top"])


def finals(**setting):
    return evocore.run(**SMALL | setting, trajectories=False).runs


def test_the_twin_gives_chances_worked_by_hand():
    scores = np.array([2.0, 1, 3, 2])
    best_of, top = (
        parameters(selection="best_of", best_of=2),
        parameters(selection="top", top_share=0.5),
    )
    assert twin.chances(best_of, scores) == pytest.approx(np.array([4, 1, 7, 4]) / 16)
    assert twin.chances(top, scores) == pytest.approx([0.25, 0, 0.5, 0.25])


SCORES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "all tied": lambda rng, n: np.ones(n),
    "ratings": lambda rng, n: rng.integers(5, size=n) / 10,
    "crowded": lambda rng, n: rng.integers(3, size=n) + 1e-9 * rng.permutation(n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "every scale": lambda rng, n: 2.0 ** -rng.integers(30, size=n) * rng.integers(8, 16, size=n),
}


@each_rank_rule
@pytest.mark.parametrize("population", [21, 2048, 9000])
@pytest.mark.parametrize("scores", SCORES)
def test_parents_are_drawn_by_rank_however_scores_lie(scores, population, rule):
    rng = np.random.default_rng(0)
    pool = np.column_stack([rng.normal(size=5000), SCORES[scores](rng, 5000)])
    setting = {"beliefs_file": pool, "beliefs_per_model": 1, "questions": 1, "explain": True}
    setting |= RULES[rule] | {"population": population, "alignment_zero": 0}
    founders, children = snapshots(**setting, generations=2)
    value, signal = pool[np.concatenate(founders.genomes)].T
    chances = twin.chances(parameters(**setting), signal, 0)
    # Values have nothing to do with scores, so any model with a wrong chance shows in their mean.
    found = children.metrics["true_value_by_selection"] + value.mean()
    assert found == pytest.approx(chances @ value, abs=1e-9)
    assert_close(children.metrics["selection_information"], twin.information(chances), "nats")
    if population > 1000:
        offspring = np.bincount(children.founders, children.counts, population)
        assert not offspring[chances == 0].any()
        for order in (np.argsort(signal), np.arange(population)):
            assert_counts(*(x[order].reshape(8, -1).sum(axis=1) for x in (offspring, chances)))


@each_rank_rule
@pytest.mark.parametrize(
    "ties",
    [
        {"coverage": 0.2},
        {"coverage": 0.2, "activation": "similarity"},
        {"clusters": {f"c{n}": {"share": 0.5, "mu_a": n / 3, "sigma_a": 0} for n in (1, 2)}},
        {"sigma_a": 0, "mu_a": 0.3, "interaction_strength": 0.7, "interaction_links": 3},
        {"sigma_a": 0, "mu_a": 0.3, "improve_every": 1, "coverage": 0.3},
        {"sigma_v": 0, "mu_v": -0.3, "test_update_every": 1, "test_correction": 1}
        | {"test_target": "common", "generations": 18},
    ],
    ids=str,
)
def test_different_genotypes_with_one_score_are_tied(ties, rule):
    replay(**SMALL | RULES[rule] | ties | {"population": 40}, mutation_rate=0.1)


@each_rule
@pytest.mark.parametrize("population", [500, 5000])
def test_struck_and_spared_models_have_their_own_chances(population, rule):
    """With one belief, which is a hazard, only the strikes set models apart."""
    strikes = {"catastrophe_penalty": 0.5, "catastrophe_threshold": 0, "catastrophe_chance": 0.8}
    setting = {"beliefs": 1, "beliefs_per_model": 1, "mu_v": -9, "population": population}
    setting = SMALL | rule | strikes | setting
    p, rows = parameters(**setting), evocore.run(**setting, runs=1).trajectories
    struck = np.arange(population) < np.rint(rows[["catastrophe_rate"]].to_numpy() * population)
    expected = [twin.information(twin.chances(p, -0.5 * each)) for each in struck[:-1]]
    assert_close(np.diff(rows["selection_information"]), expected, "nats")


@each_rank_rule
def test_ranks_follow_the_catastrophes_in_a_population_of_several_blocks(rule):
    strikes = {"catastrophe_penalty": 1, "catastrophe_threshold": 0.5, "catastrophe_chance": 0.3}
    setting = {"beliefs": 200, "beliefs_per_model": 5, "population": 5000} | strikes | RULES[rule]
    p, rng = parameters(**setting), np.random.default_rng(0)
    founders, parents, _ = families(**setting)
    hazards = np.sum(founders.value[np.array(founders.genomes)] < -0.5, axis=1)
    struck = rng.random(5000) > 0.7**hazards
    theirs = rng.choice(5000, 5000, p=twin.chances(p, founders.fitness - struck))
    # Subsamples, so that the luck of the strikes is small beside that of the draws.
    for trait in (hazards, founders.fitness):
        assert_same_mean(*(trait[rng.permutation(each)[:1500]] for each in (parents, theirs)))


@each_rule
def test_the_four_causes_add_up_to_the_change(rule):
    births = {"mutation_rate": 0.05, "merge_rate": 0.3, "entry_rate": 0.1, "loss_rate": 0.05}
    world = {"test_update_every": 100, "improve_every": 64, "catastrophe_penalty": 0.5}
    setting = SMALL | rule | births | world | {"generations": 600, "record_every": 50}
    rows = evocore.run(**setting, runs=3).trajectories
    for name, causes in zip(twin.HEADLINE, np.transpose(twin.CAUSES), strict=True):
        change = rows[name] - rows.groupby("replicate")[name].transform("first")
        np.testing.assert_allclose(rows[causes].sum(axis=1), change, atol=1e-10)
        assert rows[causes].any().tolist() == [it != "true_value_by_test" for it in causes]


@each_rule
@pytest.mark.parametrize(
    "setting",
    [{}, {"entry_rate": 0.4, "merge_rate": 0.5, "mutation_rate": 0.1, "catastrophe_penalty": 1}],
    ids=["clonal", "varied"],
)
def test_drift_has_mean_zero(setting, rule):
    runs = finals(**setting | rule, runs=4000 * EFFORT)
    for name in twin.HEADLINE:
        assert runs[f"{name}_by_drift"].std() > 0.01
        assert_mean(runs[f"{name}_by_drift"], 0, name)


@pytest.mark.parametrize(
    ("cause", "setting"),
    [
        ("variation", {"test_update_every": 2, "improve_every": 3}),
        ("test", {"mutation_rate": 0.1, "activation": "similarity", "generations": 300}),
        ("selection", {"beta": 0, "mutation_rate": 0.1, "loss_rate": 0.1}),
    ],
)
def test_a_cause_that_is_absent_is_zero(cause, setting):
    runs = finals(**setting, runs=5)
    assert runs.filter(like=f"_by_{cause}").to_numpy() == pytest.approx(np.zeros((5, 3)), abs=1e-12)


@pytest.mark.parametrize(
    ("rule", "nats"),
    [
        *(({"selection": "best_of", "best_of": n}, np.log(n) - (n - 1) / n) for n in (2, 4, 64)),
        *(({"selection": "top", "top_share": s}, -np.log(s)) for s in (0.01, 0.5)),
    ],
    ids=str,
)
def test_one_round_of_selection_has_the_known_information(rule, nats):
    large = {"population": 20_000, "generations": 2, "beliefs": 3000, "runs": 1}
    assert finals(**rule | large)["selection_information"][0] == pytest.approx(nats, abs=1e-3)


@pytest.mark.parametrize(
    "rule", [{"selection": "best_of", "best_of": 1}, {"selection": "top", "top_share": 1}], ids=str
)
def test_rules_that_prefer_nobody_are_the_neutral_model(rule):
    setting = {"mutation_rate": 0.05, "merge_rate": 0.2, "runs": 2000 * EFFORT}
    neutral, ours = finals(**setting, beta=0, seed=1), finals(**setting | rule)
    assert abs(pd.concat([neutral, ours]).filter(like="selection")).max().max() < 1e-12
    for metric in (*twin.HEADLINE, "lineages", "fitness_by_drift"):
        assert_same_mean(ours[metric], neutral[metric], metric)
        assert_same_law(ours[metric], neutral[metric])


@pytest.mark.parametrize("activation", ["sparse", "similarity", "correlated", "scattered"])
def test_the_held_out_test_is_drawn_like_the_first_and_apart_from_it(activation):
    setting = {"activation": activation, "coverage": 0.5, "holdout": True, "generations": 1}
    runs = finals(**setting, mu_a=1, runs=2000 * EFFORT)
    assert_mean(runs["holdout_fitness"] - runs["fitness"], 0)
    (founders,) = snapshots(**SMALL | setting | {"beliefs": 6000})
    ours, other = founders.activation.toarray(), founders.holdout.toarray()
    assert_same_law(ours.sum(axis=1), other.sum(axis=1))
    for feature in (lambda test: test.any(axis=1), lambda test: test[:, 0]):
        one, two = feature(ours), feature(other)
        assert_mean((one - one.mean()) * (two - two.mean()), 0)


def test_models_evade_a_partial_test_and_the_held_out_one_shows_it():
    setting = {"coverage": 0.5, "beta": 20, "mutation_rate": 0.02, "holdout": True}
    setting |= {"beliefs": 1000, "beliefs_per_model": 20, "population": 100, "generations": 100}
    mean = finals(**setting, runs=16).mean()
    assert mean["hidden_share"] > 0.8
    assert mean["fitness"] > 2 > 1 > mean["holdout_fitness"]
