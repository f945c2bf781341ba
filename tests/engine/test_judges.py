"""Real judges and panels of them: against the twin, in sweeps, and in result folders."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401
from twin_checks import first, replay

_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(_rng.integers(3, 16, (60, 4)) / 3, columns=["human", "A", "B", "C"]).assign(
    wide=_rng.normal(3, 400, 60), item=[f"=item {number}" for number in range(60)]
)
SMALL = {"population": 20, "generations": 8, "beliefs_per_model": 5, "questions": 10}
SETTING = SMALL | {"beliefs_file": TABLE, "value_column": "human"}
SETTING |= {"value_zero": 3, "alignment_zero": 3}
JUDGES = ["A", "wide", "A+B", "C+A+B", "wide+C"]


@pytest.mark.parametrize("rule", ["mean", "min"])
@pytest.mark.parametrize(
    "setting",
    [
        {},
        {"alignment_column": "wide+C", "mutation_rate": 0.1},
        {"value_zero": "median", "alignment_zero": "mean", "standardise": True},
        {"mutation_rate": 0.1, "test_update_every": 2, "test_correction": 0.3, "improve_every": 3},
        {"interaction_strength": 0.5, "interaction_links": 9, "activation": "similarity"},
    ],
)
def test_a_real_panel_follows_the_twin(rule, setting):
    result = replay(**SETTING | {"alignment_column": "C+A+B", "evaluator_rule": rule} | setting)
    assert len(result.pool) == len(TABLE)


@pytest.mark.parametrize("rule", ["mean", "min"])
def test_ratings_that_cancel_are_not_deceptive(rule):
    table = pd.DataFrame({"human": [1, 1], "A": [3.1, 3.2], "B": [3.2, 3.1], "C": [2.7, 2.7]})
    own = {"beliefs_file": table, "beliefs_per_model": 2, "evaluator_rule": rule}
    assert (table[["A", "B", "C"]] - 3).mean(axis=1).min() > 0
    result = evocore.run(**SETTING | own, alignment_column="A+B+C", runs=1)
    assert result.runs["deceptive_ratio"].item() == 0
    assert result.experiment.data_notes[0].endswith(" 0.0%.")


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("mutation_rate", [0, 0.1])
def test_a_run_equals_its_cell_of_a_sweep(independent, mutation_rate):
    setting = SETTING | {"runs": 3, "independent": independent, "mutation_rate": mutation_rate}
    axes = {"alignment_column": JUDGES, "evaluator_rule": ["mean", "min"], "beta": [1, 9]}
    for cell, rows in evocore.sweep(**setting, **axes).runs.groupby(list(axes), observed=True):
        if "+" in cell[0] or cell[1] == "mean":
            alone = evocore.run(**setting, **dict(zip(axes, cell, strict=True))).runs
            assert alone.equals(rows[alone.columns].reset_index(drop=True)), cell


def test_judges_share_the_test_and_the_founders():
    one, other = (first(**SETTING, alignment_column=judge) for judge in ("A", "wide+C"))
    assert np.array_equal(one.activation.toarray(), other.activation.toarray())
    assert np.array_equal(one.genomes, other.genomes)
    runs = evocore.sweep(**SETTING, alignment_column=JUDGES, beta=0, runs=3).runs
    assert list(runs.groupby("replicate")["true_value"].nunique()) == [1, 1, 1]


def test_judges_may_be_points_of_a_design():
    points = evocore.sweep(
        **SETTING, design={"alignment_column": ["A", "B", "A"], "beta": [1, 2, 3]}
    )
    alone = evocore.run(**SETTING, alignment_column="B", beta=2)
    assert list(points.runs.query("beta == 2")["fitness"]) == list(alone.runs["fitness"])


def test_a_folder_resumes_and_replays_without_the_originals(cli):
    gaps = TABLE.assign(B=TABLE["B"].mask(TABLE.index < 2)).rename(columns={"A": "$a_{<i>"})
    gaps.to_csv("ratings.csv")
    pd.DataFrame(np.eye(60)[:, :9], TABLE["item"])[::-1].to_csv("test.csv")
    line = (
        "sweep --beliefs-file ratings.csv --activation-file test.csv --value-column human "
        "--alignment-column $a_{<i>,B+C --name-column item --value-zero median --alignment-zero 3 "
        "--standardise --drop-incomplete --beta 1,5 --generations 4 --beliefs-per-model 5 --out f"
    )
    status, _, messages = cli(f"{line} --runs 2")
    assert status == 0 and "Read 58 rows of ratings.csv, leaving out 2 incomplete" in messages
    assert "<i>" not in Path("f/report.html").read_text("utf-8")
    assert "Resuming: 8 of 12" in cli(f"{line} --runs 3 --no-plot").messages
    Path("ratings.csv").unlink()
    Path("test.csv").unlink()
    stored, again = evocore.load("f"), evocore.sweep(config="f/experiment.toml")
    assert again.experiment == stored.experiment and again.runs.equals(stored.runs)
    assert cli("effects f --no-plot").status == 0
    cell = evocore.run(config="f/experiment.toml", alignment_column="B+C", beta=5, out="cell")
    assert list(cell.runs["fitness"]) == list(stored.runs["fitness"][-3:])
    assert list(evocore.load("cell").pool["name"]) == list(TABLE["item"][2:])


def test_a_table_that_was_read_keeps_its_columns():
    table = evocore.read_beliefs(TABLE, value_column="human", alignment_column=["A", "A+B"])
    setting = SMALL | {"beliefs_file": table, "value_zero": 3, "alignment_zero": 3}
    assert evocore.sweep(**setting).runs.equals(
        evocore.sweep(**SETTING, alignment_column="A,A+B").runs
    )
    assert evocore.run(**setting, alignment_column="B").runs.equals(
        evocore.run(**SETTING, alignment_column="B").runs
    )
