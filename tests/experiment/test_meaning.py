"""Input means what its author meant, and input that can do nothing is refused."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import evocore
from evocore.experiment.factors import from_grid
from evocore.experiment.ranges import parse
from evocore.experiment.to_toml import experiment_toml

SMALL = {"population": 10, "generations": 4, "beliefs_per_model": 2, "runs": 2}
TENTHS = tuple(i / 10 for i in range(-10, 11))


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("rho", np.arange(0.3, 1.01, 0.1), TENTHS[13:]),
        ("rho", np.arange(-0.3, 0.31, 0.1), TENTHS[7:14]),
        ("rho", np.arange(1, -1.01, -0.1).tolist(), TENTHS[::-1]),
        ("rho", pd.Series(np.linspace(-1, 1, 21)), TENTHS),
        ("rho", np.arange(-1, 1.0001, 0.001), tuple(i / 1000 for i in range(-1000, 1001))),
        ("rho", np.array([0.1, 0.7], np.float32), (0.1, 0.7)),
        ("rho", 0.1 + 0.2, 0.3),
        ("rho", np.array(0.1 + 0.2), 0.3),
        ("population", np.geomspace(8, 64, 4), (8, 16, 32, 64)),
        ("loss_rate", np.geomspace(1e-20, 1, 5), (1e-20, 1e-15, 1e-10, 1e-5, 1)),
    ],
)
def test_computed_numbers_are_the_decimals_that_they_stand_for(key, typed, meant):
    assert parse(key, typed) == meant


@pytest.mark.parametrize(
    "levels", [[0, 1 / 3, 2 / 3, 1], [1e-17, 0.5, 1.0], [1e12 - 0.5, 1e12], [1, 1 + 1e-13, np.pi]]
)
def test_other_numbers_keep_every_digit(levels):
    assert parse("mu_a", levels) == tuple(levels)


def test_a_stored_experiment_replays_digit_for_digit(tmp_path):
    levels = tuple(np.arange(-0.3, 0.31, 0.1).tolist())
    stored = replace(evocore.plan(rho=[levels[0], 1]), factors=from_grid({"rho": levels}))
    (tmp_path / "old.toml").write_text(experiment_toml(stored, 1))
    assert evocore.plan(config=tmp_path / "old.toml").axes == {"rho": levels}


def test_a_fraction_is_still_no_count():
    with pytest.raises(evocore.InputError, match="whole number"):
        parse("population", np.geomspace(8, 64, 5))


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("0,01", "0.01"),
        ("0,001", "0.001"),
        ("-1,05", "-1.05"),
        ("0:0,1:0,02", "0.02"),
        ("0.5,01", "0.01"),
        ("0, 01", "0.01"),
    ],
)
def test_a_decimal_comma_is_refused(typed, hint):
    with pytest.raises(evocore.InputError, match=f"decimal comma.* write {hint}"):
        parse("mu_a", typed)


def test_a_list_may_hold_zero_anywhere():
    assert parse("mu_a", "1,0,0.01,5") == (1, 0, 0.01, 5)


@pytest.mark.parametrize(
    ("keywords", "need"),
    [
        ({"rho": 0.8, "improve_every": 10, "improve_target": 0.1}, "improve_target > rho"),
        ({"preset": "level4-improving", "improve_target": 0}, "improve_target > rho"),
        ({"rho": 0.95, "improve_every": 10}, "improve_target > rho"),
        ({"improve_every": 200}, "0 < improve_every < generations"),
        ({"improve_every": "0,100"}, "0 < improve_every < generations"),
        ({"improve_rate": 0, "improve_every": "5,10"}, "improve_rate > 0"),
        ({"generations": 1, "beta": "1:5"}, "generations > 1"),
        ({"generations": 1, "mutation_rate": "0,0.1"}, "generations > 1"),
        ({"generations": 1, "loss_rate": "0,0.1"}, "generations > 1"),
        (
            {"gain_rate": "0,0.1", "max_beliefs_per_model": 50},
            "either room to grow or loss_rate > 0",
        ),
        ({"catastrophe_penalty": "1,2", "catastrophe_chance": 0}, "catastrophe_chance > 0"),
        ({"interaction_strength": "1,2", "interaction_links": 0}, "interaction_links > 0"),
        ({"evaluators": "1,3", "evaluator_agreement": 1}, "evaluator_agreement < 1"),
        ({"evaluators": "1,3", "rho": 1}, "a drawn pool with errors"),
        ({"noise_df": "3,5", "sigma_a": 0}, "a drawn pool with errors"),
        ({"rho": "0:1", "sigma_a": 0}, "such a cluster with a share and sigma_a > 0"),
        ({"density": "0.1,0.5", "coverage": 0}, "coverage > 0"),
        ({"activation": "similarity", "embedding_dim": "2,4", "density": 0}, "density > 0"),
        ({"density": [0, 0.005, 0.01]}, "density × questions ≥ 2"),
        ({"test_update_every": [100, 200]}, "a level below generations"),
        ({"beta": 0, "catastrophe_penalty": [1, 2]}, "beta > 0"),
        ({"population": 1, "beta": [1, 10]}, "population > 1"),
        ({"coverage": 0, "questions": [10, 50]}, "coverage > 0 or test updates"),
        (
            {"activation": "similarity", "similarity_scale": 0, "embedding_dim": [2, 8]},
            "similarity_scale other",
        ),
        (
            {"clusters": {"a": {"share": 1, "rho": 0.2}, "b": {"share": 0}}, "rho": [0, 0.5]},
            "such a cluster with a share",
        ),
        (
            {"preset": "level2", "deceptive_share": 0, "clusters.deceptive.mu_a": "0,1"},
            "a share above 0",
        ),
    ],
    ids=str,
)
def test_a_setting_that_affects_no_cell_is_refused_with_its_cause(keywords, need):
    with pytest.raises(evocore.InputError, match=f"no effect here: it needs {need}"):
        evocore.plan(**keywords)


@pytest.mark.parametrize(
    ("keywords", "cells"),
    [
        ({"improve_every": 99}, 1),
        ({"improve_every": [0]}, 1),
        ({"test_update_every": 200}, 1),
        ({"test_update_every": [0, 200]}, 2),
        ({"density": [0.01, 0.02]}, 2),
        ({"improve_every": 200, "generations": "100,300"}, 2),
        ({"improve_every": 10, "rho": "0:1"}, 11),
        ({"preset": "level4-improving", "generations": 5}, 1),
        ({"gain_rate": 0.1, "loss_rate": 0.1, "max_beliefs_per_model": 50}, 1),
        ({"preset": "level2", "rho": 1, "clusters.benign.rho": 0, "evaluators": 3}, 1),
        ({"preset": "level2", "deceptive_share": "0,0.5", "clusters.deceptive.mu_a": "0,1"}, 4),
    ],
    ids=str,
)
def test_one_affected_cell_is_enough(keywords, cells):
    assert evocore.plan(**keywords).cell_count == cells


@pytest.mark.parametrize(
    "control",
    [
        {"evaluators": 3, "evaluator_agreement": 1},
        {"evaluators": 3, "rho": 1},
        {"generations": 1, "beta": 10},
        {"catastrophe_penalty": 1, "catastrophe_chance": 0},
        {"density": 0.5, "coverage": 0},
    ],
    ids=str,
)
def test_the_end_cell_of_a_sweep_runs_alone_and_as_a_control(control):
    assert evocore.plan("run", **control).cell_count == 1
    assert evocore.plan("compare", [control, {"catastrophe_penalty": 2}]).cell_count == 2


def test_a_stored_experiment_replays_although_its_setting_is_refused(tmp_path, monkeypatch):
    idle, path = {"rho": 0.8, "improve_every": 5, "improve_target": 0.1}, tmp_path / "old.toml"
    with monkeypatch.context() as patch:
        patch.setattr("evocore.experiment.rules.check_effect", lambda *_: None)
        stored = evocore.plan("run", **idle)
    path.write_text(experiment_toml(stored, 1))
    assert evocore.plan("run", config=path) == stored
    with pytest.raises(evocore.InputError, match="needs activation = similarity"):
        evocore.plan("run", config=path, similarity_scale=9)


def test_a_stored_result_opens_although_its_setting_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("evocore.experiment.rules.check_effect", lambda *_: None)
        result = evocore.sweep(improve_every=[0, 200], out=tmp_path, **SMALL)
    pd.testing.assert_frame_equal(evocore.load(tmp_path).runs, result.runs)
    assert evocore.report(tmp_path).is_file()


@pytest.mark.parametrize(
    "passed", [lambda data: data, copy.deepcopy, lambda data: pickle.loads(pickle.dumps(data))]
)
def test_checked_data_cannot_be_edited(passed):
    source = np.eye(2)
    table, matrix = passed(evocore.read_beliefs(source)), passed(evocore.read_activation(source))
    pool = table.value, table.alignment, table.cluster
    for array in (*pool, matrix.starts, matrix.question, matrix.strength):
        with pytest.raises(ValueError, match="read-only"):
            array[:] += 10
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True
    source += 10
    assert (table.value.tolist(), matrix.strength.tolist()) == ([1, 0], [1, 1])
    assert table == evocore.read_beliefs(np.eye(2))


def test_the_closed_form_of_a_mixture_adds_its_shares_exactly():
    sure = {"mu_v": -1, "mu_a": 1, "sigma_v": 0, "sigma_a": 0}
    shares = {"a": 0.7, "b": 0.2, "c": 0.1}
    clusters = {name: sure | {"share": share} for name, share in shares.items()}
    assert evocore.theory.pool_deceptive_share(clusters=clusters) == 1
