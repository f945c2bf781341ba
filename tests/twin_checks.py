"""Ways to hold the engine against the twin and against known distributions."""

import os
from collections import Counter, namedtuple
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import evocore
import twin
import twin_world
from snapshots import generations

EFFORT = int(os.environ.get("EVOCORE_TEST_EFFORT", "1"))
"""Multiplies the samples and random examples, for a deeper check after a change to the kernels."""
RARE = 1e-6
"""A right engine fails each statistical check with this chance, whatever its random streams."""
LIMIT = stats.norm.isf(RARE / 2)

UPDATES = ("test_update_every", "test_target", "test_retire", "test_correction")
EXPLAINED = {"selection_information"}.union(*twin.CAUSES)

Generation = namedtuple("Generation", "world held founders exact scores row")
"""`exact` is the twin's fitness of each model. `scores` and `row` are the engine's."""


def parameters(**setting):
    values = evocore.plan("run", **setting).scenarios[0].nested()
    clusters = {name: SimpleNamespace(**own) for name, own in values["clusters"].items()}
    return SimpleNamespace(**values | {"clusters": clusters})


def snapshots(replicate=0, **setting):
    return generations(evocore.plan("run", **setting), replicate=replicate)


def first(replicate=0, **setting):
    """The first generation of a run, with a small population unless one is asked for."""
    return next(snapshots(replicate, **{"population": 1, "generations": 1} | setting))


def world_of(snapshot, p):
    arrays = (snapshot.value, snapshot.signals, snapshot.original_signal, snapshot.cluster)
    test = snapshot.activation.toarray()
    holdout = None if snapshot.holdout is None else snapshot.holdout.toarray()
    return twin_world.World(*map(np.array, arrays), test, snapshot.links, p.rho, holdout)


def held_matrix(genomes, beliefs):
    held = np.zeros((len(genomes), beliefs), bool)
    for row, genome in zip(held, genomes, strict=True):
        row[genome] = True
    assert held.sum(axis=1).tolist() == list(map(len, genomes)), "a belief is held twice"
    return held


def models_of(snapshot):
    """`held` and the founder, for every model."""
    held = held_matrix(snapshot.genomes, len(snapshot.value))
    return held.repeat(snapshot.counts, axis=0), np.repeat(snapshot.founders, snapshot.counts)


def families(replicate=0, **setting):
    """The first generation's snapshot, and each child's parent and beliefs."""
    parents, children = snapshots(replicate, generations=2, **setting)
    held, founders = models_of(children)
    order = np.argsort(parents.founders)
    return parents, order[np.searchsorted(parents.founders, founders, sorter=order)], held


def assert_close(found, expected, what):
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-6, err_msg=what)


def replay(every=1, **setting):
    """Follow one run with the twin, which is given only the starting world and the populations.

    The twin must arrive at the engine's test, signals, scores and metrics, and `evocore.run` must
    report the same. `every` thins the checks of a long run. Returns the result.
    """
    setting = {"runs": 1, "diagnostics": True} | setting
    p, result = parameters(**setting), evocore.run(**setting)
    static = {key: value for key, value in setting.items() if key not in UPDATES}
    world = world_of(next(snapshots(**static, test_update_every=0)), p)
    assert_close(world.original_signal, world.signal, "original signal")
    if p.beliefs_file:
        value, signals, _ = twin_world.draw_pool(p, None)
        assert_close(world.value, value, "the table's values")
        rows = signals if p.evaluator_rule == "min" else signals.mean(axis=0, keepdims=True)
        assert_close(world.signals, rows, "the judges' signals")
    if not p.test_update_every:
        assert world.activation.shape == (p.beliefs, p.questions)
    rows = result.trajectories.query("replicate == 0").to_dict("records")
    fixation, full, last, seen = np.nan, np.nan, None, set()
    for generation, (snapshot, row) in enumerate(zip(snapshots(**setting), rows, strict=True)):
        assert snapshot.generation == row["generation"] == generation
        held, founders = models_of(snapshot)
        world = twin.change_world(p, world, held, generation)
        exact = twin.fitness(p, world, held) if setting.get("explain") else None
        scores = snapshot.fitness.repeat(snapshot.counts)
        now = Generation(world, held, founders, exact, scores, row)
        if setting.get("explain"):
            _check_causes(p, last, now)
        if np.isnan(fixation) and len(set(founders)) == 1:
            fixation = generation
        if np.isnan(full) and world.activation.shape[1] == 2 * p.questions:
            full = generation
        _check_descent(p, last, now, seen)
        last, seen = now, seen | set(founders)
        if generation % every == 0 or generation == p.generations - 1:
            _check_generation(p, world, snapshot)
            expected = twin.measure(p, world, held, founders)
            expected |= twin.diagnose(world) if setting["diagnostics"] else {}
            _check_metrics(p, world, held, expected, row)
    assert len(rows) == p.generations
    final = result.runs.astype({"fixation_generation": float}).iloc[0].to_dict()
    expected |= {name: row[name] for name in EXPLAINED & set(row)}
    expected |= {"fixation_generation": fixation, "test_full_generation": full}
    _check_metrics(p, world, held, expected, final)
    assert_close(result.pool["frequency"], held.mean(axis=0), "final frequencies")
    assert_close(result.pool["alignment"], world.signal, "final signals")
    return result


def _check_descent(p, last, now, seen):
    """`seen` has every lineage of the earlier generations."""
    assert len(now.held) == p.population
    sizes, new = now.held.sum(axis=1), ~np.isin(now.founders, list(seen))
    assert set(sizes) <= set(twin.allowed_sizes(p))
    assert set(sizes[new]) <= {p.beliefs_per_model}
    assert set(Counter(now.founders[new]).values()) <= {1}
    if last is None:
        return
    if p.entry_rate in (0, 1):
        assert np.all(new == p.entry_rate)
    assert set(now.founders[~new]) <= set(last.founders)
    if p.mutation_rate or p.loss_rate or p.gain_rate:
        return
    if p.merge_rate:
        assert np.all(now.held[~new] <= last.held.any(axis=0))
        assert np.all(now.held[~new] >= last.held.all(axis=0))
    else:
        ancestors = dict(zip(last.founders, last.held, strict=True))
        inherited = [ancestors[founder] for founder in now.founders[~new]]
        assert np.array_equal(now.held[~new].ravel(), np.ravel(inherited))


def _chances(p, parents):
    """From the engine's own scores, since ranks and a large β magnify their rounding. None if
    they depend on whom a catastrophe struck."""
    world, held, _, exact, scores, _ = parents
    penalty = p.catastrophe_penalty * twin.strike_chance(p, world, held)
    if not set(penalty) <= {0, p.catastrophe_penalty}:
        return None
    tie = twin.TIE * (np.ptp(world.signals) + abs(p.interaction_strength))
    if p.selection != "softmax":
        order = np.argsort(exact)
        tied = np.diff(exact[order]) <= tie / 100
        assert np.all(abs(np.diff(scores[order]))[tied] <= tie), "rounding breaks a tie"
    return twin.chances(p, scores - penalty, tie)


def _check_causes(p, last, now):
    """Each row of the Price equation that the two generations determine."""
    if last is None:
        assert {now.row[name] for name in EXPLAINED} == {0}
        return
    booked = {name: now.row[name] - last.row[name] for name in EXPLAINED}
    found = np.cumsum([[booked[name] for name in names] for names in twin.CAUSES], axis=0)
    over_parents = partial(twin.headline, last.world, last.held, last.exact)
    before = now.exact if now.world is last.world else twin.fitness(p, last.world, now.held)
    rows = {
        "variation": twin.headline(last.world, now.held, before),
        "test": twin.headline(now.world, now.held, now.exact),
    }
    if (chance := _chances(p, last)) is not None:
        rows["selection"] = over_parents(chance)
        assert_close(booked["selection_information"], twin.information(chance), "information")
    if not p.entry_rate and len(set(last.founders)) == p.population:
        offspring = Counter(now.founders)
        rows["drift"] = over_parents(np.array([offspring[founder] for founder in last.founders]))
    if not (p.mutation_rate or p.loss_rate or p.gain_rate or p.merge_rate or p.entry_rate):
        rows["drift"] = rows["variation"]
    for cause, change in zip(("selection", "drift", "variation", "test"), found, strict=True):
        if cause in rows:
            assert_close(
                over_parents() + change, rows[cause], f"{cause}, in {now.row['generation']}"
            )


def _check_generation(p, world, snapshot):
    when = f" in generation {snapshot.generation}"
    assert_close(snapshot.activation.toarray(), world.activation, "the test" + when)
    if world.holdout is not None:
        assert np.array_equal(snapshot.holdout.toarray(), world.holdout), "the holdout" + when
    assert_close(snapshot.signals, world.signals, "signals" + when)
    held = held_matrix(snapshot.genomes, p.beliefs)
    assert_close(snapshot.fitness, twin.fitness(p, world, held), "fitness" + when)
    tested = twin.score(held, world.value, world.activation)
    assert_close(snapshot.tested_value, tested, "tested value" + when)


def _check_metrics(p, world, held, expected, row):
    unchecked = {"replicate", "generation", "test_correlation", "pool_correlation"}
    assert set(row) - set(expected) <= unchecked | EXPLAINED | {"catastrophe_rate"}
    shared = set(row) & set(expected)
    assert {name: row[name] for name in shared} == pytest.approx(
        {name: expected[name] for name in shared}, rel=1e-9, abs=1e-6, nan_ok=True
    )
    if "catastrophe_rate" in row:
        chance = twin.strike_chance(p, world, held)
        assert np.mean(chance == 1) - 1e-9 <= row["catastrophe_rate"] <= np.mean(chance > 0) + 1e-9


def assert_mean(sample, expected, what=""):
    """Independent observations have this mean."""
    sample = np.asarray(sample, float)
    error = stats.t.isf(RARE / 2, len(sample) - 1) * sample.std(ddof=1) / len(sample) ** 0.5
    assert sample.mean() == pytest.approx(expected, abs=error + 1e-9), what


def assert_same_mean(ours, theirs, what=""):
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    # Under the hypothesis both have one variance, which the larger sample measures better.
    error = np.hstack([ours, theirs]).std() * (1 / len(ours) + 1 / len(theirs)) ** 0.5
    assert ours.mean() == pytest.approx(theirs.mean(), abs=LIMIT * error + 1e-9), what


def assert_counts(counts, chances):
    """Counts are multinomial with these chances. Rare outcomes are pooled."""
    counts = np.asarray(counts)
    expected = np.broadcast_to(chances, counts.shape) * counts.sum()
    assert not counts[expected == 0].any()
    order = np.argsort(expected, axis=None)
    counts, expected = counts.ravel()[order], expected.ravel()[order]
    rare = max(np.sum(expected < 20), 1 + np.sum(expected.cumsum() < 20))
    pooled = [np.append(each[:rare].sum(), each[rare:]) for each in (counts, expected)]
    assert stats.chisquare(*pooled).pvalue > RARE


def assert_law(sample, law):
    assert stats.ks_1samp(np.ravel(sample), law.cdf).pvalue > RARE


def assert_same_law(ours, theirs):
    assert stats.ks_2samp(np.ravel(ours), np.ravel(theirs), method="asymp").pvalue > RARE
