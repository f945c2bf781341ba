"""Rewrite the files that follow from the declarations: `python docs/generators/reference.py`."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from string import Template
from typing import Any

import typer

import evocore
from evocore import conditions
from evocore.experiment.ranges import MAX_CELLS
from evocore.metrics import CAUSES, HEADLINE, METRICS, Metric
from evocore.parameters import CLUSTER_FIELDS, MAX_COUNT, MAX_SCORE, PARAMETERS, SAMPLING, Parameter
from evocore.studies.study import COMMON
from evocore_cli.app import build

HERE = Path(__file__).parent
NOTICE = (
    "Written by docs/generators/reference.py. Edit the declarations or its templates, and run it."
)


def keywords() -> dict[str, str]:
    general = {
        "preset": "str | None",
        "config": "str | PathLike[str] | None",
        "precision": "str | Mapping[str, float] | None",
        "debug_plugin": "bool | None",
        "threads": "int | None",
        "out": "str | PathLike[str] | bool | None",
        "plot": "bool",
        "pdf": "bool",
        "export": "str | PathLike[str] | None",
        "dry_run": "bool",
        "only": "Mapping[str, Any] | None",
        "client": "Any",
        "progress": "Any",
    }
    fields = [(name, general[name], text) for name, text in COMMON.items()]
    for spec in SAMPLING.values():
        fields.append((spec.name, f"{spec.kind} | None", _described(spec)))
    for spec in PARAMETERS.values():
        kinds = {"choice": "Choices", "table": "Mapping[str, Any] | None", "file": "Any"}
        kinds |= {"text": "Choices", "zero": "float | str | None", "bool": "bool | None"}
        fields.append((spec.name, kinds.get(spec.kind, "Numbers"), _described(spec)))
    lines = []
    for name, kind, text in fields:
        note = textwrap.wrap(f'"""{text}"""', 96)
        lines += [f"{name}: {kind}", *note]
    return {"fields": textwrap.indent("\n".join(lines), "    ")}


def _described(spec: Parameter) -> str:
    choices = f" One of {', '.join(spec.choices)}." if spec.choices else ""
    default = "" if spec.default in (None, ()) else f" Default: {spec.default}."
    return spec.help + choices + default


def parameters() -> dict[str, str]:
    topics = groupby((PARAMETERS | SAMPLING).values(), lambda spec: spec.topic)
    causes = {f"{name}_by_{cause}" for name in HEADLINE for cause in CAUSES}
    metrics = [_metric(each) for each in METRICS.values() if each.name not in causes]
    presets = [(f"`{name}`", text) for name, text in evocore.presets().items()]
    return {
        "parameters": "\n\n".join(f"### {topic}\n\n{_specs(group)}" for topic, group in topics),
        "cluster": _listed(CLUSTER_FIELDS),
        "metrics": _table(("Metric", "Meaning"), metrics),
        "per_run": _listed(each.name for each in METRICS.values() if each.per_run),
        "explained": _listed(HEADLINE),
        "causes": _listed(CAUSES),
        "presets": _table(("Preset", "Description"), presets),
        "most_cells": f"{MAX_CELLS:,}",
    }


def _metric(metric: Metric) -> tuple[str, str]:
    return f"`{metric.name}`", metric.help + (_needs(metric.needs))


def _specs(group: Iterable[Parameter]) -> str:
    rows = [
        (
            f"`{spec.name}`",
            "" if spec.default in (None, ()) else str(spec.default).lower().removesuffix(".0"),
            spec.help + _needs(spec.needs),
            _allowed(spec),
        )
        for spec in group
    ]
    return _table(("Name", "Default", "Meaning", "Allowed"), rows)


def _needs(needed: conditions.Condition | None) -> str:
    """Leaves out the conditions that the page's prose gives once for all parameters."""
    general = [
        conditions.DRAWN_POOL,
        conditions.DRAWN_TEST,
        conditions.TABLE,
        conditions.ONE_CLUSTER,
    ]
    general += [conditions.IMPROVEMENTS, conditions.GAP]
    said = {each.hint for each in general}
    parts = (needed.parts or (needed,)) if needed else ()
    hints = [part.hint for part in parts if not part.swept and part.hint not in said]
    return f" Needs {' and '.join(hints)}." if hints else ""


def _allowed(spec: Parameter) -> str:
    """Leaves out the limits that the page's prose gives once for all numbers."""
    if spec.kind not in ("int", "float"):
        return ", ".join(spec.choices)
    if spec.low == -MAX_SCORE:
        return "any"
    if spec.high in (MAX_COUNT, MAX_SCORE):
        return f"≥ {spec.low}"
    return re.sub(r"^a (whole )?number (from )?", "", spec.allowed)


def commands() -> dict[str, str]:
    """Each command's first line of help, and each option once."""
    found = build().commands
    takers: dict[tuple[str, str], list[str]] = {}
    for name, command in found.items():
        for option in _flags(command):
            takers.setdefault(option, []).append(name)
    summaries = [(f"`{name}`", each.help.partition("\n")[0]) for name, each in found.items()]
    shared = [option for option, names in takers.items() if len(names) > 1]
    own = [
        (f"`{names[0]} {flag}`", text) for (flag, text), names in takers.items() if not names[1:]
    ]
    return {
        "commands": _table(("Command", "Use it to"), summaries),
        "shared": _table(("Option", "Meaning"), [(f"`{flag}`", text) for flag, text in shared]),
        "own": _table(("Option", "Meaning"), own),
    }


def _flags(command: Any) -> Iterator[tuple[str, str]]:
    declared = PARAMETERS | SAMPLING
    for each in command.params:
        is_parameter = each.name in declared and "preset" in [own.name for own in command.params]
        if isinstance(each, typer.core.TyperOption) and not is_parameter:
            yield f"{', '.join(each.opts)} {each.metavar or ''}".strip(), each.help or ""


def _listed(names: Iterable[str]) -> str:
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} and {last}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table, without the columns that have nothing in them."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    names, *body = zip(*columns, strict=True)
    lines = (names, ["---"] * len(names), *body)
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in lines
    )


def generated() -> dict[Path, str]:
    """The text that each generated file should have."""
    parts = {
        "evocore/studies/keywords.py": keywords(),
        "docs/parameters.md": parameters(),
        "docs/commands.md": commands(),
    }
    return {
        HERE.parents[1] / name: Template(
            (HERE / "templates" / f"{Path(name).name}.txt").read_text()
        ).substitute(fields, notice=NOTICE)
        for name, fields in parts.items()
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, newline="\n")
