"""Command lines as people type them: read as meant, or refused with the way to write them."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import evocore
from evocore.parameters import Sampling, specs

_NUMBERS = re.compile(r"-?[\d.,][\d.,e-]*")
_VALUES = re.compile(r"(log:)?-?[\d.].*")


def as_meant(arguments: Sequence[str], options: Mapping[str, Any]) -> list[str]:
    """With `--holdout true` as a switch, and a plug-in's `--audit-share 0.1` as `--set`."""
    _refuse_spaced_lists(arguments)
    has_plugin = any(each.partition("=")[0] == "--plugin" for each in arguments)
    meant, rest = [], list(arguments)
    while rest:
        typed = rest.pop(0)
        flag, equals, value = typed.partition("=")
        flag, value = flag.replace("_", "-"), value if equals else "".join(rest[:1])
        key, option = flag.removeprefix("--").replace("-", "_"), options.get(flag)
        unknown = flag.startswith("--") and option is None
        if option and flag in option.opts and option.secondary_opts and _is_truth(value):
            meant.append(flag if value.lower() == "true" else option.secondary_opts[0])
        elif unknown and has_plugin and "--set" in options and _VALUES.fullmatch(value):
            meant += ["--set", f"{key}={value}"]
        elif unknown and "--only" in options and key in specs() | specs(Sampling):
            raise evocore.InputError(
                f"{flag} cannot change a stored result. Run it again with evocore sweep --config "
                f"DIR/experiment.toml {flag}, or keep a part of it with --only KEY=VALUES."
            )
        else:
            meant.append(typed)
            continue
        if not equals:
            rest.pop(0)
    return meant


def _is_truth(word: str) -> bool:
    return word.lower() in ("true", "false")


def _refuse_spaced_lists(arguments: Sequence[str]) -> None:
    """The shell splits `--rho 0 0.5 1`, whose last values would pass for scenarios."""
    for place, flag in enumerate(arguments):
        values = list(takewhile(_NUMBERS.fullmatch, arguments[place + 1 :]))
        if flag.startswith("--") and len(values) > 1 and not Path(values[1]).exists():
            joined = ",".join(filter(None, ",".join(values).split(",")))
            raise evocore.InputError(
                f"{flag} {' '.join(values)} is not allowed: a list has commas and no spaces, "
                f"as in {flag} {joined}."
            )
