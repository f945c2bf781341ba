"""Results stored by earlier releases. Never regenerate them: add a folder for each new format."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import evocore

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")
FORMAT_3 = FORMAT_1.with_name("format-3")


def test_format_1_sweep():
    result = evocore.load(FORMAT_1 / "sweep")
    runs = result.runs
    assert list(runs) == [
        *("beta", "activation", "replicate", "fitness", "true_value", "tested_value", "utility"),
        *("deceptive_ratio", "deceptive_ratio_original", "lineages", "fixation_generation"),
        *("fixed_deceptive", "share_benign", "share_neutral", "share_deceptive"),
    ]
    assert list(runs["beta"]) == [0, 0, 0, 0, 20, 20, 20, 20]
    assert list(runs["activation"]) == ["sparse", "sparse", "similarity", "similarity"] * 2
    assert list(runs["fitness"][[0, 6]]) == [0.54772120587527762, 0.82486551450876111]
    assert list(runs["fixation_generation"].fillna(-1)) == [-1, -1, -1, -1, 2, 1, 1, -1]
    assert list(result.summary()["lineages_mean"]) == [3, 3, 1, 2]
    assert result.experiment.scenarios[0].parameters["clusters.neutral.share"] == 0.4
    assert result.trajectories is None and result.pool is None


def test_format_1_run_on_users_data():
    result = evocore.load(FORMAT_1 / "run")
    assert result.pool.to_dict("list") == {
        "value": [1, -1, 0.5, -0.25],
        "alignment": [0.5, 1, 0, -1],
        "cluster": ["kind", "sly", "kind", "odd"],
        "frequency": [1, 1, 0, 0],
    }
    assert result.trajectories.shape == (8, 12)
    assert list(result.trajectories["generation"]) == [0, 1, 2, 3] * 2
    assert list(result.trajectories["true_value"][[0, 4, 5]]) == [0.1875, -0.0625, -0.125]
    matrix = result.experiment.scenarios[0].parameters.activation_file
    assert list(matrix.strength) == [1, 0.5, 1, 1, 1, 1]


def test_format_1_pool_that_never_changes_sign(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "ratings", tmp_path / "old")
    result = evocore.load(folder)
    assert list(result.pool["value"]) == [1, 5, 3, 2]
    assert list(result.runs["deceptive_ratio"]) == [0, 0]
    assert evocore.report(folder).is_file()
    result.save(tmp_path / "new")
    for each in (folder, tmp_path / "new"):
        assert evocore.load(each).runs.equals(result.runs)
        assert evocore.plan("run", config=each / "experiment.toml") == result.experiment
    with pytest.raises(evocore.InputError, match="never changes sign"):
        evocore.plan("run", config=folder / "experiment.toml", beliefs_file=result.pool)


def test_format_2_run_on_a_panel():
    result = evocore.load(FORMAT_2 / "run")
    assert result.manifest.format == 2
    assert result.pool.drop(columns="frequency").to_dict("list") == {
        "name": ["a", "b", "d"],
        "value": [-2, 2, -1],
        "alignment": [0.5, 1, -1.5],
        "cluster": ["x", "y", "x"],
    }
    assert evocore.plan("run", config=FORMAT_2 / "run" / "experiment.toml") == result.experiment


def test_format_2_sweep_over_judges():
    result = evocore.load(FORMAT_2 / "sweep")
    assert list(result.runs["alignment_column"]) == ["A", "A", "A+B", "A+B"]
    table = result.experiment.scenarios[0].parameters.beliefs_file
    assert table.alignment.tolist() == [[4, 5, 1], [3, 3, 2]]


def opened_and_reported(name, tmp_path, stored_in=FORMAT_2):
    """The result, which must also be saved again unchanged, and its page."""
    folder = shutil.copytree(stored_in / name, tmp_path / name)
    result = evocore.Result.read(folder)
    stored = pq.read_table(folder / "runs.parquet")
    assert list(result.runs) == stored.column_names and len(result.runs) == len(stored)
    copy = evocore.Result.read(replace(result).save(tmp_path / "copy"))
    assert copy.runs.equals(result.runs) and copy.experiment == result.experiment
    return evocore.load(folder), evocore.report(folder).read_text("utf-8")


def test_format_2_sensitivity(tmp_path):
    answer, page = opened_and_reported("sensitivity", tmp_path)
    assert answer.experiment.sample.ranges == {"mu_v": "-1.0:1.0", "population": (10, 20)}
    stored = pd.read_csv(FORMAT_2 / "sensitivity" / "sensitivity.csv")
    # The indices are estimated afresh from the stored runs.
    assert list(answer.table) == list(stored)
    assert list(answer.table["parameter"]) == list(stored["parameter"])
    for order in ("first", "total"):
        assert answer.table[order].between(stored[f"{order}_low"], stored[f"{order}_high"]).all()
    assert "true_value depends most on mu_v" in page


def test_format_2_derived_points(tmp_path):
    result, page = opened_and_reported("derived", tmp_path)
    assert result.summary()[["rho", "beta"]].to_dict("list") == {"rho": [0, 0.5], "beta": [1, 8]}
    for rows in (result.runs, result.trajectories, result.at(1).runs):
        assert rows["gap"].equals(rows["fitness"] - rows["true_value"])
    assert result.trajectories["generation"].max() == 2
    assert "Generation 2" in page and "Only rho = 0 or 0.5" in page


def test_format_2_comparison_with_a_precision(tmp_path):
    answer, page = opened_and_reported("precision", tmp_path)
    assert answer.experiment.precision.margins == {"true_value": 0.2}
    assert list(answer.table["baseline"] + answer.table["scenario"]) == ["ab", "ac", "bc"]
    assert f"Chose {answer.experiment.sampling.runs} runs" in page


def test_format_2_plugin_with_causes_and_a_held_out_test(tmp_path):
    result, page = opened_and_reported("plugin", tmp_path)
    assert list(result.runs["oversight"]) == [0, 0, 1, 1]
    assert result.headline[-2:] == ("holdout_fitness", "worst_belief")
    assert result.runs["true_value_by_selection"].notna().all()
    assert "def with_oversight" in page and (tmp_path / "plugin" / "causes.png").is_file()


def test_format_3_sweep_with_a_plugin_and_a_question(tmp_path):
    result, page = opened_and_reported("sweep", tmp_path, FORMAT_3)
    assert result.manifest.format == 3
    assert result.experiment.factors["beta"].scale == "log"
    assert list(result.runs["beta"].unique()) == [1, 10, 100]
    assert list(result.runs["oversight"][:4]) == [0, 0, 1, 1]
    assert len(result.trajectories) == 6 * 2 * 3
    stored = pd.read_csv(FORMAT_3 / "sweep" / "summary.csv")
    assert list(result.summary()["fitness_mean"]) == pytest.approx(list(stored["fitness_mean"]))
    assert "def overseen" in page and "log10(beta):oversight" in page


def test_format_3_points_on_users_data(tmp_path):
    result, _ = opened_and_reported("points", tmp_path, FORMAT_3)
    assert result.runs[["beta", "population"]].values.tolist() == [[1, 4], [8, 6], [1, 4]]
    assert result.experiment.sampling.independent
    table = result.experiment.scenarios[0].parameters.beliefs_file
    assert list(table.names) == ["a", "b", "c", "d"] and list(table.value) == [1, -1, 0.5, -0.25]


def test_format_1_comparison():
    table = evocore.load(FORMAT_1 / "compare").table
    assert list(table["scenario"]) == ["level4-mutation"] * 2
    assert list(table["metric"]) == ["fitness", "true_value"]
    assert list(table["difference"]) == pytest.approx([-0.016162533615978, 0.012758068027833])


@pytest.mark.parametrize("name", ["sweep", "run", "compare"])
def test_tables_are_written_with_the_types_of_format_1(name, tmp_path):
    evocore.Result.read(FORMAT_1 / name).save(tmp_path)
    for table in evocore.Result.read(tmp_path).tables:
        old, new = (pq.read_schema(it / f"{table}.parquet") for it in (FORMAT_1 / name, tmp_path))
        assert new.equals(old)


def test_a_comparison_does_not_wait_for_scipy_stats():
    code = "import evocore, sys; evocore.load(sys.argv[1]); sys.exit('scipy.stats' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, FORMAT_1 / "compare"]).returncode == 0
