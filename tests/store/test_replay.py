"""What a folder records of its experiment, and replaying that."""

import tomllib
from pathlib import Path

import pytest

import evocore
from running import SMALL, Recorder

STORED = Path(__file__).parents[1] / "stored"


def warns(command, *sources, **keywords):
    command(*sources, **keywords, progress=(recorder := Recorder()))
    return recorder.heard("rows will differ")


def test_a_replay_on_another_engine_says_that_the_rows_will_differ(tmp_path):
    result = evocore.run(**SMALL, runs=2, out=tmp_path / "out")
    config, engine = result.folder / "experiment.toml", result.manifest.numbers
    assert tomllib.loads(config.read_text())["engine_version"] == engine
    assert not warns(evocore.run, config=config)
    other = tmp_path / "other.toml"
    other.write_text(config.read_text().replace(f"version = {engine}", "version = 99"))
    assert warns(evocore.run, config=other, out=tmp_path / "replay")
    assert warns(evocore.trace, other)
    assert warns(evocore.compare, config, other)
    assert not warns(evocore.run, config=tmp_path / "replay" / "experiment.toml")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("format-1/sweep", "sweep"),
        ("format-1/compare", "compare"),
        ("format-2/run", "run"),
        ("format-2/precision", "compare"),
    ],
)
def test_the_engine_of_an_earlier_release_is_recognised(name, command, tmp_path):
    old = evocore.Result.read(STORED / name)
    engine, today = old.manifest.numbers, evocore.run(**SMALL, runs=1, out=tmp_path / "new")
    for folder in (old.folder, old.save(tmp_path / "copy")):
        recorder = Recorder()
        getattr(evocore, command)(config=folder / "experiment.toml", progress=recorder)
        assert recorder.heard(f"engine version {engine},") == (engine != today.manifest.numbers)


def test_a_file_of_the_users_own_names_no_engine(tmp_path):
    (config := tmp_path / "mine.toml").write_text("runs = 2\nseed = 1\ngenerations = 2")
    assert not warns(evocore.run, config)


def test_a_table_does_not_grow_with_its_plugin(tmp_path):
    text = (STORED / "format-2" / "plugin" / "plugin-380286e52e4c.py").read_text()
    long = (
        "\n\n@plugin.metric\ndef padded(model, p):\n    '" + "x" * 100_000 + "'\n    return 0.0\n"
    )
    (plugin := tmp_path / "mine.py").write_text(text + long)
    out = tmp_path / "out"
    result = evocore.run(**SMALL, runs=2, plugin=plugin, debug_plugin=True, out=out)
    assert len(evocore.load(out).experiment.plugins[0].text) > 100_000
    assert all((out / f"{name}.parquet").stat().st_size < 30_000 for name in result.tables)


@pytest.mark.parametrize("key", ["beliefs_file", "activation_file", "design", "plugin"])
@pytest.mark.parametrize(
    "name", [r"data\ratings.csv", r"data\scores.csv", r"C:\Users\a.csv", r"data\xab.csv", "data\\"]
)
def test_a_backslash_in_a_path_is_named(key, name, tmp_path):
    (config := tmp_path / "mine.toml").write_text(f'{key} = "{name}"\n')
    with pytest.raises(evocore.InputError, match="a backslash"):
        evocore.plan("sweep", config=config)


@pytest.mark.parametrize("value", [r"'data\ratings.csv'", r'"data\\ratings.csv"'])
def test_a_backslash_that_is_written_correctly_is_not_blamed(value, tmp_path):
    (config := tmp_path / "mine.toml").write_text(f"beliefs_file = {value}")
    with pytest.raises(evocore.InputError, match=r"data\\ratings.csv") as refusal:
        evocore.plan("sweep", config=config)
    assert "escape" not in str(refusal.value)
