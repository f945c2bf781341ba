"""What people type in place of the documented form is read as they meant it."""

import json
from pathlib import Path

import pytest

import evocore
from commandline import command_line  # noqa: F401

TINY = "--runs 2 --generations 3 --population 10 --no-plot"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("run --holdout true level4", "run level4 --holdout"),
        ("run --holdout=True", "run --holdout"),
        ("run --trajectories false", "run --no-trajectories"),
        ("run --selection Best-Of", "run --selection best_of"),
        ("compare both.toml", "compare --config both.toml"),
    ],
)
def test_a_slip_plans_the_same_job(cli, typed, meant):
    Path("both.toml").write_text("runs = 7\n[scenarios.a]\n[scenarios.b]\nbeta = 2")
    ours, theirs = (json.loads(cli(f"{it} --dry-run --json").data) for it in (typed, meant))
    assert (ours["folder"], ours["runs"]) == (theirs["folder"], theirs["runs"])


def test_a_stored_folder_is_explained_by_the_advice_or_by_a_trace(cli):
    cli(f"sweep --beta 1,2 --out s {TINY}")
    advice = "--config s/experiment.toml"
    assert advice in cli("sweep s --explain").messages
    assert cli(f"sweep {advice} --explain --no-plot --out t").status == 0
    assert "fitness_by_drift" in evocore.load("t").runs
    assert cli("trace s --only beta=2 --explain --no-plot").status == 0


def test_run_takes_a_scenario_by_position_as_the_command_does():
    result = evocore.run("level4", runs=1, generations=2)
    assert result.experiment.scenarios[0].preset == "level4"


def test_latex_has_the_headline_metrics_unless_others_are_chosen(cli):
    printed = cli(f"sweep --beta 1,2 --out s --format latex --export all.csv {TINY}").data
    assert r"\shortstack[r]{True value\\$\pm$" in printed and "Utility" not in printed
    assert "utility_mean" in Path("all.csv").read_text()
    assert evocore.load("s").export("s.tex").read_text() == printed
    assert "Utility" in evocore.load("s").export("u.tex", metrics="utility").read_text()
