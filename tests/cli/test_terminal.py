"""The real process, on pipes and terminals of several kinds."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

import evocore
from evocore_cli.terminal import say

COMMAND = [sys.executable, "-m", "evocore_cli"]
UNSET = ("FORCE_COLOR", "NO_COLOR", "COLUMNS", "TTY_COMPATIBLE")
ENVIRONMENT = {key: value for key, value in os.environ.items() if key not in UNSET}


def piped(*arguments, **variables):
    return subprocess.run([*COMMAND, *arguments], env=ENVIRONMENT | variables, capture_output=True)


def on_terminal(*arguments, **variables):
    reader, writer = pytest.importorskip("pty").openpty()
    variables = ENVIRONMENT | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"} | variables
    with subprocess.Popen([*COMMAND, *arguments], env=variables, stdout=writer) as process:
        os.close(writer)
        shown = b""
        with suppress(OSError):
            while more := os.read(reader, 4096):
                shown += more
    os.close(reader)
    assert process.returncode == 0
    return shown.decode()


@pytest.fixture(scope="module")
def effects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("terminal") / "sweep"
    evocore.sweep(beta="1,5", rho="0,1", population=20, generations=5, runs=4, out=folder)
    return "effects", str(folder), "--no-plot", "--quiet", "--metrics", "deceptive_ratio"


def test_version():
    assert piped("--version").stdout.split() == [b"evocore", evocore.__version__.encode()]


def test_help_loads_nothing_heavy_and_survives_ascii():
    done = piped("sweep", "--help", PYTHONPROFILEIMPORTTIME="1", PYTHONIOENCODING="ascii")
    loaded = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert "typer" in loaded and not loaded & {"numba", "pandas", "matplotlib", "numpy"}
    assert done.returncode == 0 and b"Selection pressure" in done.stdout


def test_a_sweep_needs_neither_pandas_nor_pyplot(tmp_path):
    sweep = "sweep", "--beta", "1,2", "--rho", "0,1", "--runs", "3", "--threads", "1"
    done = piped(
        *sweep, "--out", str(tmp_path / "s"), PYTHONPROFILEIMPORTTIME="1", PYTHONIOENCODING="ascii"
    )
    loaded = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert "matplotlib" in loaded and not loaded & {"matplotlib.pyplot", "scipy.stats"}
    assert b"2 beta x 2 rho" in done.stdout and b" +/- " in done.stdout
    assert b"\x1b" not in done.stdout + done.stderr


def test_redirected_files_are_utf8_on_any_terminal():
    printed = piped("presets", "level4", PYTHONIOENCODING="cp1252").stdout
    assert printed.decode() == evocore.presets("level4")


def test_a_narrow_terminal_gets_whole_numbers_in_parts(effects):
    wide = piped(*effects, COLUMNS="50").stdout.decode().splitlines()
    assert any({"metric", "term", "p_adjusted"} <= set(line.split()) for line in wide)
    narrow = on_terminal(*effects, COLUMNS="50", TERM="dumb")
    assert all(len(line) <= 50 or "--config" in line for line in narrow.splitlines())
    assert set(" ".join(wide).split()) <= set(narrow.split())
    assert re.search(r"\d ± \d", narrow)


def test_messages_wrap_between_words_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    say("Saved in results/compare-4a09cf8c; open report.html.")
    assert capsys.readouterr().err == "Saved in\nresults/compare-4a09cf8c;\nopen report.html.\n"


def test_no_color():
    assert "\x1b[" in on_terminal("presets")
    assert "\x1b" not in on_terminal("presets", NO_COLOR="1")


@pytest.mark.parametrize("arguments", [["presets"], ["presets", "level4"], ["sweep", "--help"]])
def test_a_closed_pipe_is_silent(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", ["reproduce", "report"]),
        ("sweep --mut", ["--mutation-rate"]),
        ("run --preset level4-com", ["level4-combined"]),
        ("sweep --activation sparse,si", ["sparse,similarity"]),
        ("compare level4 level4-d", ["level4-dynamic"]),
    ],
)
def test_completion(typed, offered):
    words = {"COMP_WORDS": f"evocore {typed}", "COMP_CWORD": str(len(typed.split()))}
    done = piped(_EVOCORE_COMPLETE="complete_bash", **words)
    assert done.stdout.decode().split() == offered
