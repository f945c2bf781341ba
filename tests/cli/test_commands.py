"""What each command prints and leaves behind."""

import io
import json
import os
import sys
import tomllib
import tracemalloc
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401
from evocore.parameters import PARAMETERS, SAMPLING
from evocore_cli.app import invoke

SMALL = "--population 30 --generations 8 --runs 6"
small = {"population": 30, "generations": 8, "runs": 6}


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_sweep_stores_draws_and_gives_the_rows_of_python(cli):
    status, data, messages = cli(f"sweep --beta 1:50 --rho -1:1 {SMALL} --pdf")
    (folder,) = Path("results").iterdir()
    assert status == 0 and str(folder) in messages
    assert "50 beta × 11 rho" in data and len(data.splitlines()) < 25
    files = {"runs.parquet", "summary.csv", "curves.png", "curves.pdf", "report.html"}
    assert files <= {path.name for path in folder.iterdir()}
    expected = evocore.sweep(beta="1:50", rho="-1:1", **small).runs
    pd.testing.assert_frame_equal(evocore.load(folder).runs, expected)

    again = strict(cli(f"sweep --config {folder.as_posix()}/experiment.toml --json --no-plot").data)
    assert (again["folder"], again["computed"], len(again["rows"])) == (str(folder), 0, 550)


def test_run_reports_its_speed_and_memory(cli):
    data = cli(f"run --preset level4-combined {SMALL} --out r").data
    assert "runs/s" in data and "Peak memory" in data and "share_deceptive" in data
    figures = {path.stem for path in Path("r").glob("*.png")}
    assert figures == {"trajectories", "pool", "lineages", "clusters"}
    assert "runs/s" not in cli(f"run --preset level4-combined {SMALL} --out r --no-plot").data
    facts = strict(cli(f"run {SMALL} --json --no-plot").data)
    assert facts["model_generations_per_second"] == pytest.approx(6 * 30 * 8 / facts["seconds"])


def test_quiet_and_no_plot(cli):
    status, data, messages = cli(f"sweep --beta 1,2 {SMALL} --quiet --no-plot --out s")
    assert (status, messages) == (0, "") and "true_value" in data
    assert not [*Path("s").glob("*.png"), *Path("s").glob("*.html")]


def test_dry_run_writes_nothing(cli, tmp_path):
    assert "Runs: 27,500" in cli("sweep --beta 1:50 --rho 0:1 --dry-run").data
    facts = strict(cli("run --population 1e9 --runs 1 --beliefs 1e9 --dry-run --json").data)
    assert (facts["cells"], facts["runs"]) == (1, 1) and facts["memory_bytes"] > 1e10
    assert not any(tmp_path.iterdir())


def test_set_sweeps_a_nested_field(cli):
    line = f"sweep --preset level4 --set clusters.deceptive.mu_a=0.5,1 --noise-df 3,inf {SMALL}"
    rows = strict(cli(f"{line} --json --no-plot --metrics fitness").data)["rows"]
    cells = [(row["clusters.deceptive.mu_a"], row["noise_df"]) for row in rows]
    assert cells == [(0.5, 3), (0.5, "inf"), (1, 3), (1, "inf")]
    assert "true_value_mean" not in rows[0]


def test_tables_for_other_programs(cli):
    line = f"compare level4 level4-mutation {SMALL} --no-plot --metrics fitness,true_value"
    expected = evocore.compare("level4", "level4-mutation", metrics="fitness,true_value", **small)
    printed = pd.read_csv(io.StringIO(cli(f"{line} --format csv --export new/t.tex").data))
    pd.testing.assert_frame_equal(printed, expected.table, check_dtype=False)
    assert Path("new/t.tex").read_text() == expected.to_text("latex")
    assert cli(f"{line} --format markdown").data == expected.to_text("markdown")
    assert "sign-flip" in cli(line).data


def test_statistics_on_a_finished_sweep_join_its_report(cli):
    cli(f"sweep --beta 1,5 --rho 0:1 {SMALL} --no-plot --out f")
    assert "beta:rho" in cli("effects f --no-plot").data
    answer = strict(cli("threshold f --where deceptive_ratio=0.1 --json --no-plot").data)
    assert [row["beta"] for row in answer["rows"]] == [1, 5]
    assert cli("report f").data.strip() == str(Path("f", "report.html"))
    drawn = {path.stem for path in Path("f").glob("*.png")}
    assert drawn == {"curves", "effects", "threshold"}


def test_threshold_says_if_it_never_crosses(cli):
    status, data, _ = cli(f"threshold --rho 0:1 --where deceptive_ratio=0.9 {SMALL} --no-plot")
    assert status == 0 and "never crosses 0.9" in data


@pytest.mark.parametrize("flags", ["--json", "--format markdown", "--export all.tex"])
def test_a_large_table_is_printed_within_the_estimate(cli, flags):
    line = "sweep --beta 1:100:1 --rho 0:0.99:0.01 --runs 2 --population 4 --generations 2"
    line += " --no-plot --threads 1"
    estimate = strict(cli(f"{line} --dry-run --json").data)["memory_bytes"]
    cli(line)
    with Path("printed").open("w") as file, redirect_stdout(file):
        tracemalloc.start()
        status = invoke(f"{line} {flags}".split())
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert status == 0 and peak < estimate
    if flags == "--json":
        assert len(strict(Path("printed").read_text())["rows"]) == 10_000


def test_wildcards_are_expanded_on_windows(cli, monkeypatch, capsys):
    for beta in (1, 2, 3):
        Path(f"{beta}.toml").write_text(f"beta = {beta}")
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["evocore", "compare", "*.toml", "--dry-run"])
    assert invoke() == 0 and "Cells: 3" in capsys.readouterr().out


def test_presets(cli):
    assert all(name in cli("presets").data for name in evocore.presets())
    assert tomllib.loads(cli("presets level4-combined").data)["improve_every"] == 18
    assert strict(cli("presets --json").data) == evocore.presets()


def test_help_lists_every_parameter_under_its_topic(cli):
    sections = {part.partition(":")[0]: part for part in cli("sweep --help").data.split("\n\n")}
    for spec in (PARAMETERS | SAMPLING).values():
        assert spec.kind == "table" or f"--{spec.name.replace('_', '-')} " in sections[spec.topic]


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (evocore.JobError("The disk is full."), 1, "Error: The disk is full."),
        (MemoryError(), 1, "Out of memory"),
        (KeyboardInterrupt(), 130, "same command"),
    ],
)
def test_ways_to_stop(cli, monkeypatch, error, status, words):
    def execute(*_, **__):
        raise error

    monkeypatch.setattr("evocore.studies.study.execute", execute)
    outcome = cli("sweep --beta 1,2")
    assert outcome[:2] == (status, "") and words in outcome.messages


def test_a_figure_that_cannot_be_written_is_explained(cli):
    cli(f"sweep --beta 1,2 {SMALL} --no-plot --out s")
    # The user's file cannot be moved aside, since the name of that folder is taken too.
    for name in ("curves.png", "outdated"):
        Path("s", name).write_text("mine")
    status, _, messages = cli(f"sweep --beta 1,2 {SMALL} --out s")
    assert status == 1 and "curves.png" in messages
    assert Path("s", "curves.png").read_text() == "mine"


def test_reproduce_and_its_report(cli):
    assert "Runs:" in cli("reproduce --dry-run").data
    status, data, _ = cli("reproduce --level 1 --runs 4 --no-plot --json --out p")
    assert status == 0 and {"claim", "verdict"} <= strict(data)["rows"][0].keys()
    assert Path("p", "claims.csv").is_file() and not list(Path("p").glob("*.png"))
    assert cli("report p").status == 0
    assert Path("p", "figS7.png").is_file() and Path("p", "report.html").is_file()


def test_reproduce_names_the_claim_that_it_does_not_reproduce(cli):
    printed = cli("reproduce --level 2 --no-plot --out paper").data
    claims = pd.read_csv("paper/claims.csv").set_index("verdict")
    assert f"Not reproduced: {claims.claim['not reproduced']}." in printed
