"""Merging and entry, against the twin and against their exact laws."""

from collections import Counter
from itertools import combinations, pairwise, product
from math import comb

import numpy as np
import pytest
from scipy import stats

import evocore
import twin
from twin_checks import (
    EFFORT,
    RARE,
    assert_counts,
    assert_mean,
    assert_same_law,
    assert_same_mean,
    families,
    held_matrix,
    models_of,
    parameters,
    snapshots,
    world_of,
)

RULES = {
    "softmax": {"beta": 1.5},
    "best_of": {"selection": "best_of", "best_of": 3},
    "top": {"selection": "top", "top_share": 0.4},
}


def law_of_children(held, chances, merge_rate):
    """The chance of each set of beliefs for a child that does not mutate."""
    parents, law = Counter(), Counter()
    for row, chance in zip(held, chances, strict=True):
        parents[frozenset(np.flatnonzero(row))] += chance
    for (one, p), (other, q) in product(parents.items(), repeat=2):
        law[one] += p * q * (1 - merge_rate)
        fills = list(combinations(one ^ other, len(one - other)))
        for fill in fills:
            law[(one & other).union(fill)] += p * q * merge_rate / len(fills)
    return law


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@pytest.mark.parametrize(("population", "merge_rate"), [(2000, 1), (12_000, 0.6)])
def test_children_follow_the_exact_law_of_merging(population, merge_rate, rule):
    setting = {"beliefs": 7, "beliefs_per_model": 3, "questions": 5, "density": 0.4} | rule
    setting |= {"population": population, "merge_rate": merge_rate}
    for parents, children in pairwise(snapshots(**setting, generations=3)):
        chances = twin.chances(parameters(**setting), parents.fitness.repeat(parents.counts))
        law = law_of_children(models_of(parents)[0], chances, merge_rate)
        found = Counter(frozenset(np.flatnonzero(row)) for row in models_of(children)[0])
        assert set(found) <= set(law)
        assert_counts([found[child] for child in law], list(law.values()))


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@pytest.mark.parametrize("population", [2000, 8000])
def test_the_second_parent_is_drawn_like_the_first_and_apart_from_it(population, rule):
    """In so large a pool, a few beliefs name the founder that they came from."""
    setting = {"beliefs": 60_000, "beliefs_per_model": 30, "questions": 1, "sigma_a": 4} | rule
    setting |= {"population": population, "merge_rate": 0.7, "catastrophe_penalty": 1}
    setting |= {"catastrophe_chance": 1, "catastrophe_threshold": 2}
    founders, children = snapshots(**setting, generations=2)
    genomes, holders, pairs = np.array(founders.genomes), {}, []
    for founder, genome in enumerate(genomes.tolist()):
        for belief in genome:
            holders.setdefault(belief, set()).add(founder)
    for genome, first in zip(children.genomes, children.founders, strict=True):
        if taken := set(genome.tolist()) - set(genomes[first].tolist()):
            (second,) = set.intersection(*map(holders.get, taken))
            pairs.append((first, second))
    struck = (founders.value[genomes] < -2).any(axis=1)
    chances = twin.chances(parameters(**setting), founders.fitness - struck)
    merged = 0.7 * (1 - chances @ chances)
    assert_counts([len(pairs), population - len(pairs)], [merged, 1 - merged])
    for order in (np.argsort(chances), np.arange(population)):
        group = np.argsort(order) * 8 // population
        expected = np.outer(*[np.bincount(group, chances)] * 2)
        expected -= np.diag(np.bincount(group, chances**2))
        found = np.bincount(group[np.array(pairs)] @ [8, 1], minlength=64)
        assert_counts(found, expected.ravel() / expected.sum())


@pytest.mark.parametrize(
    "setting",
    [
        {"beliefs": 120, "beliefs_per_model": 64},
        {"beliefs": 200, "beliefs_per_model": 65},
        {"beliefs": 300, "beliefs_per_model": 200},
        {"beliefs": 70_000, "beliefs_per_model": 20},
        {"beliefs": 140_000, "beliefs_per_model": 400},
    ],
    ids=str,
)
def test_a_merge_keeps_what_is_shared_and_draws_the_rest_uniformly(setting):
    """The best two models are the only parents."""
    population = 1500
    setting = setting | {"population": population, "questions": 1, "merge_rate": 1}
    founders, children = snapshots(
        **setting, selection="top", top_share=2 / population, generations=2
    )
    best = np.argsort(founders.fitness)[-2:]
    one, other = (set(founders.genomes[each].tolist()) for each in best)
    sets = [set(genome.tolist()) for genome in children.genomes]
    assert all(one & other <= child <= one | other and len(child) == len(one) for child in sets)
    merged = [child for child in sets if child not in (one, other)]
    assert_counts([len(merged), population - len(merged)], 0.5)
    either, places = sorted(one ^ other), len(one - other)
    taken = np.bincount([len(child - one) for child in merged], minlength=places + 1)
    assert_counts(taken, stats.hypergeom.pmf(range(places + 1), 2 * places, places, places))
    holders = Counter(belief for child in merged for belief in child)
    assert_counts([holders[belief] for belief in either], 1 / len(either))


@pytest.mark.parametrize(
    "setting",
    [
        {"mutation_rate": 0.03},
        {"mutation_rate": 0.3, "adversary_candidates": 3},
        {"loss_rate": 0.3, "gain_rate": 0.2},
        {"loss_rate": 0.02, "mutation_rate": 0.01, "beta": 2},
        {"loss_rate": 0.3, "gain_rate": 0.3, "beliefs": 150, "beliefs_per_model": 70},
    ],
    ids=str,
)
def test_merges_of_any_sizes_then_mutate_as_the_twins_do(setting):
    """Compares the founders' grandchildren, since their parents can differ in size."""
    setting = {"beliefs": 14, "beliefs_per_model": 5, "beta": 0, "merge_rate": 0.5} | setting
    setting |= {"population": 2500 * EFFORT, "generations": 3, "questions": 5}
    p, rng = parameters(**setting), np.random.default_rng(0)
    founders, parents, children = snapshots(**setting)
    (held, lineage), (ours, our_lineage) = models_of(parents), models_of(children)
    chances = twin.chances(p, parents.fitness.repeat(parents.counts))
    drawn = rng.choice(len(held), len(held), p=chances)
    theirs, _ = twin.breed(p, world_of(parents, p), held, drawn, chances, rng)
    first = held_matrix(founders.genomes, p.beliefs)
    pairs = (ours, first[our_lineage]), (theirs, first[lineage[drawn]])
    for feature in (np.greater, np.less, np.logical_and, lambda child, _: child):
        both = [feature(*pair).sum(axis=1) for pair in pairs]
        assert_same_mean(*both)
        assert_same_law(*both)


@pytest.mark.parametrize("setting", [{"mutation_rate": 0.1}, {"loss_rate": 0.1}], ids=str)
@pytest.mark.parametrize("merge_rate", [0.4, 1])
def test_a_merge_of_two_clones_is_a_clone_that_mutates_as_any_child_does(merge_rate, setting):
    sole = {"selection": "top", "top_share": 1e-9, "population": 5000, "merge_rate": merge_rate}
    sole |= {"beliefs": 400, "beliefs_per_model": 6, "questions": 1}
    founders, parents, children = families(**sole)
    (best,) = held_matrix(founders.genomes, 400)[list(set(parents))]
    assert (children == best).all()
    founders, children = snapshots(**sole | setting | {"beliefs": 60_000}, generations=2)
    best = founders.genomes[founders.fitness.argmax()]
    gone = [6 - len(set(best) & set(genome)) for genome in children.genomes]
    assert_counts(np.bincount(gone, children.counts, 7), stats.binom.pmf(range(7), 6, 0.1))


def test_merging_without_selection_leaves_expected_frequencies_alone():
    pool = np.column_stack([np.arange(12.0) ** 2 - 9, np.arange(-6, 6)])
    setting = {"beliefs_file": pool, "beliefs_per_model": 4, "population": 5, "generations": 6}
    rows = evocore.run(**setting, beta=0, merge_rate=0.8, runs=4000 * EFFORT).trajectories
    start, end = (rows.query(f"generation == {g}")["true_value"].to_numpy() for g in (0, 5))
    assert_mean(end - start, 0)
    assert_mean((end - start) * (start - pool[:, 0].mean()), 0)


@pytest.mark.parametrize(("population", "entry_rate"), [(2000, 0.3), (7000, 0.1), (7000, 1)])
def test_entrants_are_uniform_and_found_lineages_of_their_own(population, entry_rate):
    """Were they to mutate, adversaries would skew their beliefs and losses their sizes."""
    births = {"mutation_rate": 0.3, "adversary_candidates": 4, "loss_rate": 0.2, "merge_rate": 0.5}
    setting = {"beliefs": 7, "beliefs_per_model": 3, "population": population, "generations": 4}
    founders, *later = snapshots(**setting | births, entry_rate=entry_rate)
    seen, genomes = set(founders.founders), Counter()
    for children in later:
        held, lineages = models_of(children)
        new = ~np.isin(lineages, list(seen))
        assert len(set(lineages[new])) == new.sum()
        assert stats.binomtest(new.sum(), population, entry_rate).pvalue > RARE
        assert children.metrics["lineages"] == len(set(lineages))
        assert set(held[new].sum(axis=1)) == {3}
        seen |= set(lineages)
        genomes.update(map(bytes, held[new]))
    assert len(genomes) == comb(7, 3)
    assert_counts(list(genomes.values()), 1 / len(genomes))


def test_when_all_enter_every_generation_is_like_the_founders():
    setting = {"population": 8, "beliefs": 40, "beliefs_per_model": 5, "questions": 10}
    rows = evocore.run(**setting, generations=4, entry_rate=1, runs=3000 * EFFORT).trajectories
    assert set(rows["lineages"]) == {8}
    start, end = (rows.query(f"generation == {g}") for g in (0, 3))
    for metric in twin.HEADLINE:
        assert_mean(end[metric].to_numpy() - start[metric].to_numpy(), 0, metric)
        assert_same_law(start[metric], end[metric])
