"""A precision in place of runs: the intervals have the width asked for, and keep their coverage."""

import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401
from running import SMALL, assert_same, hurry, interrupt
from synthetic import assert_rate

JOB = {key: SMALL[key] for key in SMALL.keys() - {"runs", "beta"}}


def test_intervals_keep_their_coverage():
    """Without selection the expected true value is 0."""
    setting = {"beta": 0, "generations": 2, "population": 4, "beliefs": 20, "beliefs_per_model": 2}
    results = (
        evocore.sweep(**setting, precision="true_value=0.1", seed=seed) for seed in range(100)
    )
    rows = pd.concat(result.summary("true_value") for result in results)
    assert_rate((rows.true_value_ci_low <= 0) & (rows.true_value_ci_high >= 0), 0.95)
    margins = (rows.true_value_ci_high - rows.true_value_mean) / 0.1
    assert 0.8 < margins.median() < 1 and margins.quantile(0.95) < 1.3


def test_a_sweep_gets_the_runs_that_its_noisiest_cell_needs(capsys):
    result = evocore.sweep(**JOB, sigma_v="1,3", precision="true_value=0.1")
    summary, runs = result.summary(), result.experiment.sampling.runs
    assert 0.07 < (summary["true_value_ci_high"] - summary["true_value_mean"]).max() < 0.115
    assert f"{runs:,} runs" in capsys.readouterr().err
    assert_same(result, evocore.sweep(**JOB, sigma_v="1,3", runs=runs))


@pytest.mark.parametrize("independent", [False, True])
def test_in_a_comparison_it_is_of_the_differences(independent):
    found = evocore.compare(
        {}, {"rho": 0.8}, **JOB, independent=independent, precision="true_value=0.02"
    )
    row = found.table.set_index("metric").loc["true_value"]
    assert 0.014 < (row["ci_high"] - row["ci_low"]) / 2 < 0.023


def test_it_resumes_in_the_pilot_and_after_it(tmp_path, monkeypatch):
    job = JOB | {"beta": "1,2", "precision": "true_value=0.08"}
    expected = evocore.sweep(**job)
    with monkeypatch.context() as patch:
        hurry(patch)
        interrupt(lambda **options: evocore.sweep(**job, **options), out=tmp_path)
    assert list(tmp_path.glob(".pilot/*/shards/*"))
    assert_same(evocore.sweep(**job, out=tmp_path), expected)
    assert not (tmp_path / ".pilot").exists()
    assert evocore.sweep(**job, out=tmp_path).computed == 0
    stored = evocore.load(tmp_path).experiment.precision
    assert stored.reason == expected.experiment.precision.reason


def test_an_unreachable_precision_is_refused_with_what_it_needs(cli, tmp_path):
    status, _, messages = cli("run --generations 2 --beliefs 60 --precision true_value=1e-6")
    assert status == 2 and "000,000,000 runs" in messages
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"precision": 0.01}, "a metric and a number above 0"),
        ({"precision": "true_value=0"}, "a metric and a number above 0"),
        ({"precision": "true_valu=0.1"}, "Did you mean 'true_value'"),
        ({"precision": "true_value=0.1", "runs": 5}, "not both"),
    ],
)
def test_bad_input_is_refused(keywords, words):
    with pytest.raises(evocore.InputError, match=words):
        evocore.run(**JOB | keywords)
