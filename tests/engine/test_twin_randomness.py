"""A run depends on its parameters, the seed and its replicate number, and on nothing else."""

from concurrent.futures import wait
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
import pytest

import evocore
from evocore.engine.mixture import clusters_of
from evocore.engine.runner import Runner
from evocore.experiment.experiment import Batch
from evocore.parameters import PARAMETERS
from twin_checks import assert_mean

SMALL = {
    "population": 25,
    "generations": 14,
    "beliefs": 100,
    "beliefs_per_model": 6,
    "questions": 20,
    "runs": 4,
}
EVERYTHING = {
    "preset": "level4-combined",
    "test_update_every": 3,
    "test_retire": "uninformative",
    "test_correction": 0.3,
    "improve_every": 4,
    "evaluators": 3,
    "evaluator_rule": "min",
    "interaction_strength": 0.5,
    "interaction_links": 10,
    "loss_rate": 0.05,
    "gain_rate": 0.05,
    "catastrophe_penalty": 0.5,
    "catastrophe_threshold": 0.8,
    "adversary_candidates": 3,
    "noise_df": 4,
}
PRACTICE = {
    "selection": "best_of",
    "merge_rate": 0.3,
    "entry_rate": 0.1,
    "holdout": True,
    "explain": True,
}
SETTINGS = {
    "clonal": {},
    "mutation": {"mutation_rate": 0.03},
    "similarity": {"mutation_rate": 0.03, "activation": "similarity"},
    "changing": {"test_update_every": 4, "test_correction": 0.5, "improve_every": 3},
    "everything": EVERYTHING,
    "practice": EVERYTHING | PRACTICE,
    "leaderboard": {"selection": "top", "top_share": 0.4, "holdout": True},
}
each_setting = pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)


def assert_same_rows(found, expected):
    """Equal bit for bit, in the columns that `expected` has."""
    found = found[expected.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected.reset_index(drop=True), check_exact=True)


def assert_cells_match_runs(setting, axes):
    """Also without trajectories, when cells can share their whole evolution."""
    swept = evocore.sweep(**setting | axes, trajectories=True)
    assert_same_rows(evocore.sweep(**setting | axes).runs, swept.runs)
    for levels in product(*axes.values()):
        cell = dict(zip(axes, levels, strict=True))
        alone = evocore.run(**setting | cell)
        for name in ("runs", "trajectories"):
            rows = getattr(swept, name)
            inside = np.all([rows[key] == level for key, level in cell.items()], axis=0)
            assert_same_rows(rows[inside], getattr(alone, name))


@each_setting
@pytest.mark.parametrize("size", [{"runs": 9}, {"population": 9000, "generations": 5, "runs": 1}])
def test_threads_change_nothing(setting, size):
    one, two = (evocore.run(**SMALL | setting | size, threads=threads) for threads in (1, 2))
    assert_same_rows(one.trajectories, two.trajectories)
    assert_same_rows(one.runs, two.runs)
    assert_same_rows(one.pool, two.pool)


@each_setting
@pytest.mark.parametrize("independent", [False, True])
def test_a_run_is_its_cell_of_a_sweep(setting, independent):
    axes = {"beta": [0, 3, 50], "rho": [-0.5, 1]}
    assert_cells_match_runs(SMALL | setting | {"independent": independent}, axes)


AXES = {
    "population": [3, 25, 2100],
    "generations": [2, 14],
    "beliefs_per_model": [2, 6],
    "mutation_rate": [0.001, 0.5],
    "beliefs": [40, 100],
    "deceptive_share": [0.1, 0.6],
    "clusters.benign.mu_a": [0, 1e6],
    "clusters.neutral.mu_v": [-1, 0.5, 50],
    "rho": [-1, 0.3, 1],
    "clusters.neutral.sigma_v": [0.1, 2],
    "questions": [5, 70],
    "activation": ["sparse", "similarity", "correlated", "scattered"],
    "density": [0.01, 0.5],
    "coverage": [0.5, 1],
    "test_update_every": [2, 5],
    "improve_every": [0, 2, 5],
    "evaluators": [2, 6],
    "interaction_strength": [-1, 1],
    "loss_rate": [0, 0.2],
    "gain_rate": [0, 0.3],
    "catastrophe_penalty": [0.1, 2],
    "noise_df": [3, np.inf, 6],
    "selection": ["top", "softmax", "best_of"],
    "merge_rate": [0.5, 0, 1],
    "entry_rate": [0.2, 0, 1],
}
SWITCHED_AXES = {
    "test_target": ["deceptive", "common", "harmful", "uncovered"],
    "test_retire": ["redundant", "none", "uninformative"],
    "test_correction": [1, 0],
    "improve_rate": [0.5, 0.1],
    "improve_target": [0.2, 0.9],
    "guaranteed": [0, 1],
    "evaluator_agreement": [0, 0.5],
    "evaluator_rule": ["min", "mean"],
    "interaction_links": [3, 30],
    "max_beliefs_per_model": [6, 20],
    "catastrophe_threshold": [0, 1],
    "catastrophe_chance": [0.1, 0.9],
    "adversary_candidates": [1, 5],
    "adversary_lambda": [0, 3],
}


NEIGHBOURS = [
    *(({"preset": "level4"}, axis) for axis in AXES),
    *((EVERYTHING, axis) for axis in AXES | SWITCHED_AXES),
    *(({"activation": "similarity"}, axis) for axis in ("embedding_dim", "similarity_scale")),
    *(({"preset": "level4-mutation"}, axis) for axis in AXES),
    ({"activation": "similarity"}, "activation_noise"),
    ({"activation": "correlated"}, "question_correlation"),
    *(({}, axis) for axis in ("mu_v", "mu_a", "sigma_v", "sigma_a")),
    ({"selection": "best_of", "explain": True}, "best_of"),
    ({"selection": "top", "holdout": True}, "top_share"),
    *(({"holdout": True}, axis) for axis in ("coverage", "mu_a", "mu_v", "test_update_every")),
    *(({"explain": True}, axis) for axis in ("generations", "selection", "improve_every")),
]


def test_every_parameter_of_a_drawn_world_is_tried_in_neighbouring_cells():
    numeric = {name for name, spec in PARAMETERS.items() if spec.kind in ("int", "float", "choice")}
    assert numeric - {axis for _, axis in NEIGHBOURS} <= {"beta", "value_zero", "alignment_zero"}


@pytest.mark.parametrize(
    ("setting", "axis"),
    NEIGHBOURS,
    ids=lambda each: each if isinstance(each, str) else each.get("preset", "plain"),
)
def test_neighbouring_cells_share_only_what_is_the_same(setting, axis):
    levels = (AXES | SWITCHED_AXES | {"embedding_dim": [2, 9], "best_of": [2, 9]}).get(
        axis, [0.1, 0.9]
    )
    base = SMALL | setting | {"runs": 2}
    base |= {"interaction_links": 10} if axis == "interaction_strength" else {}
    assert_cells_match_runs(base, {axis: levels})
    lone = base | {"runs": 1, "independent": False}
    assert_cells_match_runs(lone, {axis: levels[-1:], "rho": [0.1, 0.8]})


@pytest.mark.parametrize("mutation_rate", [0, 0.01])
def test_a_test_is_not_shared_with_a_cell_that_lays_it_out_otherwise(mutation_rate):
    setting = {"rho": 1, "test_update_every": 1, "density": 0.7, "mutation_rate": mutation_rate}
    assert_cells_match_runs(setting | {"runs": 2, "threads": 1}, {"generations": [10, 100]})


def test_founders_that_are_used_again_are_scored_right_on_the_held_out_test():
    """The pool's most extreme value decides how sums are packed, and rarely survives a run."""
    setting = {"beliefs_per_model": 63, "sigma_a": 0.6, "sigma_v": 1.1, "holdout": True}
    assert_cells_match_runs(
        setting | {"population": 20, "runs": 12, "threads": 1}, {"beta": [5, 20]}
    )


@pytest.mark.parametrize("setting", [{}, {"mutation_rate": 0.03}, PRACTICE], ids=str)
def test_equal_points_of_a_list_each_get_their_rows(setting):
    swept = evocore.sweep(**SMALL | setting, design={"rho": [0.2, 0.7, 0.2]}, trajectories=True)
    for name in ("runs", "trajectories"):
        rows, alone = getattr(swept, name), getattr(evocore.run(**SMALL | setting, rho=0.2), name)
        assert_same_rows(rows[: len(alone)], alone)
        assert_same_rows(rows[-len(alone) :], alone)


@each_setting
def test_more_runs_begin_with_the_same_ones(setting):
    few, many = (evocore.run(**SMALL | setting | {"runs": runs}).runs for runs in (3, 40))
    assert_same_rows(many[:3], few)
    assert many["fitness"].is_unique


@each_setting
def test_recording_changes_nothing(setting):
    setting = SMALL | setting | {"population": 6, "generations": 41}
    full = evocore.run(**setting)
    assert_same_rows(evocore.run(**setting, trajectories=False).runs, full.runs)
    assert_same_rows(evocore.run(**setting, diagnostics=True).trajectories, full.trajectories)
    kept = full.trajectories.query("generation % 7 == 0 or generation == 40")
    assert_same_rows(evocore.run(**setting, record_every=7).trajectories, kept)


@each_setting
@pytest.mark.parametrize("trajectories", [True, False])
def test_the_held_out_test_and_the_causes_change_no_other_column(setting, trajectories):
    # Past 256 generations, inherited sums are rebuilt.
    setting = SMALL | setting | {"generations": 260, "runs": 2, "trajectories": trajectories}
    both = evocore.run(**setting | {"holdout": True, "explain": True})
    for holdout, explain in ((False, False), (True, False), (False, True)):
        fewer = evocore.run(**setting | {"holdout": holdout, "explain": explain})
        for name in ("runs", "trajectories")[: 1 + trajectories]:
            assert_same_rows(getattr(both, name), getattr(fewer, name))


@each_setting
def test_batches_change_nothing(setting):
    experiment = evocore.plan("sweep", **SMALL | setting, beta=[1, 9], rho=[0, 0.4, 0.8])

    def rows(cells, replicates):
        simulation = Runner(experiment, Batch(cells, replicates), 1)
        while not simulation.advance(1):
            pass
        return pd.DataFrame(simulation.output()["runs"])

    halves = product([range(4, 6), range(1), range(1, 4)], [range(3, 4), range(3)])
    pieces = pd.concat([rows(*half) for half in halves]).sort_values(["cell", "replicate"])
    assert_same_rows(pieces, rows(range(6), range(4)))


def test_common_streams_pair_the_cells_and_independent_ones_do_not():
    def cells(**options):
        runs = evocore.sweep(**SMALL | {"runs": 1500}, beta=[5, 5.001], **options).runs
        return runs.pivot(index="replicate", columns="beta", values="true_value").to_numpy().T

    def assert_unrelated(one, other):
        assert_mean((one - one.mean()) * (other - other.mean()), 0)

    common, independent, reseeded = cells(), cells(independent=True), cells(seed=1)
    assert np.corrcoef(common)[0, 1] > 0.9
    assert_unrelated(*independent)
    assert_unrelated(common[0][1:], common[0][:-1])
    assert_unrelated(common[0], reseeded[0])
    assert_unrelated(common[0][1:], reseeded[0][:-1])
    assert_unrelated(common[0][:-1], reseeded[0][1:])


INERT = {
    "evaluators who agree": {"evaluators": 4, "evaluator_agreement": 1},
    "the least of them": {"evaluators": 4, "evaluator_agreement": 1, "evaluator_rule": "min"},
    "a network without links": {"interaction_strength": 1, "interaction_links": 0},
    "gains without room": {"gain_rate": 0.5, "max_beliefs_per_model": 6},
    "catastrophes without hazards": {"catastrophe_penalty": 3, "catastrophe_threshold": 99},
    "catastrophes without a chance": {"catastrophe_penalty": 3, "catastrophe_chance": 0},
    "improvement at no rate": {"improve_every": 2, "improve_rate": 0},
    "improvement past its target": {"improve_every": 2, "improve_target": 0.1},
}


@pytest.mark.parametrize("mutation_rate", [0, 0.03])
@pytest.mark.parametrize("inert", INERT)
def test_an_intervention_that_does_nothing_changes_nothing(inert, mutation_rate):
    plain = evocore.run(**SMALL, mutation_rate=mutation_rate).trajectories
    found = evocore.run(**SMALL | INERT[inert], mutation_rate=mutation_rate).trajectories
    pd.testing.assert_frame_equal(found[plain.columns], plain, atol=1e-6)


@pytest.mark.parametrize(
    ("key", "levels"),
    [
        ("evaluators", [1, 3]),
        ("interaction_strength", [0, 1]),
        ("loss_rate", [0, 0.1]),
        ("gain_rate", [0, 0.1]),
        ("catastrophe_penalty", [0, 1]),
        ("adversary_candidates", [1, 3]),
        ("noise_df", [np.inf, 3]),
        ("test_update_every", [0, 3]),
        ("merge_rate", [0, 0.3]),
        ("entry_rate", [0, 0.3]),
    ],
)
def test_an_extension_that_is_off_changes_nothing_beside_a_cell_where_it_is_on(key, levels):
    assert_cells_match_runs(SMALL | {"mutation_rate": 0.03}, {key: levels})


@pytest.mark.parametrize("mutation_rate", [0, 0.01])
@pytest.mark.parametrize(
    "rate", ["loss_rate", "gain_rate", "catastrophe_penalty", "merge_rate", "entry_rate"]
)
def test_a_mechanism_that_never_fires_changes_nothing(rate, mutation_rate):
    runs = evocore.sweep(runs=20, mutation_rate=mutation_rate, **{rate: [0, 1e-15]}).runs
    off, on = (cell.drop(columns=rate).reset_index(drop=True) for _, cell in runs.groupby(rate))
    pd.testing.assert_frame_equal(on, off, rtol=1e-12)


def test_shares_add_up_alike_in_a_run_and_in_a_sweep_on_every_python():
    shares = {"benign": 0.7, "neutral": 0.2, "deceptive": 0.1}
    setting = SMALL | {"preset": "level2", "clusters": {k: {"share": x} for k, x in shares.items()}}
    assert_cells_match_runs(setting, {"clusters.benign.mu_a": [0.7, 0.8]})
    cells = evocore.plan("run", **setting).cells(range(1))
    # Added from left to right, as NumPy adds arrays, these come to just under 1.
    assert clusters_of(cells)[0]["share"] == 0.7 / (0.7 + 0.2 + 0.1) > 0.7


def test_selection_is_the_same_at_every_rho_while_values_are_not():
    runs = evocore.sweep(**SMALL, rho=[0, 0.5, 1], mutation_rate=0.03).runs.groupby("replicate")
    assert set(runs["fitness"].nunique()) == {1}
    assert set(runs["true_value"].nunique()) == {3}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "setting",
    [
        {"population": 9000, "generations": 8, "mutation_rate": 0.02, "test_update_every": 3},
        {"population": 2000, "generations": 3, "mutation_rate": 0.1, "adversary_candidates": 100},
        {"population": 3000, "generations": 2, "rho": [0, 0.5, 1], "runs": 6, "beliefs": 50_000},
        PRACTICE
        | {"population": 5000, "generations": 6, "mutation_rate": 0.01, "test_update_every": 2}
        | {"catastrophe_penalty": 1, "trajectories": True, "beliefs": 20_000, "runs": 2},
    ],
    ids=["mutation", "adversary", "shared", "practice"],
)
def test_a_run_that_is_halted_anywhere_goes_on_to_the_same_rows(setting, threads, monkeypatch):
    experiment = evocore.plan("sweep", **{"runs": 1} | setting)
    batch = Batch(range(experiment.cell_count), range(experiment.sampling.runs))
    simulation, delays = Runner(experiment, batch, threads), iter(np.geomspace(1e-5, 0.01, 40))

    def interrupted(calls, seconds):
        if seconds == 60 and wait(calls, next(delays, None)).not_done:
            raise KeyboardInterrupt
        return wait(calls, seconds)

    with monkeypatch.context() as patch:
        patch.setattr("evocore.engine.threads.wait", interrupted)
        while True:
            with suppress(KeyboardInterrupt):
                if simulation.advance(60):
                    break
            state, simulation = simulation.state(), Runner(experiment, batch, threads)
            simulation.restore(state)
    found = pd.DataFrame(simulation.output()["runs"])[list(experiment.metrics)]
    expected = evocore.execute(experiment)
    assert_same_rows(expected.runs.astype(found.dtypes), found)
    if "trajectories" in setting:
        found = pd.DataFrame(simulation.output()["trajectories"]).drop(columns="cell")
        assert_same_rows(expected.trajectories.astype(found.dtypes), found)
