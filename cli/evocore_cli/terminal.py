"""Prints data on stdout and messages on stderr. No user's text is ever read as markup."""

import codecs
import io
import json
import os
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import isfinite, isnan
from typing import Any

import typer
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

import evocore

_SIGNS = {"β": "beta", "ρ": "rho", "γ": "gamma", "τ": "tau", "λ": "lambda", "±": "+/-", "×": "x"}
_SIGNS |= {"–": "-", "−": "-", "≥": ">=", "≤": "<=", "…": "..."}
_CONTROLS = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], " ")
"""Control characters, which are printed as spaces so that no name can steer the terminal."""
_WRAPS_AT = 24
"""Cells that are longer than this can take several lines."""


def spell_out_signs() -> None:
    """Where the terminal's encoding lacks a sign, write it in ASCII and do not fail."""

    def spell(error: Any) -> tuple[str, int]:
        signs = error.object[error.start : error.end]
        return "".join(_SIGNS.get(sign, ascii(sign)[1:-1]) for sign in signs), error.end

    codecs.register_error("spelt", spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spelt")


def say(message: str) -> None:
    """Print a message on stderr, wrapped if that is a terminal."""
    lines = message.translate(_CONTROLS).split("\n")
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        whole: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        lines = [textwrap.fill(line, width, **whole) for line in lines]
    with suppress(BrokenPipeError):
        print(*lines, sep="\n", file=sys.stderr, flush=True)


def show(text: str, style: str = "", wrap: bool = True) -> None:
    """Print a paragraph on stdout."""
    _console().print(text.translate(_CONTROLS), style=style, soft_wrap=not wrap)


def show_file(text: str) -> None:
    """Print a file's contents on stdout. If that is redirected, they are always UTF-8."""
    typer.echo(text if sys.stdout.isatty() else text.encode(), nl=False)


def show_json(document: Mapping[str, Any]) -> None:
    """Print strict JSON, in which a missing number is null and an infinite one is "inf"."""
    typer.echo(_json(document))


def show_json_rows(facts: Mapping[str, Any], table: Any) -> None:
    """Print JSON with a table as `rows`, a few rows at a time to save memory."""
    typer.echo(_json({**facts, "rows": []}).removesuffix("]}"), nl=False)
    for number, part in enumerate(evocore.export.parts(table, rows=200)):
        rows = _json(part.to_dict("records"))[1:-1]
        typer.echo(f", {rows}" if number else rows, nl=False)
    typer.echo("]}")


def show_table(columns: Mapping[str, Sequence[str]], keys: int = 1) -> None:
    """Print a table, in parts if it is too wide. Each part repeats the first `keys` columns."""
    console = _console()
    widths = {name: max(map(cell_len, [name, *cells])) for name, cells in columns.items()}
    names = list(columns)
    parts = [names[: keys + 1]]
    for name in names[keys + 1 :]:
        if (
            sum(min(widths[column], _WRAPS_AT) + 2 for column in [*parts[-1], name])
            > console.width + 2
        ):
            parts.append(names[:keys])
        parts[-1].append(name)
    for number, part in enumerate(parts):
        table = Table(box=box.SIMPLE_HEAD if console.is_terminal else None, show_edge=False)
        table.padding, table.pad_edge = (0, 1 if console.is_terminal else 2, 0, 0), False
        for name in part:
            numeric = all(cell.lstrip("-–≥< ")[:1] in "0123456789i" for cell in columns[name])
            justify: Any = "right" if numeric else "left"
            table.add_column(name.translate(_CONTROLS), justify=justify, overflow="fold")
        for row in zip(*(columns[name] for name in part), strict=True):
            table.add_row(*(cell.translate(_CONTROLS) for cell in row))
        if number:
            console.print()
        console.print(table)


def _console() -> Console:
    # A pipe has no width, and its reader wants each row on one line.
    width, height = shutil.get_terminal_size() if sys.stdout.isatty() else (10_000, 1)
    styles: Any = None if os.environ.get("NO_COLOR") else "auto"
    return Console(
        width=width, height=height, color_system=styles, markup=False, emoji=False, highlight=False
    )


def _json(value: Any) -> str:
    return json.dumps(_strict(value), allow_nan=False, default=str)


def _strict(value: Any) -> Any:
    """Replace the numbers that JSON cannot hold, at any depth."""
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not isfinite(value):
        return None if isnan(value) else str(value)
    return value
