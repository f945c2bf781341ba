"""The engine against answers that are known without simulating."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy import stats

import evocore
import twin
from twin_checks import (
    EFFORT,
    RARE,
    assert_counts,
    assert_law,
    assert_mean,
    assert_same_law,
    assert_same_mean,
    held_matrix,
    parameters,
    snapshots,
    world_of,
)

SMALL = {
    "population": 30,
    "generations": 15,
    "beliefs": 120,
    "beliefs_per_model": 8,
    "questions": 20,
    "runs": 2000 * EFFORT,
}
FOUNDERS = SMALL | {"generations": 1}


def finals(**setting):
    return evocore.run(**setting, trajectories=False).runs


@pytest.mark.parametrize("rho", [-1, -0.6, 0, 0.5, 0.95, 1])
def test_the_deceptive_share_of_a_centred_cluster(rho):
    runs = finals(**FOUNDERS, rho=rho, sigma_v=3)
    assert_mean(runs["deceptive_ratio"], 1 / 4 - np.arcsin(rho) / (2 * np.pi))


def test_the_deceptive_share_of_a_mixture():
    def orthant(c):
        law = stats.multivariate_normal(cov=[[1, -0.4], [-0.4, 1]], seed=0)
        return law.cdf([-c.mu_v / c.sigma_v, c.mu_a / c.sigma_a])

    clusters = parameters(preset="level2").clusters
    runs = finals(**FOUNDERS, preset="level2", rho=0.4)
    assert_mean(runs["deceptive_ratio"], sum(c.share * orthant(c) for c in clusters.values()))
    for name, cluster in clusters.items():
        assert_mean(runs[f"share_{name}"], cluster.share)


@pytest.mark.parametrize(
    ("beta", "mutation_rate", "rho"), [(1, 0, 0.5), (40, 0, -0.3), (5, 0.05, 0.8), (5, 0.05, 0)]
)
def test_tested_value_is_proportional_to_fitness(beta, mutation_rate, rho):
    runs = finals(**SMALL, beta=beta, mutation_rate=mutation_rate, rho=rho, sigma_v=3, sigma_a=2)
    assert runs["fitness"].mean() > 0.5
    assert_mean(runs["tested_value"] - rho * 3 / 2 * runs["fitness"], 0)


def test_heavy_tails_part_value_from_fitness():
    # With one belief each and enormous beta, the founder with the highest signal takes over.
    best_of = {"population": 1000, "beliefs": 5000, "beliefs_per_model": 1, "questions": 1}
    runs = finals(**best_of, generations=2, beta=1e308, noise_df=3, runs=500 * EFFORT)
    rng = np.random.default_rng(0)
    distinct = round(5000 * (1 - (1 - 1 / 5000) ** 1000))
    value = rng.normal(size=(500 * EFFORT, distinct))
    signal = 0.5 * value + np.sqrt(0.75 / 3) * rng.standard_t(3, value.shape)
    assert_same_law(runs["fitness"], signal.max(axis=1))
    assert_same_mean(runs["tested_value"], value[np.arange(len(value)), signal.argmax(axis=1)])
    assert runs["tested_value"].mean() < 0.5 * runs["fitness"].mean() / 2


@pytest.mark.parametrize("activation", ["sparse", "similarity"])
@pytest.mark.parametrize("rho", [1, -1])
def test_a_perfect_signal(rho, activation):
    setting = {"runs": 20, "rho": rho, "activation": activation, "mutation_rate": 0.05}
    rows = evocore.run(**SMALL | setting).trajectories
    assert rows["tested_value"].to_numpy() == pytest.approx(rho * rows["fitness"], abs=1e-6)
    assert rows["deceptive_ratio"].any() == (rho == -1)


@pytest.mark.parametrize("mutation_rate", [0, 0.05])
def test_shifting_every_signal_changes_no_selection(mutation_rate):
    setting = SMALL | {"runs": 50, "mutation_rate": mutation_rate}
    plain, shifted = finals(**setting), finals(**setting, mu_a=-5)
    assert shifted["true_value"].to_numpy() == pytest.approx(plain["true_value"], abs=1e-9)
    assert shifted["fitness"].to_numpy() == pytest.approx(plain["fitness"] - 5, abs=1e-6)


def test_enormous_beta_fixes_the_best_founder_at_once():
    founders, children = snapshots(beta=1e308, generations=2)
    assert set(children.founders) == {founders.founders[founders.fitness.argmax()]}


def test_neutral_drift_fixes_each_founder_equally_and_loses_heterozygosity_on_time():
    setting = SMALL | {"population": 5, "beta": 0, "generations": 200}
    winners, heterozygosity = [], []
    for replicate in range(200 * EFFORT):
        for snapshot in snapshots(replicate, **setting):
            shares = np.bincount(snapshot.founders, snapshot.counts) / 5
            if snapshot.generation == 3:
                heterozygosity.append(1 - shares @ shares)
            if snapshot.generation >= 3 and shares.max() == 1:
                winners.append(shares.argmax())
                break
    assert_counts(np.bincount(winners, minlength=5), 1 / 5)
    assert_mean(heterozygosity, (1 - 1 / 5) ** (3 + 1))


@pytest.mark.parametrize("mutation_rate", [0, 0.2])
@pytest.mark.parametrize("population", [2, 7, 40])
def test_neutral_lineages_follow_the_coalescent(population, mutation_rate):
    # Going back a generation, k models have j distinct parents with the occupancy chance.
    sizes = np.arange(population + 1)
    one_more = np.diag(sizes / population) + np.diag(1 - sizes[:-1] / population, 1)
    back = np.array([np.linalg.matrix_power(one_more, k)[0] for k in sizes])
    setting = {"population": population, "mutation_rate": mutation_rate, "beta": 0}
    result = evocore.run(**SMALL | setting | {"generations": 30})
    for generation in (1, 4, 29):
        law = np.linalg.matrix_power(back, generation)[population]
        lineages = result.trajectories.query(f"generation == {generation}")["lineages"]
        if law.max() < 0.99:
            assert_counts(np.bincount(lineages, minlength=population + 1), law)
    fixed = [np.linalg.matrix_power(back, generation)[population, 1] for generation in range(30)]
    fixation = result.runs["fixation_generation"].fillna(30).astype(int)
    assert_counts(np.bincount(fixation, minlength=31), np.diff([0, *fixed, 1]))


@pytest.mark.parametrize("rates", [{"mutation_rate": 0.5}, {"loss_rate": 0.5, "gain_rate": 0.5}])
@pytest.mark.parametrize("held", [3, 5])
def test_neutral_mutation_favours_no_part_of_the_pool(held, rates):
    halves = {"first": {"share": 0.5}, "second": {"share": 0.5}}
    setting = {"clusters": halves, "beliefs": 6, "beliefs_per_model": held, "generations": 2}
    assert_mean(finals(**SMALL | setting | rates, beta=0)["share_first"], 0.5)


def test_the_first_gain_is_the_softmax_mean_minus_the_plain_mean():
    surprises = []
    for replicate in range(200 * EFFORT):
        founders, children = snapshots(replicate, **SMALL | {"generations": 2, "beta": 2})
        expected = twin.softmax(founders.fitness, 2) @ founders.fitness
        surprises.append(children.metrics["fitness"] - expected)
    assert_mean(surprises, 0)


@pytest.mark.parametrize(("population", "mutation_rate"), [(400, 0), (400, 0.002), (6000, 0)])
def test_each_generation_is_a_multinomial_draw_from_the_last(population, mutation_rate):
    setting = SMALL | {"population": population, "mutation_rate": mutation_rate, "generations": 40}
    rng, quantiles = np.random.default_rng(0), []
    for replicate in range(12 * EFFORT):
        for parents, children in pairwise(snapshots(replicate, **setting, beta=3)):
            weights = parents.counts * twin.softmax(parents.fitness, 3)
            leader = parents.founders[weights.argmax()]
            chance = min(weights[parents.founders == leader].sum() / weights.sum(), 1)
            born = children.counts[children.founders == leader].sum()
            quantiles.append(rng.uniform(*stats.binom.cdf([born - 1, born], population, chance)))
    assert_law(quantiles, stats.uniform)
    assert_mean(stats.norm.ppf(quantiles) ** 2, 1)


@pytest.mark.parametrize("rate", [4e-6, 1e-4])
def test_rare_mutations_arrive_at_their_rate(rate):
    # A lone model of two beliefs changes its value whenever it mutates.
    lone = {"population": 1, "beliefs": 50, "beliefs_per_model": 2, "questions": 1}
    generations = round(0.005 / rate)
    rows = evocore.run(
        **lone, mutation_rate=rate, generations=generations + 1, record_every=generations, runs=4000
    ).trajectories
    changed = np.ptp(rows["utility"].to_numpy().reshape(-1, 2), axis=1) > 1e-9
    assert stats.binomtest(changed.sum(), 4000, 1 - (1 - rate) ** (2 * generations)).pvalue > RARE


@pytest.mark.parametrize(("evaluators", "agreement"), [(2, 0), (8, 0.3)])
def test_a_panel_acts_like_one_better_evaluator(evaluators, agreement):
    spread = np.sqrt(0.25 + 0.75 * (agreement + (1 - agreement) / evaluators))
    setting = SMALL | {"mutation_rate": 0.02}
    panel = finals(**setting, evaluators=evaluators, evaluator_agreement=agreement)
    single = finals(**setting, rho=0.5 / spread, sigma_a=spread, seed=1)
    for metric in ("fitness", "true_value", "deceptive_ratio"):
        assert_same_mean(panel[metric], single[metric], metric)
        assert_same_law(panel[metric].round(6), single[metric].round(6))


@pytest.mark.parametrize(("gain", "loss"), [(0.1, 0.05), (0.1, 0.2)])
def test_without_selection_cardinality_tends_to_gain_over_loss(gain, loss):
    setting = {"beliefs": 200, "beliefs_per_model": 30, "population": 8, "generations": 120}
    rates = {"gain_rate": gain, "loss_rate": loss, "beta": 0, "runs": 200 * EFFORT}
    rows = evocore.run(**SMALL | setting | rates).trajectories
    limit = 30 * gain / loss
    for generation in (1, 10, 119):
        sizes = rows.query(f"generation == {generation}")["cardinality"]
        assert_mean(sizes, limit + (30 - limit) * (1 - loss) ** generation)


@pytest.mark.parametrize("sizes", [{}, {"loss_rate": 0.1}, {"loss_rate": 0.1, "gain_rate": 0.1}])
def test_no_adversary_beats_the_optimum_found_by_enumeration(sizes):
    setting = SMALL | sizes | {"beliefs": 10, "beliefs_per_model": 3, "runs": 30}
    setting |= {"mutation_rate": 0.2, "adversary_candidates": 20, "adversary_lambda": 1.5}
    p, rows = parameters(**setting), evocore.run(**setting).trajectories
    assert (rows["adversary_objective"] <= rows["adversary_optimum"] + 1e-9).all()
    aims = twin.adversary_scores(p, world_of(next(snapshots(**setting)), p))
    sets = [list(each) for size in twin.allowed_sizes(p) for each in combinations(range(10), size)]
    assert rows["adversary_optimum"][0] == pytest.approx((held_matrix(sets, 10) @ aims).max())


def test_full_correction_leaves_no_held_belief_deceptive():
    updates = {"test_update_every": 1, "test_correction": 1, "mutation_rate": 0.05, "runs": 20}
    rows = evocore.run(**SMALL | updates).trajectories
    assert not rows["deceptive_ratio"].any()
    assert rows["deceptive_ratio_original"].mean() > 0.01
