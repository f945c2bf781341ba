"""A plug-in's place in an experiment and its folder, which never makes it run."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import evocore
from evocore.plugins.compiling import compile_hooks
from evocore_cli.app import invoke
from running import SMALL, assert_same

TEXT = """
import evocore
import numpy as np
from math import tanh as squash
from neighbour import doubled

open(__file__ + ".ran", "w").close()
LIMITS = np.array([-np.inf, 0.5])
plugin = evocore.Plugin(bonus=0.0)

@plugin.fitness
def rewarded(model: "Model", world):
    return model.fitness + world.setting.bonus * doubled(model.true_value)

@plugin.metric
def capped(model, world):
    '''<b>Capped</b> value.'''
    return min(squash(model.true_value), LIMITS[1])
"""
SETTING = SMALL | {"runs": 3, "debug_plugin": True}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "neighbour.py").write_text("FACTOR = 2\ndef doubled(x):\n    return FACTOR * x\n")
    (path := tmp_path / "bonus.py").write_text(TEXT)
    return path


def test_a_folder_is_read_without_running_anything_and_replays_only_when_asked(path, capsys):
    first = evocore.sweep(plugin=path, bonus="0:2:1", out="r", **SETTING)
    (copy,) = path.parent.glob("r/plugin-*.py")
    text = copy.read_text()
    copy.write_text(f"{text}\nopen('copy.ran', 'w').close()")
    for command in ("report r", "effects r --no-plot"):
        assert invoke(command.split()) == 0
    assert invoke(["sweep", "--config", "r/experiment.toml"]) == 2
    assert f"--plugin r/{copy.name}" in capsys.readouterr().err
    with pytest.raises(evocore.InputError, match="runs no code"):
        evocore.execute(evocore.load("r").experiment)
    assert not (path.parent / "copy.ran").exists()

    path.unlink()
    again = evocore.sweep(config="r/experiment.toml", plugin=copy, debug_plugin=True)
    assert_same(again, first)
    assert again.experiment.digest == first.experiment.digest
    copy.unlink()
    assert evocore.load("r").runs.equals(first.runs)
    assert evocore.load("r").experiment.plugins[0].text == text


@pytest.mark.parametrize("toml", ['plugin = "bonus.py"', '[scenarios.a]\nPlugin = "bonus.py"'])
def test_a_toml_file_only_names_a_plugin(path, toml):
    (path.parent / "a.toml").write_text(toml)
    for keywords in ({"config": "a.toml"}, {"scenarios": ["a.toml"]}):
        with pytest.raises(evocore.InputError, match=r"--plugin bonus\.py|several scenarios"):
            evocore.sweep(**keywords)
    assert not list(path.parent.glob("*.ran"))


@pytest.mark.parametrize(
    ("file", "old", "new"), [("neighbour.py", "= 2", "= 30"), ("bonus.py", "0.5", "0.25")]
)
def test_a_changed_helper_or_constant_is_another_experiment(path, file, old, new):
    evocore.run(plugin=path, out="r", **SETTING)
    changed = path.with_name(file)
    changed.write_text(changed.read_text().replace(old, new))
    with pytest.raises(evocore.InputError, match="different experiment: plugin"):
        evocore.run(plugin=path, out="r", **SETTING)
    with pytest.raises(evocore.InputError, match="not the plug-in that the experiment had"):
        evocore.run(config="r/experiment.toml", plugin=path)


def test_scenarios_with_and_without_it_are_compared_and_replayed(path):
    scenarios = {"plain": {}, "rewarded": {"plugin": path, "bonus": 5}}
    comparison = evocore.compare(scenarios=scenarios, out="c", **SETTING | {"runs": 20})
    table = comparison.table.set_index("metric")
    assert table.loc["true_value", "difference"] > 0
    replay = evocore.compare(config="c/experiment.toml", plugin=path, debug_plugin=True)
    assert replay.table.equals(comparison.table)


def test_its_parameters_can_be_points_and_be_sampled(path):
    grid = evocore.sweep(plugin=path, bonus=[0, 2], **SETTING)
    assert_same(evocore.sweep(plugin=path, design={"bonus": [0, 2]}, **SETTING), grid)
    assert grid.only(bonus=2).runs.fitness.tolist() == grid.runs.fitness.tolist()[3:]
    found = evocore.sensitivity(plugin=path, bonus="0:2", rho="0:1", samples=16, **SETTING)
    assert {"bonus", "rho"} <= set(found.table.parameter)


def test_a_cluster_gives_the_same_rows(path):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with distributed.Client(**options) as client:
        found = evocore.sweep(plugin=path, bonus=[0, 2], client=client, **SETTING)
    assert_same(found, evocore.sweep(plugin=path, bonus=[0, 2], **SETTING))


def test_a_second_process_compiles_nothing(path):
    expected = evocore.run(plugin=path, bonus=1, **SMALL).runs.capped.sum()
    script = (
        "import evocore, evocore.plugins.compiling as hooks\n"
        f"result = evocore.run(plugin='bonus.py', bonus=1, **{SMALL})\n"
        "compiled = hooks.compile_hooks(result.experiment.plugins[0])\n"
        "print(result.tables['runs']['capped'].sum(), [each.cache_hits for each in compiled])"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output == f"{expected} [1, 1]\n"


@pytest.mark.parametrize(("pattern", "kept"), [("*.nbc", 100), ("*.nbi", 30), ("*.nb?", 0)])
def test_a_damaged_cache_is_compiled_again(tmp_path, monkeypatch, pattern, kept):
    plugin = evocore.Plugin()

    @plugin.metric
    def seven(model, world):
        return 7

    monkeypatch.setattr("evocore.kernels.cache.for_plugins", lambda: tmp_path)
    compile_hooks.cache_clear()
    evocore.run(plugin=plugin, runs=1, **SMALL)
    files = list(tmp_path.rglob(pattern))
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[:kept])
    compile_hooks.cache_clear()
    assert evocore.run(plugin=plugin, runs=1, **SMALL).runs.seven.tolist() == [7]
    assert all(file.stat().st_size > kept for file in files)


def test_the_suggested_flag_survives_a_shell(path):
    evocore.run(plugin=path, out="s $(z)", **SETTING)
    (copy,) = Path("s $(z)").glob("plugin-*.py")
    with pytest.raises(evocore.InputError) as caught:
        evocore.run(config="s $(z)/experiment.toml")
    assert shlex.join(["--plugin", str(copy)]) in str(caught.value)


def test_a_plugin_stored_by_an_earlier_release_replays():
    folder = Path(__file__).parents[1] / "stored/format-2/plugin"
    (copy,) = folder.glob("plugin-*.py")
    replay = evocore.sweep(config=folder / "experiment.toml", plugin=copy, debug_plugin=True)
    assert replay.experiment.plugins == evocore.load(folder).experiment.plugins
    assert replay.runs.worst_belief.notna().all()


def test_a_comparison_says_why_a_plugins_metric_is_missing(path):
    partly = evocore.compare(scenarios={"plain": {}, "own": {"plugin": path}}, **SETTING)
    assert "Only scenarios with the plug-in measure capped" in partly.method
    assert "plug-in" not in evocore.compare({}, {"bonus": 1}, plugin=path, **SETTING).method
