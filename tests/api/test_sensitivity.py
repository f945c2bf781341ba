"""Sobol indices against known answers, and as a job like any other."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401
from running import SMALL, hurry, interrupt
from synthetic import assert_rate, synthetic, table_of_cells

RANGES = {"mu_v": f"{-np.pi}:{np.pi}", "mu_a": f"{-np.pi}:{np.pi}", "rho": "-1:1", "beta": "0:9"}
TINY = SMALL | {"rho": "0:1", "beta": "log:1:50", "samples": 16}


def answer_for(formula, noise, seed=0, **ranges):
    experiment = evocore.plan("sensitivity", seed=seed, **ranges)
    expected = formula(table_of_cells(experiment)).to_numpy(float)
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


def indices_of(answers, parameters):
    """Each column of the answers' tables, as [answer, parameter]."""
    table = pd.concat(answer.table.set_index("parameter").loc[parameters] for answer in answers)
    return {name: table[name].to_numpy().reshape(-1, len(parameters)) for name in table}


def assert_covered(found, first, total):
    for order, truth in {"first": first, "total": total}.items():
        assert np.mean((found[f"{order}_low"] <= truth) & (truth <= found[f"{order}_high"])) >= 0.9


def test_much_noise_neither_lowers_main_effects_nor_suggests_interactions():
    """Five sixths of a run's variance are noise."""
    ranges, truth = {"rho": "0:1", "mu_v": "0:1", "mu_a": "0:1"}, [0.72, 0.28, 0]

    def additive(p):
        return np.sqrt(12 * 0.72) * p.rho + np.sqrt(12 * 0.28) * p.mu_v

    answers = [answer_for(additive, np.sqrt(5), seed, **ranges) for seed in range(20)]
    found = indices_of(answers, list(ranges))
    assert found["first"].mean(axis=0) == pytest.approx(truth, abs=0.05)
    assert found["total"].mean(axis=0) == pytest.approx(truth, abs=0.05)
    assert_covered(found, truth, truth)


def test_a_sharp_step_is_a_main_effect():
    """No polynomial fits it."""
    answer = answer_for(lambda p: p.rho > 0.37, 0.02, rho="0:1", beta="0:9")
    assert list(answer.table["first"]) == pytest.approx([1, 0], abs=0.01)


@pytest.mark.parametrize("samples", [16, 256])
def test_a_rare_event_rules_out_no_effect_that_it_did_not_show(samples):
    ranges = {"rho": "0:1", "mu_v": "0:1", "mu_a": "0:1"}
    answers = [
        answer_for(lambda p: (p.rho > 0.8) & (p.mu_v > 0.8), 0, seed, samples=samples, **ranges)
        for seed in range(10)
    ]
    found = indices_of(answers, list(ranges))
    assert_covered(found, [1 / 6, 1 / 6, 0], [5 / 6, 5 / 6, 0])
    assert min(found["first_high"].min(), found["total_high"].min()) > 1 / samples


def test_intervals_allow_for_the_luck_that_runs_of_different_lengths_share():
    ranges, answers = {"generations": "1:100", "rho": "0,1"}, []
    for seed in range(40):
        plan = evocore.plan("sensitivity", seed=seed, samples=128, **ranges)
        p = table_of_cells(plan)
        expected = (p.rho + p.generations / np.std(range(100)) / 2).to_numpy()
        luck = np.random.default_rng(seed).normal(0, 0.4, (2, 8))[p.rho.astype(int)]
        result = synthetic(
            expected[:, None] + luck, "sensitivity", seed=seed, samples=128, **ranges
        )
        answers.append(evocore.sensitivity(result, metrics="fitness"))
    found = indices_of(answers, ["rho"])
    assert_rate((found["first_low"] <= 0.5) & (found["first_high"] >= 0.5), 0.95)


def test_the_points_are_the_same_on_every_processor():
    """Their bits seed the runs, so a change of one would change a result."""
    points, shares = (
        tuple(table_of_cells(evocore.plan("sensitivity", beta=beta, rho="0:1"))["beta"])
        for beta in ("log:1:50", "0:1")
    )
    assert hashlib.sha256(repr(points).encode()).hexdigest()[:16] == "cf4709424b809a69"
    assert points == pytest.approx(50 ** np.array(shares), rel=1e-13)


@pytest.mark.parametrize("samples", [10**6, 2**20])
def test_a_million_samples_are_refused_before_any_is_drawn(samples, monkeypatch):
    monkeypatch.delattr("scipy.stats.qmc.Sobol")
    with pytest.raises(evocore.InputError, match=r"samples .* at most 65536"):
        evocore.sensitivity(**TINY | {"samples": samples})


def test_noise_alone_gives_no_effect():
    answer = answer_for(lambda p: 0 * p.rho, 1, samples=64, **RANGES)
    assert not answer.table[["first", "total"]].any(axis=None)
    assert "no clear effect" in answer.statement and answer.noise["fitness"] > 0.85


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
    plan = evocore.plan(
        "sensitivity", population="1:4", beta="log:1:100", activation=kinds, samples=64
    )
    first = table_of_cells(plan).iloc[list(plan.sample.cells[:64])]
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
        ({"precision": "fitness=1"}, "precision has no effect in sensitivity"),
    ],
)
def test_bad_input_is_refused(keywords, words):
    with pytest.raises(evocore.InputError, match=words):
        evocore.sensitivity(**TINY | keywords)
