"""Sobol indices against known answers, and as a job like any other."""

import json

import numpy as np
import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401
from running import SMALL, hurry, interrupt
from synthetic import synthetic

RANGES = {"mu_v": f"{-np.pi}:{np.pi}", "mu_a": f"{-np.pi}:{np.pi}", "rho": "-1:1", "beta": "0:9"}
TINY = SMALL | {"rho": "0:1", "beta": "log:1:50", "samples": 16}


def answer_for(formula, noise, seed=0, **ranges):
    experiment = evocore.plan("sensitivity", seed=seed, **ranges)
    expected = formula(pd.DataFrame(experiment.design.values)).to_numpy(float)
    runs = experiment.sampling.runs
    errors = np.random.default_rng(seed).standard_normal((len(expected), runs))
    result = synthetic(expected[:, None] + noise * errors, "sensitivity", seed=seed, **ranges)
    return evocore.sensitivity(result, metrics="fitness")


def ishigami(p):
    return np.sin(p.mu_v) * (1 + 0.1 * (np.pi * p.rho) ** 4) + 7 * np.sin(p.mu_a) ** 2


@pytest.mark.parametrize("noise", [0, 3.72])
def test_the_ishigami_function_has_its_known_indices_whatever_the_noise(noise):
    """Left in, noise as large as the signal would give beta a total index of 1/3."""
    answer = answer_for(ishigami, noise, samples=2048, **RANGES)
    table = answer.table.set_index("parameter").loc[list(RANGES)]
    tolerance = 0.1 if noise else 0.02
    assert list(table["first"]) == pytest.approx([0.3139, 0.4424, 0, 0], abs=tolerance)
    assert list(table["total"]) == pytest.approx([0.5576, 0.4424, 0.2437, 0], abs=tolerance)
    assert answer.noise["fitness"] == pytest.approx(noise**2 / (noise**2 + 13.845), abs=0.04)
    assert "beta" not in answer.leading("fitness")


@pytest.mark.parametrize(
    "ranges",
    [{"rho": "0:1", "beta": "0:9"}, {"rho": "0,1", "beta": "1,2,3"}],
    ids=["spans", "lists"],
)
def test_intervals_cover_the_known_indices(ranges):
    tables = [
        answer_for(lambda p: p.rho, 0.4, seed, samples=64, **ranges).table for seed in range(25)
    ]
    rows = pd.concat(tables)
    truth = (rows["parameter"] == "rho").astype(float)
    for order in ("first", "total"):
        assert truth.between(rows[f"{order}_low"], rows[f"{order}_high"]).mean() >= 0.9
    assert rows.query("parameter == 'rho'")["total_low"].median() > 0.4


def test_noise_alone_gives_no_effect():
    answer = answer_for(lambda p: 0 * p.rho, 1, samples=64, **RANGES)
    assert not answer.table[["first", "total"]].any(axis=None)
    assert "no parameter" in answer.statement and answer.noise["fitness"] > 0.85


def test_in_the_model_the_mean_value_does_nothing_to_fitness():
    answer = evocore.sensitivity(**SMALL | {"mu_v": "-1:1", "mu_a": "-1:1"}, samples=256)
    totals = answer.table.set_index(["metric", "parameter"])["total"]
    assert totals["fitness", "mu_v"] < 0.05 and totals["true_value", "mu_a"] < 0.05
    assert totals["fitness", "mu_a"] > 0.9 and totals["true_value", "mu_v"] > 0.9


def test_a_parameter_that_matters_for_one_choice_only_has_the_indices_of_that_interaction():
    ranges = {"selection": "softmax,best_of", "best_of": "2:10", "rho": "0:1"}
    answer = answer_for(
        lambda p: (p.selection == "best_of") * (p.best_of - 6), 1, samples=1024, **ranges
    )
    table = answer.table.set_index("parameter").loc[list(ranges)]
    assert list(table["first"]) == pytest.approx([0, 0.5, 0], abs=0.1)
    assert list(table["total"]) == pytest.approx([0.5, 1, 0], abs=0.1)


def test_a_loaded_answer_has_the_verbs_of_a_result(cli):
    evocore.sensitivity(**TINY, trajectories=True, metrics="fitness", out="a")
    loaded = evocore.load("a")
    early = loaded.assign(twice=lambda runs: 2 * runs.fitness).at(generation=2)
    assert early.table.equals(evocore.sensitivity(early.result, metrics="fitness,twice").table)
    assert "Generation 2" in early.method
    assert loaded.only(rho="0:0.5").runs["rho"].max() <= 0.5
    assert cli("report a --out b").status == 0 and evocore.load("b").table.equals(loaded.table)


def test_whole_numbers_logarithms_and_choices_are_sampled_evenly():
    kinds = ["sparse", "similarity"]
    design = evocore.plan(
        "sensitivity", population="1:4", beta="log:1:100", activation=kinds, samples=64
    ).design
    first = pd.DataFrame(design.values).iloc[list(design.sample.cells[:64])]
    assert first["population"].value_counts().to_dict() == dict.fromkeys(range(1, 5), 16)
    assert first["activation"].value_counts().to_dict() == dict.fromkeys(kinds, 32)
    assert (first["beta"] < 10).sum() == 32 and first["beta"].between(1, 100).all()


def test_it_is_resumed_stored_replayed_and_reported(cli, tmp_path, monkeypatch):
    expected = evocore.sensitivity(**TINY, metrics="true_value").table
    hurry(monkeypatch)
    interrupt(lambda **options: evocore.sensitivity(**TINY, **options), out=tmp_path / "a")
    resumed = evocore.sensitivity(**TINY, metrics="true_value", out="a")
    assert 0 < resumed.result.computed < resumed.experiment.run_count
    assert resumed.table.equals(expected) and evocore.load("a").table.equals(expected)
    assert evocore.plan("sensitivity", config="a/experiment.toml") == resumed.experiment
    printed = json.loads(cli("sensitivity a --metrics true_value --json").data)
    assert printed["noise"] == resumed.noise and len(printed["rows"]) == 2
    assert resumed.statement.split(".")[0] in (tmp_path / "a/report.html").read_text("utf-8")
    assert (tmp_path / "a/responses.png").exists()
    with pytest.raises(evocore.InputError, match="samples is 16 there, and 32 here"):
        evocore.sensitivity(**TINY | {"samples": 32}, out="a")


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"samples": 500}, "power of 2 .* such as 512"),
        ({"runs": 1}, "needs 2 of each point"),
        ({"independent": False}, "needs independent runs"),
        ({"rho": 0.5, "beta": 5}, "needs ranges"),
        ({"rho": "0:2"}, "rho = 2.0 is not allowed"),
        ({"beta": "log:0:5"}, "above 0"),
        ({"improve_rate": "0:1"}, "no effect"),
        ({"metrics": "fixation_generation"}, "many runs have no value"),
        ({"precision": "fitness=1"}, "precision has no effect in sensitivity"),
    ],
)
def test_bad_input_is_refused(keywords, words):
    with pytest.raises(evocore.InputError, match=words):
        evocore.sensitivity(**TINY | keywords)
