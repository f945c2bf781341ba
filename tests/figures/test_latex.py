"""What the commands export compiles with pdflatex, and needs no package."""

import shutil
import subprocess
from math import inf, nan
from pathlib import Path

import pytest

import evocore
from commandline import command_line  # noqa: F401
from evocore.export import export, render

SMALL = "--population 10 --generations 3 --runs 3"
needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")


def assert_compiles(table):
    document = rf"\documentclass{{article}}\begin{{document}}\input{{{table.stem}}}\end{{document}}"
    table.with_name("paper.tex").write_text(document)
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    done = subprocess.run(command, cwd=table.parent, capture_output=True, timeout=120)
    log = table.with_name("paper.log").read_text(errors="replace")
    assert done.returncode == 0 and "Missing character" not in log, log[-1500:]


@needs_pdflatex
@pytest.mark.parametrize(
    "line",
    [
        f"sweep --beta 1:50 --rho 0:1 --noise-df 3,inf {SMALL}",
        f"run --preset level4-combined --diagnostics {SMALL}",
        f"compare level4 größe_π≥.toml {SMALL}",
        f"threshold --rho 0:1 --where deceptive_ratio=0.1 {SMALL}",
        "effects grid",
        "reproduce --runs 2",
    ],
    ids=lambda line: line.split()[0],
)
def test_each_command_exports_latex_that_compiles(cli, line):
    Path("größe_π≥.toml").write_text("beta = 2")
    cli(f"sweep --beta 1,2,3 --rho 0,1 {SMALL} --no-plot --out grid")
    assert cli(f"{line} --no-plot --export table.tex").status == 0
    assert_compiles(Path("table.tex"))


@needs_pdflatex
def test_any_latin_or_greek_name_compiles(tmp_path):
    signs = [*map(chr, [*range(0x400), *range(0x1E00, 0x2000)]), *"–—‘’“”…−≈≠≤≥∞"]
    assert_compiles(export({"name": [sign * 2 for sign in signs]}, tmp_path / "table.tex"))


@needs_pdflatex
def test_every_kind_of_estimate_compiles(tmp_path):
    table = {
        "t_mean": [99.8, 1e-9, 0.5, nan, inf],
        "t_ci_low": [99.5, 0, -inf, nan, nan],
        "t_ci_high": [100.1, 4e-9, 1, nan, nan],
        "t_reached": [0.015, 1, 1, nan, 1],
        "population": [1, 10, 10**4, 10**7, 10**16],
        "p": [1e-9, 0.5, 0.0499, nan, 1],
    }
    assert_compiles(export(table, tmp_path / "table.tex"))


def test_signs_keep_their_meaning():
    assert r"$\pi$ $\approx$ 3 $\geq$ é-{}- 中" in render({"name": ["π ≈ 3 ≥ é-- 中"]}, "latex")


def test_a_summary_has_the_headline_metrics_unless_others_are_chosen(cli):
    printed = cli(
        f"sweep --beta 1,2 --out s --format latex --export all.csv {SMALL} --no-plot"
    ).data
    assert "True value" in printed and "Utility" not in printed
    assert "utility_mean" in Path("all.csv").read_text()
    assert evocore.load("s").export("s.tex").read_text() == printed
    assert "Utility" in evocore.load("s").export("u.tex", metrics="utility").read_text()
