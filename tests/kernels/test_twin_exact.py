"""The engine's scores, test updates and metrics, number for number against the twin."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import evocore
import twin
from evocore.engine.cells import derive_sizes, recording_options
from evocore.experiment.experiment import Cells
from twin_checks import EFFORT, assert_close, first, held_matrix, replay

SMALL = {
    "population": 24,
    "generations": 9,
    "beliefs": 90,
    "beliefs_per_model": 7,
    "questions": 20,
    "beta": 2,
}
KINDS = ("sparse", "similarity", "correlated", "scattered")
TARGETS = ("deceptive", "common", "harmful", "uncovered")
RETIREMENTS = ("none", "redundant", "uninformative")
EXTENSIONS = {
    "mean of evaluators": {"evaluators": 3, "evaluator_agreement": 0.3},
    "least of evaluators": {"evaluators": 5, "evaluator_rule": "min"},
    "network": {"interaction_strength": -0.8, "interaction_links": 12},
    "losses": {"loss_rate": 0.3},
    "gains": {"gain_rate": 0.4, "max_beliefs_per_model": 11},
    "losses and gains": {"loss_rate": 0.1, "gain_rate": 0.2},
    "catastrophes": {"catastrophe_penalty": 1, "catastrophe_threshold": 1},
    "sure catastrophes": {"catastrophe_penalty": 1, "catastrophe_chance": 1},
    "adversary": {"mutation_rate": 0.1, "adversary_candidates": 4, "adversary_lambda": 0.7},
    "heavy tails": {"noise_df": 2.1},
    "correction": {"test_update_every": 2, "test_correction": 0.4},
    "best of n": {"selection": "best_of", "best_of": 3},
    "leaderboard": {"selection": "top", "top_share": 0.3},
    "merging": {"merge_rate": 0.4},
    "entry": {"entry_rate": 0.15},
}
MEASURED = {"holdout": True, "explain": True}
CHANGING = {"test_update_every": 3, "test_retire": "redundant", "improve_every": 2}

either_mode = pytest.mark.parametrize("mutation_rate", [0, 0.05])


def test_the_twin_scores_a_case_worked_by_hand():
    activation = np.array([[1, 0.5, 0, 0], [1, 0, 0, 1e-10], [0, 0.25, 1, 0], [0, 0, 0, 0]])
    held = held_matrix([[0, 1], [0, 2], [3]], 4)
    scores = twin.score(held, np.array([1, 3, -2, 9]), activation)
    assert scores == pytest.approx([(2 + 1) / 2, (1 + 0 - 2) / 3, 0])


@either_mode
@pytest.mark.parametrize(("questions", "density"), [(300, 0.01), (20, 0.01), (20, 0.2), (20, 1)])
@pytest.mark.parametrize("activation", KINDS)
def test_each_kind_of_activation(activation, questions, density, mutation_rate):
    test = {"activation": activation, "questions": questions, "density": density}
    replay(**SMALL | test, mutation_rate=mutation_rate)


@pytest.mark.parametrize(
    "setting", [*({"activation": kind} for kind in KINDS), {"density": 0.01, "questions": 300}]
)
def test_no_error_builds_up_over_thousands_of_generations(setting):
    long = {"population": 6, "generations": 2500, "mutation_rate": 0.05, "density": 0.2}
    replay(every=500, **SMALL | long | setting)


@pytest.mark.parametrize("preset", evocore.presets())
def test_each_preset(preset):
    replay(every=6, preset=preset, population=12, beliefs=400, generations=42)


@pytest.mark.parametrize("activation", ["sparse", "similarity"])
def test_the_default_sizes_with_mutation(activation):
    replay(every=15, generations=30, mutation_rate=0.01, activation=activation)


@either_mode
@pytest.mark.parametrize("retire", RETIREMENTS)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("activation", ["sparse", "similarity"])
def test_each_target_and_retirement(activation, target, retire, mutation_rate):
    updates = {"test_update_every": 2, "test_target": target, "test_retire": retire}
    replay(**SMALL | updates, activation=activation, coverage=0.8, mutation_rate=mutation_rate)


def test_updates_stop_at_twice_the_questions_or_without_a_target():
    capped = replay(**SMALL | {"questions": 3}, test_update_every=1, test_target="common")
    assert capped.trajectories["test_size"].tolist() == [4, 5, 6, 6, 6, 6, 6, 6, 6]
    idle = replay(**SMALL, rho=1, test_update_every=1, test_retire="redundant")
    assert set(idle.trajectories["test_size"]) == {20}


@either_mode
@pytest.mark.parametrize(
    ("rho", "rate", "target"), [(0.2, 0.3, 0.9), (-1, 1, 1), (0.6, 0.5, 0.6), (1, 0.5, 0.9)]
)
def test_the_improving_evaluator(rho, rate, target, mutation_rate):
    schedule = {"rho": rho, "improve_rate": rate, "improve_target": target}
    replay(**SMALL | schedule, improve_every=2, mutation_rate=mutation_rate)


@pytest.mark.parametrize("context", [{}, {"activation": "similarity"}, CHANGING], ids=str)
@either_mode
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_each_extension(extension, mutation_rate, context):
    setting = SMALL | {"mutation_rate": mutation_rate} | context | EXTENSIONS[extension]
    replay(**setting | (MEASURED if context is CHANGING else {}))


@pytest.mark.parametrize("rule", ["sure catastrophes", "best of n", "leaderboard"])
@pytest.mark.parametrize("births", [{}, {"merge_rate": 1}, {"entry_rate": 1}], ids=str)
def test_the_causes_of_change_when_strikes_are_sure(rule, births):
    strikes = EXTENSIONS["sure catastrophes"] | {"catastrophe_threshold": 1}
    replay(**SMALL | MEASURED | strikes | EXTENSIONS[rule] | births)


@st.composite
def settings_of_the_model(draw):
    def pick(*options):
        return draw(st.sampled_from(options))

    beliefs = pick(60, 13, 300)
    setting = {
        "seed": draw(st.integers(0, 1000)),
        "preset": pick("level0", "level2"),
        "population": pick(20, 1, 3, 70),
        "generations": pick(8, 14),
        "beliefs": beliefs,
        "beliefs_per_model": pick(6, 1, 2, 11),
        "questions": pick(12, 1, 3, 63, 130, 300),
        "activation": pick(*KINDS),
        "density": pick(0.2, 0.02, 0.7, 1),
        "coverage": pick(1, 0.6),
        "beta": pick(3, 0, 100),
        "rho": pick(0.4, -0.7),
        "mutation_rate": pick(0, 0.01, 0.2, 1),
        "holdout": pick(True, False),
        "explain": pick(True, False),
    }
    if draw(st.booleans()):
        setting |= {"improve_every": pick(1, 3), "improve_rate": pick(0.05, 0.5)}
    if draw(st.booleans()):
        setting |= {"test_update_every": pick(1, 4), "test_target": pick(*TARGETS)}
        setting |= {"test_retire": pick(*RETIREMENTS)}
    for extension in draw(st.lists(st.sampled_from(list(EXTENSIONS)), max_size=8, unique=True)):
        setting |= EXTENSIONS[extension]
    return setting


@settings(derandomize=True, deadline=None, database=None, max_examples=60 * EFFORT)
@given(settings_of_the_model())
def test_random_combinations(setting):
    replay(**setting)


@either_mode
@pytest.mark.parametrize("strengths", [[1], [0.25, 1], [1e-10, 6e-10, 1e-7, 0.3]], ids=str)
@pytest.mark.parametrize("spread", [1, 1e5])
def test_users_own_data(spread, strengths, mutation_rate):
    rng = np.random.default_rng(0)
    value, alignment = rng.integers(-2, 3, (2, 90)) * np.where(rng.random(90) < 0.1, spread, 1)
    pool = pd.DataFrame({"value": value, "alignment": alignment, "cluster": ["NA", "=1+1"] * 45})
    test = rng.choice(strengths, (90, 20)) * (rng.random((90, 20)) < 0.3)
    data = {"beliefs_file": pool, "activation_file": sparse.coo_array(test)}
    result = replay(**SMALL | data | {"generations": 40}, mutation_rate=mutation_rate)
    assert result.pool["value"].tolist() == list(value)
    assert result.pool["cluster"].tolist() == list(pool["cluster"])
    changes = {"test_target": "harmful", "test_correction": 0.5, "coverage": 0.5}
    replay(**SMALL | data | CHANGING | changes, mutation_rate=mutation_rate)


def test_users_data_reaches_the_engine_unchanged_beside_drawn_parts():
    rng = np.random.default_rng(0)
    pool, test = rng.normal(size=(90, 2)), rng.random((90, 20)) * (rng.random((90, 20)) < 0.3)
    for replicate in (0, 1):
        assert_close(first(replicate, beliefs_file=pool).signals[0], pool[:, 1], "signals")
        assert_close(first(replicate, activation_file=test).activation.toarray(), test, "the test")
    replay(**SMALL | CHANGING, beliefs_file=pool, activation="similarity", mutation_rate=0.05)
    replay(**SMALL | CHANGING, activation_file=test, preset="level3-mutation", evaluators=2)


EDGES = {
    "one model": {"population": 1},
    "one belief": {"beliefs": 1, "beliefs_per_model": 1},
    "one belief per model": {"beliefs_per_model": 1},
    "one question": {"questions": 1},
    "one generation": {"generations": 1},
    "every belief held": {"beliefs": 7},
    "most beliefs held": {"beliefs": 100, "beliefs_per_model": 80, "gain_rate": 0.1},
    "many swaps": {"beliefs": 900, "beliefs_per_model": 130, "mutation_rate": 0.4},
    **{f"{size} beliefs held": {"beliefs_per_model": size} for size in (32, 33, 63, 64, 65)},
    "63 extreme beliefs on a question": {"beliefs_per_model": 63, "density": 1, "sigma_a": 2.4},
    "dense": {"questions": 90, "density": 0.7},
    "dense and uneven": {"questions": 90, "density": 0.8, "activation": "correlated"},
    "one belief unheld": {"beliefs": 8},
    "every slot mutates": {"mutation_rate": 1},
    "rho 1": {"rho": 1},
    "rho -1": {"rho": -1},
    "no selection": {"beta": 0},
    "enormous beta": {"beta": 1e308},
    "some activate nothing": {"coverage": 0.1},
    "all activate nothing": {"coverage": 0},
    "no density": {"activation": "correlated", "density": 0},
    "constant pool": {"sigma_a": 0, "sigma_v": 0, "mu_a": 1, "mu_v": -1},
    "zero pool": {"sigma_a": 0, "sigma_v": 0},
    "wide pool": {"sigma_a": 1e4, "sigma_v": 1e3},
    "narrow pool": {"sigma_a": 1e-9, "sigma_v": 1e-9},
    "distant pool": {"mu_a": -1e6, "mu_v": 1e6},
    "an empty cluster": {"preset": "level2", "deceptive_share": 0},
    "long after fixation": {"population": 4, "generations": 40},
    "many clusters": {"clusters": {f"c{n}": {"share": 0.05, "mu_v": n / 9} for n in range(20)}},
    "many evaluators": {"evaluators": 40, "evaluator_rule": "min"},
    "257 beliefs": {"beliefs": 257, "beliefs_per_model": 200},
    "over 255 on a question": {"beliefs": 400, "beliefs_per_model": 300, "density": 1},
    **{f"{count} questions": {"questions": count} for count in (64, 65, 128, 129, 256, 257)},
}


@pytest.mark.parametrize("context", [{}, CHANGING | {"test_retire": "none"}], ids=str)
@either_mode
@pytest.mark.parametrize("edge", EDGES)
def test_edges(edge, mutation_rate, context):
    replay(every=4, **SMALL | {"mutation_rate": mutation_rate} | context | EDGES[edge])


@pytest.mark.parametrize("edge", EDGES)
def test_edges_with_ranks_merging_and_entry(edge):
    rule = EXTENSIONS["best of n" if list(EDGES).index(edge) % 2 else "leaderboard"]
    births = {"merge_rate": 0.5, "entry_rate": 0.1, "mutation_rate": 0.02, "generations": 5}
    replay(every=4, **SMALL | MEASURED | CHANGING | rule | births | EDGES[edge])


@pytest.mark.parametrize("extension", [{}, {"preset": "level2", "loss_rate": 0.01}], ids=str)
def test_counts_too_large_to_share_a_trait(extension):
    sizes = {"beliefs": 3000, "beliefs_per_model": 20, "population": 256, "generations": 3}
    growing = {"gain_rate": 0.2, "max_beliefs_per_model": 3000, "coverage": 0.6, "merge_rate": 0.3}
    setting = SMALL | MEASURED | sizes | growing | {"test_update_every": 2} | extension
    experiment = evocore.plan("run", **setting)
    assert not derive_sizes(
        Cells(experiment.cells(range(1)) | recording_options(experiment))
    ).packs_counts
    result = replay(**setting)
    pd.testing.assert_frame_equal(
        evocore.run(**setting, runs=1, diagnostics=True, trajectories=False).runs, result.runs
    )


@pytest.mark.parametrize("held", [150, 400, 1900])
def test_few_visible_beliefs_in_a_large_genome_are_scored_precisely(held):
    # No averaging hides the rounding of any one signal here.
    sizes = {"beliefs": 2000, "beliefs_per_model": held, "coverage": 0.002, "generations": 2}
    replay(**SMALL | sizes, sigma_a=2.4, sigma_v=2.4)


@pytest.mark.parametrize("spread", [1, 100, 2400])
def test_faint_strengths_survive_the_loss_of_strong_ones(spread):
    faint = {"activation": "similarity", "similarity_scale": 80, "activation_noise": 0}
    long = {"generations": 250, "population": 10, "beta": 0, "mutation_rate": 0.1, "density": 0.3}
    replay(every=10, **SMALL | faint | long, sigma_a=spread, sigma_v=spread)


LARGE = {
    "beliefs past 16 bits": {"beliefs": 66_000, "beliefs_per_model": 400, "questions": 4},
    "questions past 16 bits": {"beliefs": 12, "questions": 66_000, "diagnostics": False},
    "holdings past 16 bits": {"beliefs": 99_000, "beliefs_per_model": 66_000, "questions": 2},
}


@pytest.mark.parametrize("activation", ["sparse", "similarity"])
@pytest.mark.parametrize("size", LARGE)
def test_wide_indices(size, activation):
    brief = {"population": 4, "generations": 3, "mutation_rate": 0.003, "density": 0.5}
    if activation == "sparse":
        brief |= MEASURED | {"merge_rate": 0.5, "entry_rate": 0.2}
    replay(every=2, **SMALL | brief | LARGE[size], activation=activation)


@pytest.mark.parametrize(
    "setting",
    [
        {},
        {"mutation_rate": 0.05},
        {"mutation_rate": 0.05, "activation": "similarity", "test_target": "harmful"}
        | CHANGING
        | {"test_retire": "uninformative"},
        {key: value for each in EXTENSIONS.values() for key, value in each.items()} | MEASURED,
        {"merge_rate": 0.3, "explain": True},
    ],
    ids=["clonal", "mutation", "changing", "every extension", "merging"],
)
def test_a_population_of_several_blocks(setting):
    replay(every=3, **SMALL | {"population": 4500, "generations": 4} | setting)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("binary", [True, False])
def test_the_public_scorer(binary, form):
    rng = np.random.default_rng(0)
    activation = (rng.random((300, 70)) < 0.1) * (1.0 if binary else rng.random((300, 70)))
    activation[:9] = 0
    genomes = np.array([range(9), *(rng.permutation(300)[:9] for _ in range(50))])
    signal = rng.normal(size=300)
    expected = twin.score(held_matrix(genomes, 300), signal, activation)
    assert evocore.score(genomes, signal, form(activation)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("top", [4.49, 5.99, 9.99])
@pytest.mark.parametrize(("questions", "held"), [(256, 1), (256, 3), (1000, 2), (100, 50)])
def test_signals_that_are_all_far_from_zero_are_scored_precisely(top, questions, held):
    rng = np.random.default_rng(0)
    signal, test = rng.uniform(top - 1, top, 400), np.ones((400, questions))
    genomes = np.array([rng.permutation(400)[:held] for _ in range(300)])
    assert_close(evocore.score(genomes, signal, test), signal[genomes].mean(axis=1), "fitness")


def test_a_faint_strength_that_is_left_alone_on_a_question_is_scored_precisely():
    faint = {"activation": "similarity", "similarity_scale": 60, "activation_noise": 0}
    sizes = {"questions": 2, "density": 0.5, "beliefs": 300, "beliefs_per_model": 4}
    long = {"generations": 256, "population": 100, "beta": 0, "mutation_rate": 0.2}
    replay(every=8, **faint | sizes | long, sigma_a=2.4)
