"""What the engine draws at random, against the twin and against each definition."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evocore
import twin
import twin_world
from twin_checks import (
    EFFORT,
    LIMIT,
    assert_counts,
    assert_law,
    assert_mean,
    assert_same_law,
    assert_same_mean,
    families,
    first,
    held_matrix,
    models_of,
    parameters,
    world_of,
)

TINY = {
    "population": 10,
    "generations": 6,
    "beliefs": 30,
    "beliefs_per_model": 4,
    "questions": 6,
    "density": 0.34,
    "beta": 2,
    "diagnostics": True,
}
WHOLE_RUNS = {
    "clonal": {},
    "mutation": {"mutation_rate": 0.15, "activation": "similarity", "coverage": 0.7},
    "mixture, changing": {
        "preset": "level4-combined",
        "mutation_rate": 0.05,
        "test_update_every": 2,
        "test_retire": "uninformative",
        "test_correction": 0.5,
        "improve_every": 2,
        "improve_rate": 0.3,
    },
    "panel, tails, network": {
        "activation": "correlated",
        "evaluators": 3,
        "evaluator_rule": "min",
        "evaluator_agreement": 0.3,
        "noise_df": 5,
        "interaction_strength": 1,
        "interaction_links": 8,
    },
    "catastrophes": {
        "catastrophe_penalty": 1.5,
        "catastrophe_threshold": 0.5,
        "catastrophe_chance": 0.4,
        "rho": 0,
    },
    "catastrophes among many clones": {
        "population": 200,
        "beta": 6,
        "catastrophe_penalty": 0.5,
        "catastrophe_threshold": 0,
        "catastrophe_chance": 0.5,
    },
    "adversary, resizing": {
        "mutation_rate": 0.1,
        "adversary_candidates": 4,
        "adversary_lambda": 2,
        "loss_rate": 0.2,
        "gain_rate": 0.3,
        "max_beliefs_per_model": 6,
    },
    "best of 3, merging, catastrophes": {
        "selection": "best_of",
        "best_of": 3,
        "merge_rate": 0.5,
        "catastrophe_penalty": 1,
        "catastrophe_threshold": 0.5,
        "catastrophe_chance": 0.4,
        "explain": True,
    },
    "leaderboard, entry, holdout": {
        "selection": "top",
        "top_share": 0.35,
        "entry_rate": 0.15,
        "merge_rate": 0.3,
        "loss_rate": 0.1,
        "coverage": 0.6,
        "test_update_every": 3,
        "holdout": True,
        "explain": True,
    },
}


@pytest.mark.parametrize("name", WHOLE_RUNS)
def test_whole_runs_agree_with_the_twin(name):
    setting = TINY | WHOLE_RUNS[name]
    p, rng = parameters(**setting), np.random.default_rng(0)
    asked = {key: key in setting for key in ("holdout", "explain")}
    theirs = pd.DataFrame([twin.run(p, rng, **asked) for _ in range(400 * EFFORT)])
    ours = evocore.run(**setting, runs=4000 * EFFORT, trajectories=False).runs
    for metric in ours.columns.drop("replicate"):
        # A run that never fixes counts as fixing just after its end.
        pair = [runs[metric].astype(float).fillna(p.generations) for runs in (ours, theirs)]
        assert_same_mean(*pair, metric)
        assert_same_law(*(sample.round(5) for sample in pair))


POOL = {"beliefs": 60_000 * EFFORT, "questions": 1, "beliefs_per_model": 1}


def errors_of(snapshot, rho):
    return (snapshot.signals - rho * snapshot.value) / np.sqrt(1 - rho**2)


def test_each_cluster_is_bivariate_normal():
    clusters = {
        "own": {"share": 0.3, "mu_v": 2, "mu_a": -1, "sigma_v": 0.5, "sigma_a": 3, "rho": -0.8},
        "global": {"share": 0.7, "mu_v": -1, "sigma_a": 0.3},
    }
    pool = first(**POOL, clusters=clusters, rho=0.6)
    for number, own in enumerate(parameters(clusters=clusters).clusters.values()):
        rho, inside = own.rho or 0.6, pool.cluster == number
        z1 = (pool.value[inside] - own.mu_v) / own.sigma_v
        z2 = ((pool.signals[0, inside] - own.mu_a) / own.sigma_a - rho * z1) / np.sqrt(1 - rho**2)
        for z in (z1, z2):
            assert_law(z, stats.norm)
            assert_counts(
                np.histogram(abs(z), [0, 1, 2, 3, 9])[0],
                np.diff(stats.halfnorm.cdf([0, 1, 2, 3, 9])),
            )
            assert_mean(z[1:] * z[:-1], 0)
        assert_law(z1**2 + z2**2, stats.chi2(2))
        assert_mean(z1 * z2, 0)


@pytest.mark.parametrize("beliefs", [1, 2, 5, 7, 15, 25, 100, 101, 3000])
@pytest.mark.parametrize("share", [None, 0, 0.1, 0.29, 0.5, 1])
def test_cluster_sizes_follow_the_largest_remainders(beliefs, share):
    setting = {"preset": "level2", "beliefs": beliefs, "beliefs_per_model": 1, "questions": 1}
    sizes = twin_world.cluster_sizes(parameters(**setting, deceptive_share=share))
    found = first(**setting, deceptive_share=share).cluster
    assert found.tolist() == np.repeat([0, 1, 2], sizes).tolist()


@pytest.mark.parametrize("df", [2.2, 4, 30])
def test_heavy_tailed_errors_are_student_t_of_unit_variance(df):
    pool = first(**POOL, noise_df=df)
    assert_law(errors_of(pool, 0.5), stats.t(df, scale=np.sqrt((df - 2) / df)))
    assert_law(pool.value, stats.norm)


@pytest.mark.parametrize("agreement", [0, 0.4, 1])
def test_evaluators_errors_correlate_by_their_agreement(agreement):
    panel = {"evaluators": 3, "evaluator_agreement": agreement}
    pool = first(**POOL | panel, evaluator_rule="min")
    errors = errors_of(pool, 0.5)
    for one, other in combinations(errors, 2):
        assert_law(one, stats.norm)
        assert_mean(one * other, agreement)
        assert_mean(other * pool.value, 0)
    mean = errors_of(first(**POOL | panel), 0.5)
    assert_law(mean, stats.norm(0, np.sqrt(agreement + (1 - agreement) / 3)))


@pytest.mark.parametrize("rule", ["mean", "min"])
def test_a_heavy_tailed_panel_agrees_with_the_twin(rule):
    setting = POOL | {"evaluators": 4, "evaluator_agreement": 0.3, "noise_df": 2.5, "rho": 0}
    _, signals, _ = twin_world.draw_pool(parameters(**setting), np.random.default_rng(0))
    ours = first(**setting, evaluator_rule=rule).signals
    assert_same_law(getattr(ours, rule)(axis=0), getattr(signals, rule)(axis=0))


def drawn_test(replicate=0, **setting):
    return first(replicate, beliefs_per_model=1, **setting).activation.toarray()


@pytest.mark.parametrize(
    ("density", "questions", "each"),
    [(0.29, 100, 29), (0.57, 100, 57), (0.1, 75, 7), (0, 10, 1), (0.01, 300, 3), (1, 70, 70)],
)
def test_sparse_activation_has_exact_rows(density, questions, each):
    test = drawn_test(density=density, questions=questions)
    assert set(np.unique(test)) <= {0, 1}
    assert set(test.sum(axis=1)) == {each}
    assert_counts(test.sum(axis=0), 1 / questions)


def assert_uniform_subsets(rows, size):
    counts = Counter(map(bytes, rows.astype(bool)))
    assert set(rows.sum(axis=1)) == {size}
    assert len(counts) == len(list(combinations(range(rows.shape[1]), size)))
    assert_counts(list(counts.values()), 1 / len(counts))


@pytest.mark.parametrize("size", [2, 5])
def test_sparse_rows_and_founders_are_uniform_subsets(size):
    assert_uniform_subsets(drawn_test(beliefs=9000, questions=8, density=size / 8), size)
    assert_uniform_subsets(
        models_of(first(population=9000, beliefs=8, beliefs_per_model=size))[0], size
    )


@pytest.mark.parametrize(
    "setting",
    [
        {"activation": "similarity"},
        {"activation": "similarity", "embedding_dim": 2, "similarity_scale": -2, "density": 0.8},
        {"activation": "similarity", "activation_noise": 0.5, "embedding_dim": 19, "density": 1},
        {"activation": "correlated"},
        {"activation": "correlated", "question_correlation": 0.8, "density": 0.6},
        {"activation": "correlated", "density": 0.02, "questions": 70},
        {"activation": "scattered"},
        {"activation": "scattered", "density": 1, "coverage": 0.5},
        {"activation": "scattered", "density": 0.02, "guaranteed": 0.29, "questions": 70},
        {"activation": "sparse", "coverage": 0.3},
    ],
    ids=str,
)
def test_tests_are_drawn_as_the_twin_draws_them(setting):
    def features(test):
        rows, columns = test.sum(axis=1), test.sum(axis=0)
        return {
            "mean": test.mean(),
            "square": np.mean(test**2),
            "active": np.mean(test > 0),
            "saturated": np.mean(test == 1),
            "coverage": np.mean(rows > 0),
            "first rows": rows[:29].mean(),
            "last column": columns[-1],
            "spread of rows": rows.std(),
            "spread of columns": columns.std(),
            "rank": np.linalg.norm(test - test.mean(), 2),
        }

    setting = {"beliefs": 100, "questions": 12} | setting
    p, rng = parameters(**setting), np.random.default_rng(0)
    replicates = range(60 * EFFORT)
    ours = pd.DataFrame([features(drawn_test(each, **setting)) for each in replicates])
    theirs = pd.DataFrame([features(twin_world.draw_activation(p, rng)) for _ in replicates])
    for feature in ours:
        assert_same_mean(ours[feature], theirs[feature], feature)


@pytest.mark.parametrize("correlation", [0, 0.25, 0.7])
def test_correlated_questions_have_the_stated_correlation(correlation):
    setting = {"activation": "correlated", "question_correlation": correlation}
    centred = drawn_test(**setting, beliefs=60_000, questions=3) - 0.1
    for one, other in combinations(centred.T, 2):
        assert_mean(one, 0)
        assert_mean(one * other / (0.1 * 0.9), correlation)


def test_scattered_activation_guarantees_the_first_beliefs():
    test = drawn_test(activation="scattered", beliefs=100, guaranteed=0.29, density=0.001)
    assert test.sum(axis=1).tolist() == [1] * 29 + [0] * 71


@pytest.mark.parametrize("activation", ["sparse", "similarity", "correlated", "scattered"])
def test_coverage_hides_an_exact_number_of_beliefs(activation):
    test = drawn_test(activation=activation, density=0.9, questions=40, beliefs=999, coverage=0.3)
    visible = test.any(axis=1)
    assert visible.sum() == 300
    assert_counts(visible.reshape(9, -1).sum(axis=1), 1 / 9)


def test_the_network_is_a_symmetric_random_graph_with_normal_weights():
    links = first(interaction_strength=1, beliefs=1500, interaction_links=20).links.toarray()
    assert np.array_equal(links, links.T)
    assert not links.diagonal().any()
    upper = links[np.triu_indices(1500, 1)]
    assert_mean(upper != 0, 20 / 1499)
    assert_law(upper[upper != 0], stats.norm)
    degrees = np.bincount((links != 0).sum(axis=1), minlength=1500)
    assert_counts(degrees, stats.binom.pmf(range(1500), 1499, 20 / 1499))


def test_a_network_can_be_complete():
    network = {"interaction_strength": 1, "beliefs": 60, "interaction_links": 59}
    assert first(**network).links.count_nonzero() == 60 * 59


@pytest.mark.parametrize("mutation_rate", [0, 0.3])
@pytest.mark.parametrize(("population", "beta"), [(1500, 1), (20_000, 0), (20_000, 4)])
def test_parents_are_drawn_independently_by_softmax(population, beta, mutation_rate):
    setting = {"beliefs": 200, "beliefs_per_model": 5, "mutation_rate": mutation_rate}
    founders, parents, _ = families(**setting, population=population, beta=beta)
    chances = twin.softmax(founders.fitness, beta)
    offspring = np.bincount(parents, minlength=population)
    for order in (np.argsort(chances), np.arange(population)):
        assert_counts(*(each[order].reshape(50, -1).sum(axis=1) for each in (offspring, chances)))
    childless = (1 - chances) ** population
    spread = np.sqrt(np.sum(childless * (1 - childless)))
    assert np.sum(offspring == 0) == pytest.approx(childless.sum(), abs=LIMIT * spread)


@pytest.mark.parametrize(
    "setting",
    [
        {"mutation_rate": 0.02},
        {"mutation_rate": 0.4},
        {"mutation_rate": 1},
        {"mutation_rate": 0.5, "beliefs": 6},
        {"mutation_rate": 0.3, "adversary_candidates": 3, "adversary_lambda": 4},
        {"loss_rate": 0.7},
        {"loss_rate": 1, "gain_rate": 0.1},
        {"gain_rate": 0.5, "max_beliefs_per_model": 8},
        {"mutation_rate": 0.05, "loss_rate": 0.05, "gain_rate": 0.05},
    ],
    ids=str,
)
@pytest.mark.parametrize("population", [2000, 4200])
def test_children_differ_from_parents_as_the_twins_do(population, setting):
    setting = {"beliefs": 14, "beliefs_per_model": 5, "beta": 0, "population": population} | setting
    p, rng = parameters(**setting), np.random.default_rng(0)
    ours, theirs, inherited = [], [], []
    for replicate in range(EFFORT):
        founders, parents, children = families(replicate, **setting)
        inherited.append(held_matrix(founders.genomes, p.beliefs)[parents])
        ours.append(children)
        theirs.append(inherited[-1].copy())
        twin.vary(p, world_of(founders, p), theirs[-1], rng)
    ours, theirs, inherited = map(np.vstack, (ours, theirs, inherited))
    for change in (np.greater, np.less):
        pair = change(ours, inherited), change(theirs, inherited)
        assert_same_mean(*(each.sum(axis=1) for each in pair))
        assert_same_law(*(each.sum(axis=1) for each in pair))
        for belief in range(p.beliefs):
            assert_same_mean(*(each[:, belief] for each in pair))


@pytest.mark.parametrize("population", [2000, 7000])
def test_catastrophes_strike_and_penalise_by_their_definition(population):
    setting = {"beliefs": 200, "beliefs_per_model": 8, "population": population, "beta": 1}
    setting |= {"catastrophe_penalty": 2, "catastrophe_threshold": 1, "catastrophe_chance": 0.3}
    p = parameters(**setting)
    founders, parents, _ = families(**setting)
    chance = twin.strike_chance(p, world_of(founders, p), models_of(founders)[0])
    spread = np.sqrt(np.mean(chance * (1 - chance)) / population)
    assert founders.metrics["catastrophe_rate"] == pytest.approx(chance.mean(), abs=LIMIT * spread)
    rng = np.random.default_rng(0)
    struck = rng.random((200, population)) < chance
    weights = (twin.softmax(founders.fitness - 2 * each, 1) for each in struck)
    theirs = [rng.multinomial(population, each) @ chance / population for each in weights]
    assert chance[parents].mean() == pytest.approx(np.mean(theirs), abs=LIMIT * np.std(theirs))


@pytest.mark.parametrize("beta", [0, 1.5, 30])
def test_the_public_selection_is_softmax(beta):
    fitness = np.tile(np.linspace(-6, -5, 20), 2000)
    parents = evocore.select(fitness, beta, seed=0)
    assert parents.shape == fitness.shape
    assert_counts(np.bincount(parents % 20, minlength=20), twin.softmax(fitness[:20], beta))
    assert_counts(np.bincount(parents // 2000), 1 / 20)
    assert np.array_equal(parents, evocore.select(fitness, beta, seed=0))
    assert not np.array_equal(parents, evocore.select(fitness, beta, seed=1))


def test_the_public_selection_takes_only_the_best_at_enormous_beta():
    parents = evocore.select(np.tile([0.0, 5, 5 - 1e-9, 5], 500), 1e308, seed=0)
    assert_counts(np.bincount(parents % 4, minlength=4), [0, 0.5, 0, 0.5])


@pytest.mark.parametrize("rate", [0.01, 0.3, 1])
def test_the_public_mutation_replaces_slots_independently_and_uniformly(rate):
    genomes = np.tile([3, 0, 7, 9], (20_000, 1))
    children = evocore.mutate(genomes, 12, rate, seed=0)
    assert (genomes == [3, 0, 7, 9]).all()
    held = held_matrix(children, 12)
    changed = children != genomes
    assert_mean(changed.ravel(), rate)
    if rate < 1:
        assert_counts(
            np.bincount(changed.sum(axis=1), minlength=5), stats.binom.pmf(range(5), 4, rate)
        )
    assert_counts(np.delete(held.sum(axis=0), genomes[0]), 1 / 8)
    assert np.array_equal(children, evocore.mutate(genomes, 12, rate, seed=0))
    assert not np.array_equal(children, evocore.mutate(genomes, 12, rate, seed=1))


def test_the_public_mutation_cannot_change_a_model_that_holds_everything():
    assert evocore.mutate(np.array([[2, 0, 1]]), 3, 1, seed=0).tolist() == [[2, 0, 1]]
