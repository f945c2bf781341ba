"""Exports a page's setting as a command or a TOML file, and its results as CSV."""

import shlex
from collections.abc import Iterable
from typing import Any

import tomli_w

import evocore
from evocore.parameters import PARAMETERS, SAMPLING, flag
from evocore_cli.explorer.choices import Planned
from evocore_cli.explorer.controls import as_text

_FLAGS = {*PARAMETERS, *SAMPLING, "preset", "debug_plugin"}


def command(planned: Planned) -> str:
    """Write the command that gives the same runs."""
    return _line([planned.experiment.command], planned.keywords)


def on_files(planned: Planned, *words: str) -> str:
    """Write a command that reads the TOML file, with the flag that a plug-in needs to run."""
    flags = {
        key: value for key, value in planned.keywords.items() if key in ("plugin", "debug_plugin")
    }
    return _line(words, flags)


def _line(start: Iterable[str], keywords: dict[str, Any]) -> str:
    words = ["evocore", *start]
    for key, value in keywords.items():
        if key not in _FLAGS:
            words += ["--set", f"{key}={as_text(value)}"]
        elif isinstance(value, bool):
            words.append(flag(key if value else f"no_{key}"))
        else:
            words += [flag(key), as_text(value)]
    return shlex.join(words)


def toml(planned: Planned) -> str:
    """Write the setting as a file for `--config`."""
    values = {key: "off" if value is None else value for key, value in planned.keywords.items()}
    values.pop("debug_plugin", None)
    return tomli_w.dumps(values)


def csv(result: evocore.Result, name: str) -> Iterable[str]:
    """Stream one of a result's tables, or its summary by generation."""
    table: Any = result.summary(trajectories=True) if name == "summary" else result.table(name)
    return evocore.export.stream(table, "csv")
