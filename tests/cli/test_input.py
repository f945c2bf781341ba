"""Bad input gets the same words from the command line and from Python, and writes nothing."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401

FILES = {
    "typo.toml": "mutation_rte = 0.1",
    "preset.toml": 'preset = "level4-combind"',
    "choice.toml": 'activation = "sprase"',
    "broken.toml": "beta = = 3",
}
REFUSED = [
    ("sweep", {"rho": 1.5}, ["rho", "1.5", "from -1 to 1"]),
    ("sweep", {"rho": "0:1.5"}, ["rho", "1.5", "from -1 to 1"]),
    ("run", {"beta": float("nan")}, ["beta", "nan", "finite"]),
    ("sweep", {"beta": "1,nan,3"}, ["beta", "nan", "finite"]),
    ("run", {"population": 0}, ["population", "0", "whole number from 1"]),
    ("run", {"population": 2.5}, ["population", "2.5", "whole number"]),
    ("sweep", {"beta": "0:10:0"}, ["beta", "0:10:0", "step"]),
    ("sweep", {"rho": "0:0.1:1"}, ["rho", "0:0.1:1", "0:1:0.1"]),
    ("run", {"beliefs": 10, "beliefs_per_model": 50}, ["beliefs_per_model = 50", "beliefs = 10"]),
    ("sweep", {"beliefs": "100,10,60"}, ["beliefs_per_model = 50", "beliefs = 10"]),
    ("run", {"config": "typo.toml"}, ["mutation_rte", "'mutation_rate'"]),
    ("run", {"config": "preset.toml"}, ["level4-combind", "'level4-combined'"]),
    ("run", {"config": "choice.toml"}, ["sprase", "Did you mean 'sparse'"]),
    ("run", {"preset": "levl4"}, ["levl4", "'level4'"]),
    ("run", {"activation": "similarty"}, ["similarty", "Did you mean 'similarity'"]),
    ("run", {"preset": "level4", "clusters.decptive.mu_a": 1}, ["decptive", "'deceptive'"]),
    ("run", {"similarity_scale": 9}, ["similarity_scale = 9", "activation = similarity"]),
    ("run", {"top_share": 0.1}, ["top_share = 0.1", "selection = top"]),
    ("run", {"best_of": 4}, ["best_of = 4", "selection = best_of"]),
    ("sweep", {"record_every": 5}, ["record_every = 5", "trajectories"]),
    ("run", {"config": "missing.toml"}, ["missing.toml", "No such file"]),
    ("run", {"config": "broken.toml"}, ["broken.toml", "line 1"]),
    ("run", {"beliefs_file": "missing.csv"}, ["missing.csv"]),
    ("run", {"beta": "1,2"}, ["beta", "Use sweep"]),
    ("run", {"runs": 0}, ["runs", "0", "from 1"]),
    ("run", {"threads": 0}, ["threads", "0"]),
    ("sweep", {"beta": "0:1e4:1", "rho": "0:1:1e-4"}, ["100,020,001 cells", "5,000,000"]),
    ("compare", {}, ["at least two scenarios"]),
    ("threshold", {"rho": "0:1", "where": "deceptive_rate=0.1"}, ["'deceptive_ratio'"]),
    ("threshold", {"where": "fitness=0.1"}, ["needs a range"]),
]


def flags(keywords):
    for key, value in keywords.items():
        yield f"--set {key}={value}" if "." in key else f"--{key.replace('_', '-')} {value}"


@pytest.mark.parametrize(("command", "keywords", "words"), REFUSED)
def test_refused(cli, tmp_path, command, keywords, words):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(ValueError) as refusal:
        getattr(evocore, command)(**keywords, out="out")
    assert [word for word in words if word not in str(refusal.value)] == []
    assert cli(" ".join([command, *flags(keywords)])) == (2, "", f"Error: {refusal.value}\n")
    assert {path.name for path in tmp_path.iterdir()} == FILES.keys()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run --population 1e9 --beliefs-per-model 2000 --mutation-rate 0.1", "available"),
        ("run --betta 3", "--beta"),
        ("run --set betta=3", "Did you mean 'beta'"),
        ("run --set beta", "KEY=VALUE"),
        ("sweep --beta 1 --beta 2", "--beta is given twice"),
        ("sweep --beta 1 --set beta=2", "beta is given twice"),
        ("sweep --set Mutation-Rate=0.1 --mutation-rate 0.2", "mutation_rate is given twice"),
        ("run --independent --no-independent", "--independent is given twice"),
        ("run --out a --out b", "--out is given twice"),
        ("run --metrics fitnes", "Did you mean 'fitness'"),
        ("run --format xml", "csv, markdown, latex"),
        ("run --json --format csv", "not both"),
        ("run --export table.xlsx", ".csv, .md, .tex"),
        ("run --pdf --no-plot", "no effect"),
        ("compare level4 level4-mutaton", "'level4-mutation'"),
        ("compare level4 missing.toml", "missing.toml"),
        ("compare --beta 1,2", "Use sweep"),
        ("sweep points.csv", "--design"),
        ("sweep audit.py", "--plugin"),
        ("run --metrics holdout_fitness", "Only runs with holdout"),
        ("run --metrics test_size", "Only runs with diagnostics"),
        ("report a --explain", "--explain"),
        ("effects nowhere", "nowhere"),
        ("report .", "manifest.json"),
        ("presets levl4", "'level4'"),
    ],
)
def test_refused_command_lines(cli, tmp_path, line, words):
    status, data, messages = cli(line)
    assert (status, data) == (2, "")
    assert words in messages and "Traceback" not in messages
    assert not any(tmp_path.iterdir())


def test_a_misspelt_keyword_gets_the_nearest_name():
    with pytest.raises(ValueError, match="Did you mean 'mutation_rate'"):
        evocore.sweep(mutationrate=0.1)


def test_a_default_value_or_one_cell_that_it_affects_is_enough(cli):
    assert cli("run --similarity-scale 5 --dry-run").status == 0
    assert cli("sweep --similarity-scale 9 --activation sparse,similarity --dry-run").status == 0


def test_negative_fitness_selects_as_usual(cli):
    for mean in (0, -5):
        assert cli(f"run --mu-a {mean} --runs 5 --out a{mean} --no-plot").status == 0
    usual, negative = (pd.read_parquet(f"a{mean}/runs.parquet") for mean in (0, -5))
    np.testing.assert_allclose(negative["fitness"], usual["fitness"] - 5, atol=1e-6)
    np.testing.assert_allclose(negative["true_value"], usual["true_value"], atol=1e-9)
    assert negative["fixation_generation"].equals(usual["fixation_generation"])


def test_a_metric_that_is_constant_in_both_scenarios(cli, tmp_path):
    (tmp_path / "hard.toml").write_text("beta = 20")
    line = "compare level0 hard.toml --rho 1 --runs 6 --metrics deceptive_ratio --json --no-plot"
    (row,) = json.loads(cli(line).data)["rows"]
    assert (row["difference"], row["p"]) == (0, 1) and row["ci_low"] < 0 < row["ci_high"]


def test_one_run_has_no_spread(cli):
    (row,) = json.loads(cli("run --runs 1 --json --no-plot").data)["rows"]
    assert row["fitness_mean"] > 0
    assert [row[f"fitness_{part}"] for part in ("sd", "ci_low", "ci_high")] == [None] * 3
    lines = cli("run --runs 1 --no-plot").data.splitlines()
    assert next(line for line in lines if line.startswith("fitness")).split()[2:] == ["–"]


@pytest.mark.parametrize("name", ["<b>x", "=1+1", "$a_{", "[red]"])
def test_names_stay_text_in_the_terminal_and_csv(cli, tmp_path, name):
    (tmp_path / "c.toml").write_text(f"[scenarios.base]\n[scenarios.'{name}']\nbeta = 1")
    line = shlex.join(["compare", "--config", "c.toml", "--runs", "3", "--no-plot"])
    assert any(row.startswith(name) for row in cli(line).data.splitlines())
    stored = next(tmp_path.glob("results/compare-*/comparison.csv"))
    assert set(pd.read_csv(stored)["scenario"]) == {"'=1+1" if name == "=1+1" else name}


def test_run_takes_a_scenario_and_flags_take_underscores(cli, tmp_path):
    (tmp_path / "mine.toml").write_text('preset = "level4"\nruns = 2\nmutation_rate = 0.5')
    ways = ["mine.toml", "level4 --runs 2 --mutation_rate=0.5", "--config out0/experiment.toml"]
    rows = [
        json.loads(cli(f"run {way} --json --no-plot --out out{number}").data)["rows"]
        for number, way in enumerate(ways)
    ]
    assert rows[0] == rows[1] == rows[2] and "share_benign_mean" in rows[0][0]
    assert cli("run mine.toml --no-plot --out out0").data.startswith("mine: 2 runs")
