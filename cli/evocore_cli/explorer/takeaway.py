"""A setting as a command, a TOML file and tables, to carry on with elsewhere."""

import shlex
from collections.abc import Iterable
from typing import Any

import tomli_w

import evocore
from evocore.parameters import PARAMETERS, SAMPLING
from evocore_cli.explorer.choices import Planned
from evocore_cli.explorer.controls import as_text
from evocore_cli.flags import flag

_FLAGS = {*PARAMETERS, *SAMPLING, "preset", "debug_plugin"}


def command(planned: Planned) -> str:
    return _line([planned.experiment.command], planned.keywords)


def on_files(planned: Planned, *words: str) -> str:
    """A command that reads the TOML. That only names a plug-in, so the command has to give it."""
    flags = {key: it for key, it in planned.keywords.items() if key in ("plugin", "debug_plugin")}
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
    values = ((key, it) for key, it in planned.keywords.items() if key != "debug_plugin")
    return tomli_w.dumps({key: "off" if value is None else value for key, value in values})


def csv(result: evocore.Result, name: str) -> Iterable[str]:
    """The parts of one of a result's tables, or of its summary by generation."""
    table: Any = result.summary(trajectories=True) if name == "summary" else result.table(name)
    return evocore.export.stream(table, "csv")
