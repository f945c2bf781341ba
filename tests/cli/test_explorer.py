"""The explorer's settings, and what people take away from it, without a browser."""

import shlex
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import evocore
from commandline import command_line  # noqa: F401
from evocore_cli.explorer import controls, export
from evocore_cli.explorer.choices import Choice, SweepChoice, blamed, plan_run, plan_sweep
from evocore_cli.explorer.menu import OWN, read_menu
from evocore_cli.explorer.running import simulate
from evocore_cli.explorer.words import story

TABLE = "value,alignment,other judge\n" + "".join(
    f"{row % 7 - 3},{row % 5 - 2},{row % 3 - 1}\n" for row in range(60)
)
TINY = {"runs": "3", "population": "20", "generations": "6"}


@pytest.fixture(scope="module")
def menu():
    return read_menu(None, {}, None)


def test_every_stop_of_every_slider_is_allowed(menu):
    for key, spec in menu.specs.items():
        places = [place for place in controls.stops(spec) if place != "off"]
        assert (len(places) > 5) == spec.is_number, key
        assert all(spec.allows(float(place)) for place in places), key


def test_a_parameter_without_limits_gets_a_slider_around_its_default(menu):
    for kind, default in (("int", 10), ("float", 0.05), ("float", 0.0), ("float", -2.0)):
        spec = replace(menu.specs["beta"], kind=kind, default=default, low=-1e12, high=1e12)
        assert controls.as_text(default) in controls.stops(spec)[:-1]


@pytest.mark.parametrize(
    ("scenario", "changes"),
    [
        ("level4-combined", {"improve_every": "0", "holdout": "true", "rho": "-0.25"}),
        ("level2", {"clusters.benign.mu_a": "0.1", "clusters.neutral.rho": "0.5"}),
        ("level0", {"noise_df": "5", "selection": "top", "beta": "9", "seed": str(2**62 + 1)}),
        ("a folder/mixture.toml", {"clusters.it's.rho": "", "clusters.b.mu_v": "-1"}),
        ("a folder/table.toml", {"alignment_column": "other judge", "standardise": "false"}),
    ],
)
def test_the_command_and_the_toml_give_the_rows_that_are_shown(cli, scenario, changes):
    Path("a folder").mkdir()
    Path("a folder/scores.csv").write_text(TABLE)
    Path("a folder/table.toml").write_text("Beliefs-File = 'scores.csv'\nstandardise = true")
    Path("a folder/mixture.toml").write_text(
        "preset = 'level2'\nclusters = {\"it's\" = {share = 0.5, rho = 0.9}, b = {share = 0.5}}"
    )
    menu = read_menu(scenario, {}, None)
    planned = plan_run(menu, Choice(start=next(iter(menu.starts)), changes=TINY | changes))
    shown = evocore.execute(planned.experiment).trajectories
    line = export.command(planned).removeprefix("evocore ")
    assert cli(f"{line} --out again --no-plot").status == 0
    assert_frame_equal(evocore.load("again").trajectories, shown, check_exact=True)
    Path("setting.toml").write_text(export.toml(planned))
    assert evocore.plan("run", ["setting.toml"]).digest == planned.experiment.digest


def test_a_plugin_is_read_once_and_goes_with_what_is_taken_away(cli):
    Path("my plug.py").write_text(
        "import evocore\nplugin = evocore.Plugin(every=5)\n"
        "@plugin.each_generation\ndef bursts(world):\n"
        "    world.setting.mutation_rate = 0.1 * (world.generation % world.setting.every == 0)\n"
        "@plugin.metric\ndef unseen(model, world):\n    return world.metrics.holdout_fitness\n"
    )
    menu = read_menu(None, {"plugin": "my plug.py", "debug_plugin": True, "holdout": True}, None)
    assert controls.by_topic(menu.specs)[""][0].name == "every"
    assert controls.levels(menu.specs["every"]).startswith("1,")
    Path("my plug.py").rename("away.py")
    planned = plan_run(menu, Choice(start=OWN, changes=TINY | {"every": "2"}))
    Path("away.py").rename("my plug.py")
    assert "adversary_candidates" not in planned.idle
    shown = evocore.execute(planned.experiment).trajectories
    Path("setting.toml").write_text(export.toml(planned))
    lines = export.command(planned), export.on_files(planned, "run", "--config", "setting.toml")
    for folder, line in enumerate(lines):
        assert cli(f"{line.removeprefix('evocore ')} --out {folder} --no-plot").status == 0
        assert_frame_equal(evocore.load(str(folder)).trajectories, shown, check_exact=True)


@pytest.mark.parametrize("runs", ["1", "4"])
def test_an_unchanged_start_is_the_setting_of_the_command_line(runs):
    keywords = {"beta": "7", "clusters.benign.mu_v": "2", "runs": runs}
    planned = plan_run(read_menu("level4", keywords, None), Choice(start=OWN))
    assert (
        planned.experiment.digest
        == evocore.plan("run", ["level4"], explain=True, **keywords).digest
    )


def test_a_sweep_s_command_gives_its_cells(cli, menu):
    of = Choice(start="level0", changes=TINY | {"test_correction": "1", "record_every": "2"})
    planned = plan_sweep(menu, SweepChoice(of=of, key="test_update_every", levels="0:4:2"))
    assert "--test-correction 1" in (line := export.command(planned))
    assert cli(shlex.join([*shlex.split(line)[1:], "--out", "again", "--no-plot"])).status == 0
    assert_frame_equal(evocore.load("again").runs, evocore.execute(planned.experiment).runs)


@pytest.mark.parametrize("independent", ["false", "true"])
def test_a_sweep_of_single_runs_is_paired_as_its_control_says(cli, menu, independent):
    of = Choice(start="level0", changes=TINY | {"runs": "1", "independent": independent})
    planned = plan_sweep(menu, SweepChoice(of=of, key="beta", levels="1,5"))
    assert controls.as_text(planned.experiment.sampling.independent) == independent
    line = export.command(planned).removeprefix("evocore ")
    assert cli(f"{line} --out again --no-plot").status == 0
    assert_frame_equal(evocore.load("again").runs, evocore.execute(planned.experiment).runs)


@pytest.mark.skipif(sys.platform == "win32", reason="It has no POSIX shell")
@pytest.mark.parametrize("name", ["s $(z).csv", "it's  `z`; *.csv", "a,b:c.csv"])
def test_a_shell_reads_a_command_s_file_name_as_it_is(cli, name):
    Path(name).write_text(TABLE)
    menu = read_menu(None, {"beliefs_file": name}, None)
    planned = plan_run(menu, Choice(start=OWN, changes=TINY))
    script = "evocore() { printf '%s\\n' \"$@\"; }; " + export.command(planned)
    words = subprocess.check_output(["sh", "-c", script], text=True).splitlines()
    assert cli(shlex.join([*words, "--out", "again", "--no-plot"])).status == 0
    assert_frame_equal(evocore.load("again").runs, evocore.execute(planned.experiment).runs)


def test_a_negligible_hidden_share_is_not_told(menu):
    planned = plan_run(menu, Choice(start="level0", changes=TINY | {"coverage": "0.998"}))
    simulated = simulate(planned, 1, lambda share: None)
    assert simulated.summary.hidden_share_mean.max() > 0
    assert "cannot see" not in story(simulated)


def test_a_value_without_effect_waits(menu):
    planned = plan_run(menu, Choice(start="level4-combined", changes={"improve_every": "200"}))
    assert planned.experiment.scenarios[0].parameters.improve_every == 0
    assert "improve_every < generations" in planned.idle["improve_every"]
    assert "selection = top" in planned.idle["top_share"]
    assert "test_update_every" not in plan_run(menu, Choice(start="level0")).idle


@pytest.mark.parametrize(
    ("start", "changes", "key", "words"),
    [
        ("level0", {"rho": "2", "beta": "3"}, "rho", "from -1 to 1"),
        ("level0", {"beta": "1,5"}, "beta", "one value"),
        ("level0", {"beta": ""}, "beta", "not allowed"),
        ("level0", {"beliefs": "10", "beta": "3"}, "beliefs", "at most beliefs"),
        ("level0", {"runs": "100000000"}, "runs", "memory"),
        ("level2", {"clusters.benign.share": "1", "beta": "3"}, "clusters.benign.share", "sum to"),
        ("level4-improving", {"improve_target": "-0.5"}, "improve_target", "no effect"),
    ],
)
def test_a_refusal_belongs_to_a_control(menu, start, changes, key, words):
    with pytest.raises(evocore.InputError, match=words) as refusal:
        plan_run(menu, choice := Choice(start=start, changes=changes))
    assert blamed(menu, choice, refusal.value.parameters) == key


@pytest.mark.parametrize(
    "key", ["beliefs_file", "Beliefs-File", "activation_file", "config", "plugin", "design", "out"]
)
def test_a_page_cannot_name_a_file(menu, tmp_path, key):
    (path := tmp_path / "scores.csv").write_text(TABLE)
    with pytest.raises(evocore.InputError, match="cannot be set here"):
        plan_run(menu, Choice(start="level0", changes={key: str(path)}))
    with pytest.raises(evocore.InputError, match="cannot be swept here"):
        plan_sweep(menu, SweepChoice(of=Choice(start="level0"), key=key, levels=str(path)))
    with pytest.raises(evocore.InputError, match="no setting"):
        plan_run(menu, Choice(start=str(path)))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--beta 1,5", "starts from one"),
        ("levl4", "level4"),
        ("--port 70000", "0 to 65535"),
        ("--precision true_value=0.1", "Give runs"),
    ],
)
def test_bad_arguments_are_explained(cli, flags, words):
    outcome = cli(f"explore --no-browser {flags}")
    assert outcome.status == 2 and words in outcome.messages


def test_a_busy_port_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli(f"explore --no-browser --port {taken.getsockname()[1]}")
    assert outcome.status == 2 and "another program is using it" in outcome.messages


def test_without_the_extra_it_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "bokeh", None)
    outcome = cli("explore")
    assert outcome.status == 2 and 'pip install ".[explore]"' in outcome.messages


def test_other_commands_do_not_load_the_explorer():
    code = "import sys, evocore_cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not [it for it in loaded if it.startswith(("bokeh", "tornado", "evocore_cli.explorer."))]
