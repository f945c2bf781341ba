"""A mistyped command is refused, and never runs something else."""

import json
from pathlib import Path

import pytest

import evocore
from commandline import command_line  # noqa: F401

TINY = "--runs 2 --generations 3 --population 10 --no-plot"


@pytest.mark.parametrize(
    ("typed", "stray"),
    [
        ("sweep --rho 0 0.5 1", "0.5"),
        ("sweep --rho 0 1", "1"),
        ("run --rho 0 0.5", "0.5"),
        ("compare level3 level4 --rho 0 0.5", "0.5"),
        ("run --holdout true", "true"),
        ("sweep --beta 1,2 --holdout false", "false"),
        ("run --holdout=false", "--holdout"),
    ],
)
def test_a_stray_word_is_refused_by_name(cli, typed, stray):
    status, data, messages = cli(f"{typed} {TINY}")
    assert (status, data) == (2, "") and stray in messages
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("run --selection Best-Of", "run --selection best_of"),
        ("compare both.toml", "compare --config both.toml"),
    ],
)
def test_another_spelling_plans_the_same_job(cli, typed, meant):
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
    assert cli("trace s --only beta=2 --no-explain --no-plot").status == 2


def test_run_takes_a_scenario_by_position_as_the_command_does():
    result = evocore.run("level4", runs=1, generations=2)
    assert result.experiment.scenarios[0].preset == "level4"


def test_a_folder_may_have_a_presets_name(cli):
    cli(f"sweep --rho 0,1 --out level1 {TINY}")
    assert json.loads(cli("effects level1 --no-plot --json").data)["folder"] == "level1"
    assert cli(f"effects level1 --beta 1,2 --out other {TINY}").status == 0
    assert evocore.load("other").experiment.scenarios[0].preset == "level1"


@pytest.mark.parametrize(
    "typed",
    [
        "sweep --rho 0,1 --export f/summary.csv",
        "effects --rho 0,1 --export f/effects.csv",
        "effects --set design=points.csv",
    ],
)
def test_what_cannot_be_finished_is_refused_before_any_work(cli, typed):
    Path("points.csv").write_text("beta,rho\n1,0\n2,1\n")
    assert cli(f"{typed} --out f {TINY}").status == 2
    assert not Path("f").exists()


@pytest.mark.parametrize("keyword", [{"plot": True}, {"only": {"rho": 0}}])
def test_an_option_without_effect_is_refused(keyword):
    with pytest.raises(evocore.NoEffectError) as refusal:
        evocore.sweep(rho=[0, 1], **keyword)
    assert refusal.value.parameter in keyword
