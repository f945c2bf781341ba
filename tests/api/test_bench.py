"""`evocore bench` reports what it measured. No test here depends on how fast that was."""

import json

import pandas as pd
import pytest

import evocore
from evocore.studies.bench import Benchmark
from evocore_cli.app import invoke


def test_the_command_leaves_a_table_and_a_plot(tmp_path, capsys):
    arguments = ["bench", "--population", "100,1000", "--mutation-rate", "0.01", "--threads", "1"]
    assert invoke([*arguments, "--json", "--out", str(tmp_path)]) == 0
    table = pd.read_csv(tmp_path / "bench.csv")
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(capsys.readouterr().out)["rows"]), table)
    assert table["population"].tolist() == [100, 1000]
    work = table["runs"] * table["population"] * 20
    assert (work / table["seconds"]).tolist() == pytest.approx(
        table["model_generations_per_second"].tolist()
    )
    assert (tmp_path / "scaling.png").read_bytes().startswith(b"\x89PNG")


def test_the_plot_spans_whole_decades():
    table = pd.DataFrame(
        {
            "population": [100, 1000],
            "mutation_rate": 0,
            "threads": 1,
            "runs_per_second": [2e4, 3e3],
            "model_generations_per_second": [4e7, 6e7],
            "peak_memory_bytes": [191e6, 192e6],
        }
    )
    speed, memory, _ = Benchmark(table).plot().axes
    assert (speed.get_ylim(), memory.get_ylim()) == ((1e7, 1e8), (100, 1000))


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "bench.csv").write_text("mine")
    with pytest.raises(ValueError, match="new or empty folder"):
        evocore.bench(out=tmp_path)
    assert (tmp_path / "bench.csv").read_text() == "mine"


def test_populations_that_cannot_fit_are_refused(monkeypatch):
    monkeypatch.setattr("evocore.execution.resources.available_memory", lambda: 10**8)
    with pytest.raises(ValueError, match="does not fit"):
        evocore.bench(population=1e7, progress=False)
