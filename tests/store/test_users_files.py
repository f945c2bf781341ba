"""evocore touches only its own, unchanged files, and leaves none that contradicts the tables."""

import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import evocore
import evocore.files
from commandline import command_line  # noqa: F401
from running import contents

STORED = Path(__file__).parents[1] / "stored"
SMALL = "--population 20 --generations 4"
SWEEP = f"sweep --rho 0:1:0.25 {SMALL} --out f"
POOL = "value,alignment\n1,1\n-1,1\n0,-2\n"
ON_POOL = f"--beliefs-per-model 2 --runs 2 {SMALL} --no-plot"
posix = pytest.mark.skipif(sys.platform == "win32", reason="It needs modes and symbolic links.")


def edit_manifest(folder, change):
    path = Path(folder, "manifest.json")
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def as_released(manifest):
    return {key: value for key, value in manifest.items() if key not in ("files", "questions")}


def kept(name):
    """The one file of this name that was moved aside."""
    (path,) = Path("f/outdated").rglob(name)
    return path


def names(folder):
    return {path.name for path in Path(folder).iterdir() if path.is_file()} - {".lock"}


@posix
@pytest.mark.parametrize(
    "flags",
    [
        "--beliefs-file pool.csv --export pool.csv",
        "--beliefs-file link.csv --export pool.csv",
        "--config mine.md --export link.csv",
        "--config mine.md --export mine.md",
        "mine.md --export mine.md",
        "--out new.csv --export new.csv",
        "--export f/summary.csv",
        "--export f/SUMMARY.csv",
        "--export summary-link.csv",
        "--export pool.csv/below.csv",
    ],
)
def test_an_export_replaces_neither_an_input_nor_a_result(cli, flags, tmp_path):
    cli(f"{SWEEP} --runs 2 --no-plot")
    Path("pool.csv").write_text(POOL)
    Path("mine.md").write_text('beliefs_file = "pool.csv"')
    Path("link.csv").symlink_to("pool.csv")
    Path("summary-link.csv").symlink_to("f/summary.csv")
    before = contents(tmp_path)
    status, _, messages = cli(f"run {flags} {ON_POOL}")
    assert status == 2 and "Cannot export to" in messages
    assert contents(tmp_path) == before


@pytest.mark.parametrize("stored", ["format-1/run", "format-2/run", "format-2/plugin"])
def test_no_file_of_an_old_result_can_be_exported_over(stored, tmp_path):
    folder = shutil.copytree(STORED / stored, tmp_path / "old")
    for path in folder.iterdir():
        with pytest.raises(evocore.InputError, match="belongs to the result"):
            evocore.export.export(pd.DataFrame({"a": [1]}), path, "csv")


def test_the_input_of_a_stored_result_is_safe_too(cli):
    Path("pool.csv").write_text(POOL)
    cli(f"sweep --beta 1,2 --beliefs-file pool.csv {ON_POOL} --out f")
    Path("pool.csv").write_text(POOL + "3,3\n")
    evocore.files.INPUTS.clear()  # As in a later process.
    assert cli("effects f --no-plot --export pool.csv").status == 2
    with pytest.raises(evocore.InputError, match="an input"):
        evocore.effects("f").export("pool.csv")
    with pytest.raises(evocore.InputError, match="an input"):
        evocore.load("f").export("pool.csv")
    assert evocore.load("f").export("t.csv").read_bytes() == Path("f/summary.csv").read_bytes()
    with pytest.raises(evocore.InputError, match="belongs to the result"):
        evocore.effects("f").export("f/manifest.json", "csv")
    assert Path("pool.csv").read_text() == POOL + "3,3\n"


@posix
def test_replacing_another_file_is_announced_and_keeps_its_mode_and_link(cli, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("home").resolve()))
    line = f"{SWEEP} --runs 2 --no-plot --quiet --export"
    assert cli(f"{line} ~/paper/table.csv").messages == "" and not Path("~").exists()
    (table := Path("home/paper/table.csv")).write_text("old")
    table.chmod(0o600)
    Path("link.csv").symlink_to(table)
    assert cli(f"{line} link.csv").messages == "Replaced link.csv.\n"
    assert Path("link.csv").is_symlink() and table.stat().st_mode & 0o777 == 0o600
    assert table.read_bytes() == Path("f/summary.csv").read_bytes()


@pytest.mark.parametrize("line", [SWEEP, "reproduce --level 1 --out f"])
def test_more_runs_leave_the_users_files_where_they_are(cli, line):
    cli(f"{line} --runs 2")
    own = ["effects.R", "summary.docx", "my-paper.pdf", "notes.md", "pool.parquet", ".a.partial"]
    for name in (*own, "report.html"):
        Path("f", name).write_text("mine")
    status, _, messages = cli(f"{line} --runs 4 --no-plot")
    assert status == 0 and "report.html is out of date" in messages
    assert all(Path("f", name).read_text() == "mine" for name in own)
    assert not list(Path("f").glob("*.png")) and kept("report.html").read_text() == "mine"


@pytest.mark.parametrize("threads", [1, 2])
def test_an_edited_file_is_kept_each_time_that_its_name_is_needed(cli, threads):
    line = f"{SWEEP} --threads {threads} --pdf"
    cli(f"{line} --runs 2")
    edited = {"summary.csv", "curves.png", "curves.pdf", "report.html", "experiment.toml"}
    for runs in (3, 4):
        for name in edited:
            Path("f", name).write_text(f"before {runs}")
        messages = cli(f"{line} --runs {runs}").messages
        assert all(name in messages and Path("f", name).stat().st_size > 9 for name in edited)
    for name in edited:
        texts = sorted(path.read_text() for path in Path("f/outdated").rglob(name))
        assert texts == ["before 3", "before 4"]
    assert evocore.plan("sweep", config="f/experiment.toml") == evocore.load("f").experiment


def test_an_edited_copy_of_the_data_is_kept(cli):
    Path("pool.csv").write_text(POOL)
    cli(line := f"run --beliefs-file pool.csv {ON_POOL} --out f")
    (copy,) = Path("f").glob("beliefs-*")
    copy.write_text("mine")
    assert cli(line).status == 0 and len(evocore.load("f").pool) == 3
    assert kept(copy.name).read_text() == "mine"


@pytest.mark.parametrize("manifest", [dict, as_released])
def test_a_second_answer_leaves_nothing_of_the_first(cli, manifest):
    cli(f"{SWEEP} --runs 3 --no-plot")
    cli("threshold f --where deceptive_ratio=0.1 --pdf")
    edit_manifest("f", manifest)
    drawn = names("f")
    cli("threshold f --where deceptive_ratio=0.1 --no-plot")
    assert names("f") == drawn
    cli("threshold f --where deceptive_ratio=0.15 --no-plot")
    assert drawn - names("f") == {"report.html", "threshold.png", "threshold.pdf"}
    # Without checksums, they might have been edited.
    assert Path("f/outdated").exists() == (manifest is as_released)
    cli("report f")
    assert names("f") == drawn and "0.15" in Path("f/report.html").read_text("utf-8")


def test_a_report_and_its_table_give_the_same_answer(cli):
    shutil.copytree(STORED / "format-1" / "compare", "f")
    pd.read_csv("f/comparison.csv").assign(difference=9).to_csv("f/comparison.csv", index=False)
    assert cli("report f").status == 0
    assert Path("f/comparison.csv").read_text() == evocore.load("f").to_text("csv")
    assert set(pd.read_csv(kept("comparison.csv")).difference) == {9}


def test_other_claims_remove_the_report_of_the_earlier_ones(cli):
    cli("reproduce --level 1 --runs 2 --out f")
    cli("reproduce --level 3 --runs 2 --out f --no-plot")
    assert not Path("f/report.html").exists()


@pytest.mark.parametrize("line", [f"sweep --rho 0:1 {SMALL}", "reproduce --level 1"])
def test_a_command_runs_again_after_the_numbers_change(cli, line, monkeypatch):
    line += " --runs 2 --no-plot --json"
    with monkeypatch.context() as patch:
        patch.setattr("evocore.studies.options.ENGINE_VERSION", 0)
        old = Path(json.loads(cli(line).data)["folder"])
    for path in old.rglob("manifest.json"):
        edit_manifest(path.parent, lambda manifest: as_released(manifest) | {"numbers": 0})
    before = contents(old)
    assert Path(json.loads(cli(line).data)["folder"]) != old
    status, _, messages = cli(f"{line} --out {old.as_posix()}")
    assert status == 2 and "numbers differ" in messages and "another folder" in messages
    assert contents(old) == before
    assert cli(f"report {old.as_posix()}").status == 0
    if line.startswith("sweep"):
        assert cli(f"effects {old.as_posix()} --no-plot").status == 0
    assert json.loads((old / "manifest.json").read_text())["numbers"] == 0


@pytest.mark.parametrize("manifest", [dict, as_released])
@pytest.mark.parametrize("text", [b"my,notes\n1,2", b"metric,term\nheight,age", b"\xff\0", b""])
def test_a_users_table_under_the_name_of_an_answer_is_no_question(cli, manifest, text):
    cli(f"{SWEEP} --runs 2 --no-plot")
    edit_manifest("f", manifest)
    mine = [Path("f", f"{name}.csv") for name in ("comparison", "effects", "threshold")]
    for path in mine:
        path.write_bytes(text)
    assert cli("report f").status == 0
    assert all(path.read_bytes() == text for path in mine)
    assert ">Effects<" not in Path("f/report.html").read_text("utf-8")


@pytest.mark.parametrize("manifest", [dict, as_released])
def test_a_folder_keeps_its_questions_as_data(cli, manifest):
    cli(f"{SWEEP} --runs 3 --no-plot")
    cli("effects f --metrics true_value,fitness --no-plot")
    cli("threshold f --where deceptive_ratio=0.15 --no-plot")
    edit_manifest("f", manifest)
    assert cli("report f").status == 0
    assert json.loads(Path("f/manifest.json").read_text())["questions"] == {
        "effects": {"metrics": ["true_value", "fitness"]},
        "threshold": {"where": "deceptive_ratio=0.15", "along": "rho"},
    }
    before = contents(Path("f"))
    Path("f/effects.csv").unlink()
    Path("f/threshold.csv").unlink()
    assert cli("report f").status == 0 and contents(Path("f")) == before


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"questions": {"effects": {"pairs": "all"}}}, "Cannot answer the effects"),
        ({"files": {"../thesis.tex": ""}}, "manifest.json is damaged"),
    ],
)
def test_a_manifest_that_makes_no_sense_is_explained(cli, changes, words):
    cli(f"{SWEEP} --runs 2 --no-plot")
    edit_manifest("f", lambda manifest: manifest | changes)
    status, _, messages = cli("report f")
    assert status == 2 and words in messages


def test_the_papers_names_are_the_users_in_a_sweep(cli):
    cli(f"{SWEEP} --runs 2 --no-plot")
    edit_manifest("f", as_released)
    Path("f/fig1.pdf").write_text("mine")
    assert cli(f"{SWEEP} --runs 3 --no-plot --export f/claims.csv").status == 0
    assert Path("f/fig1.pdf").read_text() == "mine" and Path("f/claims.csv").exists()


def test_an_old_answer_to_a_question_that_is_now_refused_is_set_aside(cli):
    cli(f"sweep --test-update-every 0,2 {SMALL} --runs 2 --out f --no-plot")
    old = "parameter,metric,level,estimate,ci_low\ntest_update_every,deceptive_ratio,0.2,1,0\n"
    Path("f/threshold.csv").write_text(old)
    edit_manifest("f", as_released)
    status, _, messages = cli("report f")
    assert status == 0 and "threshold.csv" in messages and "0 means off" in messages
    assert kept("threshold.csv").read_text() == old
    assert "threshold.csv" not in names("f") and cli("report f").messages == ""


def test_an_edited_command_is_noticed(cli):
    cli(f"{SWEEP} --runs 2 --no-plot")
    edit_manifest("f", lambda manifest: manifest | {"command": "run"})
    status, _, messages = cli("effects f --no-plot")
    assert status == 2 and "changed after it was stored" in messages
