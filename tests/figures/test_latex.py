"""What the commands export compiles with pdflatex, and needs no package."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from commandline import command_line  # noqa: F401
from evocore.export import export
from evocore.figures.latex import escape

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
        f"compare level4 größe_π≥中.toml {SMALL}",
        f"threshold --rho 0:1 --where deceptive_ratio=0.1 {SMALL}",
        "effects grid",
        "reproduce --runs 2",
    ],
    ids=lambda line: line.split()[0],
)
def test_each_command_exports_latex_that_compiles(cli, line):
    Path("größe_π≥中.toml").write_text("beta = 2")
    cli(f"sweep --beta 1,2,3 --rho 0,1 {SMALL} --no-plot --out grid")
    assert cli(f"{line} --no-plot --export table.tex").status == 0
    assert_compiles(Path("table.tex"))


@needs_pdflatex
def test_any_name_compiles(tmp_path):
    signs = map(chr, [*range(0x500), *range(0x2000, 0x2300), 0x4E2D, 0x1F600])
    assert_compiles(export({"name": [sign * 2 for sign in signs]}, tmp_path / "table.tex"))


@needs_pdflatex
def test_a_table_that_exceeds_the_memory_of_tex_compiles(tmp_path):
    columns = dict(enumerate(np.random.default_rng(0).normal(size=(40, 4000))))
    assert_compiles(export(columns, tmp_path / "table.tex"))


def test_signs_keep_their_meaning():
    assert escape("π ≈ 3 ≥ é--") == r"$\pi$ $\approx$ 3 $\geq$ \'{e}-{}-"
    assert escape("中") == r"\ifdefined\Umathcode 中\else{[U+4E2D]}\fi{}"
