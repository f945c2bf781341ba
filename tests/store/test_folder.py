"""Result folders: what they hold, what they refuse, and changing their number of runs."""

import errno
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401
from evocore import InputError
from evocore.conditions import Condition
from evocore.figures.tables import render
from evocore.metrics import METRICS, Metric
from evocore.store.manifest import describe
from running import SMALL, SWEEP, Recorder, assert_same, contents, hurry, interrupt

FIXTURES = Path(__file__).parents[1] / "stored"
FLAGS = "--population 20 --generations 4"
CLUSTERS = {"=1+1": {"share": 0.5}, "<b>x/\n$a_{": {"share": 0.5, "mu_v": -1}}
CASES = {
    "sweep": ("sweep", SWEEP | {"activation": "sparse,similarity", "noise_df": [3, "inf"]}),
    "ragged": ("sweep", SWEEP | {"generations": [1, 5], "trajectories": True, "record_every": 3}),
    "gaps": ("sweep", SWEEP | {"questions": [1, 10], "diagnostics": True, "runs": 20}),
    "run": ("run", SMALL | {"runs": 3, "diagnostics": True}),
    "clusters": ("run", SMALL | {"runs": 1, "clusters": CLUSTERS}),
}


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def flip_a_bit(path, share=0.5):
    data = bytearray(path.read_bytes())
    data[int(len(data) * share)] ^= 1
    path.write_bytes(data)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize(("command", "keywords"), CASES.values(), ids=CASES)
def test_a_result_comes_back_whole(command, keywords, out, monkeypatch):
    monkeypatch.setattr("evocore.store.tables.ROWS_AT_ONCE", 50)
    monkeypatch.setattr("evocore.result.ROWS_AT_ONCE", 20)
    result = getattr(evocore, command)(**keywords)
    assert result.save(out) == out
    loaded = evocore.load(out)
    assert_same(loaded, result)
    assert loaded.experiment == result.experiment
    assert evocore.plan(command, config=out / "experiment.toml") == result.experiment
    for name in ("runs", "trajectories", "pool"):
        if (table := getattr(result, name)) is None:
            assert not (out / f"{name}.parquet").exists()
        else:
            pd.testing.assert_frame_equal(pd.read_parquet(out / f"{name}.parquet"), table)
    assert (out / "summary.csv").read_bytes() == render(result.summary()).encode()
    json.loads((out / "manifest.json").read_text(), parse_constant=pytest.fail)
    assert not (out / "shards").exists()


def test_a_result_keeps_the_users_data_and_can_move(out, tmp_path):
    rng = np.random.default_rng(0)
    beliefs = pd.DataFrame(rng.normal(size=(30, 2)), columns=["value", "alignment"])
    beliefs["cluster"] = rng.choice(["z", "a", "007"], 30)
    beliefs.to_csv(path := tmp_path / "mine.csv", index=False)
    data = {"beliefs_file": path, "activation_file": rng.random((30, 4)).round(1)}
    result = evocore.run(**data, beliefs_per_model=5, runs=2, out=out)
    path.unlink()
    moved = out.rename(tmp_path / "moved")
    assert evocore.load(moved).experiment == result.experiment
    assert_same(evocore.load(moved), result)
    assert evocore.run(config=moved / "experiment.toml", runs=3, out=moved).computed == 1
    beliefs.assign(value=0.0).to_parquet(next(moved.glob("beliefs-*")))
    with pytest.raises(InputError, match="has changed since"):
        evocore.load(moved)


def test_a_compare_folder_loads_as_a_comparison(out):
    comparison = evocore.compare("level4", "level4-mutation", **SMALL, runs=8, out=out)
    loaded = evocore.load(out)
    assert isinstance(loaded, evocore.Comparison)
    pd.testing.assert_frame_equal(loaded.table, comparison.table)


def test_the_default_folder_depends_on_everything_but_runs():
    def name(**changes):
        return evocore.default_folder(evocore.plan("sweep", **SWEEP | changes))

    assert name().match("results/sweep-????????")
    assert name() == name(runs=99) != name(seed=1)


def test_the_same_command_again_computes_and_changes_nothing(out):
    first = evocore.sweep(**SWEEP, out=out)
    before = contents(out)
    (out / "summary.csv").unlink()
    again = evocore.sweep(**SWEEP, out=out)
    assert (first.computed, again.computed, again.seconds) == (36, 0, None)
    assert_same(again, first)
    assert contents(out) == before


@pytest.mark.parametrize(("command", "keywords"), CASES.values(), ids=CASES)
def test_raising_runs_computes_only_the_new_ones(command, keywords, out):
    first = getattr(evocore, command)(**keywords, out=out)
    more = keywords | {"runs": keywords["runs"] + 2}
    raised = getattr(evocore, command)(**more, out=out)
    assert raised.computed == 2 * first.experiment.cell_count
    assert_same(evocore.load(out), getattr(evocore, command)(**more))
    assert (out / "summary.csv").read_bytes() == render(raised.summary()).encode()


def test_lowering_runs_returns_the_first_and_leaves_the_folder_alone(out):
    keywords = CASES["ragged"][1]
    evocore.sweep(**keywords, out=out)
    before = contents(out)
    fewer = evocore.sweep(**keywords | {"runs": 2}, out=out)
    assert (fewer.computed, fewer.folder) == (0, None)
    assert_same(fewer, evocore.sweep(**keywords | {"runs": 2}))
    assert fewer.save(out) is None and evocore.effects(fewer).save(out) is None
    assert fewer.folder is None and contents(out) == before
    assert_same(evocore.load(fewer.save(out.with_name("other"))), fewer)


@pytest.mark.parametrize(
    "line",
    [
        f"run {FLAGS}",
        f"compare level3 level4 {FLAGS}",
        f"threshold --rho 0:1:0.5 --where deceptive_ratio=0.1 {FLAGS}",
        f"sensitivity --rho 0:1 --beta 1:5 --samples 16 {FLAGS}",
        "reproduce --level 1",
    ],
)
def test_a_command_answers_for_fewer_runs_and_saves_nothing(cli, line):
    assert cli(f"{line} --runs 4 --out f --no-plot").status == 0
    before = contents(Path("f"))
    status, data, messages = cli(f"{line} --runs 2 --out f --format csv")
    assert status == 0 and "Saved in" not in messages
    assert data == cli(f"{line} --runs 2 --out g --no-plot --format csv").data
    other = line.replace("--level 1", "--level 3")
    assert json.loads(cli(f"{other} --runs 2 --out f --json").data)["folder"] is None
    assert contents(Path("f")) == before


def test_questions_are_answered_again_for_more_runs(cli):
    line = f"sweep --rho 0:1:0.5 {FLAGS} --out f"
    cli(f"{line} --runs 2 --no-plot")
    cli("effects f --metrics true_value --no-plot")
    cli(f"{line} --runs 3 --no-plot")
    assert not Path("f/effects.csv").exists()
    assert cli("report f").status == 0
    answer = evocore.effects("f", metrics="true_value")
    assert pd.read_csv("f/effects.csv").shape == answer.table.shape


def test_a_second_job_is_kept_out_during_a_pilot(out):
    job = SMALL | {"precision": "true_value=0.1", "out": out}

    def second_job():
        with pytest.raises(InputError, match=f"{out.name} is in use"):
            evocore.sweep(**job)
        with pytest.raises(InputError, match=f"{out.name} is in use"):
            evocore.sweep(**SMALL, runs=2, out=out)

    result = evocore.sweep(**job, progress=(recorder := Recorder(0, second_job)))
    assert recorder.share == 2
    assert_same(evocore.load(out), result)


def test_an_abandoned_pilot_does_not_block_another_experiment(out):
    job = SMALL | {"precision": "true_value=0.1", "out": out}
    interrupt(evocore.sweep, 0, **job)
    assert evocore.sweep(**job, beta=1).folder == out


def test_an_abandoned_raise_loses_neither_the_old_runs_nor_the_new(out, monkeypatch):
    hurry(monkeypatch, 2000)
    first = evocore.sweep(**SWEEP, out=out)
    interrupt(evocore.sweep, **SWEEP | {"runs": 40}, out=out)
    assert not (out / "runs.parquet").exists()
    for runs in (6, 7):
        back = evocore.sweep(**SWEEP | {"runs": runs}, out=out)
        assert back.computed == 0
        assert_same(evocore.load(out), evocore.sweep(**SWEEP | {"runs": runs}))
    finished = evocore.sweep(**SWEEP | {"runs": 40}, out=out)
    assert finished.computed <= first.experiment.cell_count * 20
    assert_same(finished, evocore.sweep(**SWEEP | {"runs": 40}))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"seed": 1}, "seed is 0 there, and 1 here"),
        ({"beta": [0, 2]}, r"beta is \(0.0, 2.0, 8.0\) there, and \(0.0, 2.0\) here"),
        ({"trajectories": True}, "trajectories is False there"),
    ],
)
def test_another_experiment_is_refused_with_the_difference(changes, words, out):
    evocore.sweep(**SWEEP, out=out)
    before = contents(out)
    with pytest.raises(InputError, match=words):
        evocore.sweep(**SWEEP | changes, out=out)
    with pytest.raises(InputError, match=words):
        evocore.sweep(**SWEEP | changes).save(out)
    assert contents(out) == before


@pytest.mark.parametrize("name", ["thesis.tex", "runs.parquet", "manifest.json", ".git"])
def test_a_folder_of_other_files_is_not_touched(name, tmp_path):
    (tmp_path / name).write_text('{"name": "mine"}')
    for target in (tmp_path, tmp_path / name, tmp_path / name / "below"):
        with pytest.raises(InputError, match=r"another folder|Cannot use"):
            evocore.sweep(**SWEEP, out=target)
    with pytest.raises(InputError):
        evocore.load(tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b'{"name": "mine"}'}


def test_another_programs_lock_file_is_not_touched(tmp_path):
    for name in (".lock", "notes"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        evocore.sweep(**SWEEP, out=tmp_path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine", "mine"]


def test_rows_of_an_engine_with_other_numbers_open_but_are_never_mixed(out, tmp_path):
    result = evocore.sweep(**SWEEP, out=out)
    edit_manifest(out, numbers=-1, versions={"evocore": "0.0.1"})
    assert_same(evocore.load(out), result)
    copy = evocore.load(out).save(tmp_path / "copy")
    for folder in (out, copy):
        with pytest.raises(InputError, match=r"evocore 0.0.1, whose numbers differ"):
            evocore.sweep(**SWEEP | {"runs": 9}, out=folder)


def test_every_installation_that_computed_rows_is_recorded(out):
    evocore.sweep(**SWEEP, out=out)
    edit_manifest(out, versions={"evocore": "0.0.1"})
    manifest = evocore.sweep(**SWEEP | {"runs": 7}, out=out).manifest
    assert manifest.earlier_versions == [{"evocore": "0.0.1"}]
    assert manifest.versions["evocore"] == evocore.__version__


def test_load_explains_what_it_cannot_open(out):
    with pytest.raises(InputError, match="no such folder"):
        evocore.load(out)
    evocore.sweep(**SWEEP, out=out)
    edit_manifest(out, runs=5)
    with pytest.raises(InputError, match="rows that the manifest describes"):
        evocore.load(out)
    edit_manifest(out, format=99)
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        evocore.load(out)


def test_editing_the_config_cannot_relabel_stored_rows(out):
    result = evocore.sweep(**SWEEP, out=out)
    (out / "experiment.toml").write_text("beta = [100, 200, 300]")
    pd.testing.assert_frame_equal(evocore.load(out).runs, result.runs)


@pytest.mark.parametrize("harm", [flip_a_bit, Path.unlink])
def test_a_damaged_table_is_refused_and_then_recomputed(harm, out):
    result = evocore.run(**SMALL, runs=3, out=out)
    harm(out / "trajectories.parquet")
    with pytest.raises(InputError, match=r"trajectories.parquet is (damaged|missing)"):
        evocore.load(out)
    assert evocore.run(**SMALL, runs=3, out=out).computed == 3
    assert_same(evocore.load(out), result)
    assert list(out.glob("outdated/**/runs.parquet"))


def test_storing_and_opening_load_no_more_than_they_need(out):
    code = f"""
import sys, evocore
evocore.load({str(FIXTURES / "format-1" / "sweep")!r}).save({str(out)!r})
assert not {{"numba", "matplotlib", "distributed"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_papers_folder_follows_the_rules_of_a_result(out):
    def reproduce(runs, **keywords):
        return evocore.reproduce(out, runs=runs, level=1, plot=False, **keywords)

    interrupt(reproduce, runs=2)
    with pytest.raises(InputError, match="incomplete"):
        evocore.load(out)
    assert reproduce(2).folder == reproduce(4).folder == out
    with pytest.raises(InputError, match="seed is 0 there, and 1 here"):
        reproduce(5, seed=1)
    with pytest.raises(InputError, match="made by reproduce, not run"):
        evocore.run(**SMALL, out=out)
    with pytest.raises(InputError, match=r"several results.*data"):
        evocore.load(out)


def test_an_old_result_opens_whatever_has_changed_since(out):
    """As if parameters, presets and bounds had come and gone."""
    shutil.copytree(FIXTURES / "format-1" / "sweep", out)
    experiment = json.loads((out / "manifest.json").read_text())["experiment"]
    scenario = experiment["scenarios"][0]
    scenario["preset"] = "retired"
    scenario["parameters"] |= {"retired": 1, "density": 7.0}
    del scenario["parameters"]["gain_rate"]
    edit_manifest(out, experiment=experiment, added_later=True)
    old = evocore.load(FIXTURES / "format-1" / "sweep")
    pd.testing.assert_frame_equal(evocore.load(out).summary(), old.summary())


def test_an_old_result_can_be_analysed_and_extended_after_parameters_are_added(out):
    def without_later_parameters(experiment, origin):
        manifest = describe(experiment, origin)
        for key in ("gain_rate", "activation_file"):
            del manifest.experiment["scenarios"][0]["parameters"][key]
        del manifest.experiment["sampling"]["diagnostics"]
        return manifest

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evocore.store.runs.describe", without_later_parameters)
        result = evocore.sweep(**SWEEP, out=out)
    assert evocore.load(out).experiment == result.experiment
    assert evocore.effects(out).save(out, plot=False) == out
    more = evocore.sweep(**SWEEP | {"runs": SWEEP["runs"] + 1}, out=out)
    assert more.computed == result.experiment.cell_count


def test_an_old_result_keeps_its_columns_after_a_metric_is_added(out, tmp_path, monkeypatch):
    result = evocore.sweep(**SWEEP, out=out)
    monkeypatch.setitem(METRICS, "novelty", Metric("novelty", "Novelty", "Added later."))
    old = evocore.load(out)
    assert_same(old, result)
    assert_same(evocore.load(old.save(tmp_path / "copy")), result)
    assert evocore.effects(out).save(out, plot=False) == out
    assert_same(evocore.sweep(**SWEEP, out=out), result)


@pytest.mark.parametrize("way", ["computed", "interrupted", "saved"])
def test_more_runs_keep_the_stored_columns_after_a_metric_is_added(way, out, monkeypatch):
    few, many = (SWEEP | {"runs": runs, "trajectories": True} for runs in (3, 9))
    with monkeypatch.context() as patch:
        # As an earlier release, which did not report this metric.
        never = Condition("a later release", lambda _: False)
        patch.setitem(METRICS, "utility", replace(METRICS["utility"], needs=never))
        expected = evocore.sweep(**many)
        if way == "interrupted":
            hurry(patch)
            interrupt(evocore.sweep, **few, out=out)
        else:
            evocore.sweep(**few, out=out)
    if way == "saved":
        evocore.sweep(**many).save(out)
    else:
        assert evocore.sweep(**many, out=out).computed < expected.experiment.run_count
    assert_same(evocore.load(out), expected)
    assert "utility" not in (out / "summary.csv").read_text()


def test_a_folder_with_a_metric_that_is_unknown_here_gets_no_more_runs(out):
    result = evocore.sweep(**SWEEP, out=out)
    edit_manifest(out, metrics=[*result.experiment.metrics, "novelty"])
    with pytest.raises(InputError, match="with the metric novelty"):
        evocore.sweep(**SWEEP | {"runs": 9}, out=out)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"beta": [0.0, 20.0]', '"beta": [0.0, 2.0]', "the values of beta differ"),
        ('["sparse", "similarity"]', '["similarity", "sparse"]', "values of activation differ"),
        ('"beta": [', '"sigma_a": [', "only one of them has beta"),
        ('"utility", ', "", "only one of them has utility"),
    ],
)
def test_editing_the_manifest_cannot_relabel_stored_rows(old, new, words, out):
    shutil.copytree(FIXTURES / "format-1" / "sweep", out)
    path = out / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text())).replace(old, new))
    with pytest.raises(InputError, match=words):
        evocore.load(out)


def test_a_setting_that_is_no_column_cannot_be_relabelled_either(out):
    evocore.sweep(**SWEEP, out=out)
    path = out / "manifest.json"
    path.write_text(path.read_text().replace('"population": 20', '"population": 21'))
    before = contents(out)
    with pytest.raises(InputError, match="changed after it was stored"):
        evocore.load(out)
    with pytest.raises(InputError, match="Undo the change"):
        evocore.sweep(**SWEEP | {"population": 21}, out=out)
    assert contents(out) == before


@pytest.mark.parametrize("number", [errno.ENOLCK, 524])
def test_a_file_system_without_locks_still_keeps_a_second_job_out(number, out, monkeypatch):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    def second_job():
        with pytest.raises(InputError, match=r"in use.*delete .*\.in-use"):
            evocore.sweep(**SWEEP, out=out)

    expected = evocore.sweep(**SWEEP)
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    evocore.sweep(**SWEEP, out=out, progress=(recorder := Recorder(0, second_job)))
    assert recorder.updates and not (out / ".in-use").exists()
    assert_same(evocore.load(out), expected)


def test_long_ranges_are_shown_where_they_part(tmp_path):
    evocore.sweep(beta="1:50", runs=1, generations=2, out=tmp_path)
    with pytest.raises(InputError, match=r"20.0, 21.0, .*… there, and ….*19.0, 20.0\) here"):
        evocore.sweep(beta="1:20:1", runs=1, generations=2, out=tmp_path)


def test_editing_a_table_changes_nothing_that_is_saved(tmp_path):
    result = evocore.run(runs=3, generations=4)
    untouched = evocore.run(runs=3, generations=4)
    result.runs.loc[0, "fitness"] = result.trajectories.loc[0, "fitness"] = 99
    result.pool.loc[0, "value"] = 99
    loaded = evocore.load(result.save(tmp_path / "out"))
    for table in ("runs", "trajectories", "pool"):
        assert getattr(loaded, table).equals(getattr(untouched, table))
    assert result.summary().equals(untouched.summary())


@pytest.mark.parametrize("resaved", ["", "scenario;metric\nlevel4;fitness\n"])
def test_a_comparison_opens_whatever_became_of_its_table(tmp_path, resaved):
    comparison = evocore.compare("level3", "level4", runs=3, out=tmp_path)
    (tmp_path / "comparison.csv").write_text(resaved)
    assert evocore.load(tmp_path).table.equals(comparison.table)
