"""Rewrite the files that follow from the declarations: `python docs/generators/reference.py`."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from string import Template
from typing import Any

import typer

import evocore
from evocore.api.signatures import GENERAL
from evocore.experiment.layers import preset_layer
from evocore.experiment.ranges import MOST_CELLS
from evocore.metrics import METRICS
from evocore.parameters import Cluster, Sampling, Spec, specs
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
        "out": "str | PathLike[str] | None",
        "client": "Any",
        "progress": "Any",
    }
    fields = [(name, general[name], text) for name, text in GENERAL.items()]
    for spec in specs(Sampling).values():
        fields.append((spec.name, f"{spec.kind} | None", _described(spec)))
    for spec in specs().values():
        kinds = {"choice": "Choices", "table": "Mapping[str, Any] | None", "file": "Any"}
        kinds |= {"text": "Choices", "zero": "float | str | None", "bool": "bool | None"}
        fields.append((spec.name, kinds.get(spec.kind, "Numbers"), _described(spec)))
    lines = []
    for name, kind, text in fields:
        note = textwrap.wrap(f'"""{text}"""', 96)
        lines += [f"{name}: {kind}", *note]
    return {"fields": textwrap.indent("\n".join(lines), "    ")}


def _described(spec: Spec) -> str:
    choices = f" One of {', '.join(spec.choices)}." if spec.choices else ""
    default = "" if spec.default in (None, {}) else f" Default: {spec.default}."
    return spec.help + choices + default


def parameters() -> dict[str, str]:
    topics = groupby((specs() | specs(Sampling)).values(), lambda spec: spec.topic)
    metrics = [
        (
            f"`{each.name}`",
            each.help + " Has no trajectory." * each.per_run,
            "`diagnostics`" if each.diagnostic else each.needs.hint if each.needs else "",
        )
        for each in METRICS.values()
    ]
    metrics.append(("`share_NAME`", "Share of held beliefs from that cluster.", "clusters"))
    presets = [(f"`{name}`", text, _changes(name)) for name, text in evocore.presets().items()]
    return {
        "parameters": "\n\n".join(f"### {topic}\n\n{_specs(group)}" for topic, group in topics),
        "cluster": _specs(specs(Cluster).values()),
        "metrics": _table(("Metric", "Meaning", "Needs"), metrics),
        "presets": _table(("Preset", "Description", "Apart from clusters, it sets"), presets),
        "most_cells": f"{MOST_CELLS:,}",
    }


def _specs(group: Iterable[Spec]) -> str:
    rows = [
        (
            f"`{spec.name}`",
            "" if spec.default in (None, {}) else str(spec.default).lower().removesuffix(".0"),
            spec.help + (f" Needs {spec.needs.hint}." if spec.needs else ""),
            spec.allowed,
        )
        for spec in group
    ]
    return _table(("Name", "Default", "Meaning", "Allowed"), rows)


def _changes(preset: str) -> str:
    values = preset_layer(preset).items()
    return ", ".join(f"`{key} = {value}`" for key, value in values if "." not in key)


def commands() -> dict[str, str]:
    """Each command's own options. Those that several share are listed once, with who takes them."""
    sections, shared = [], {}
    found = build().commands
    helps = {name: list(_flags(command)) for name, command in found.items()}
    for name, command in found.items():
        own = []
        for flag, text in helps[name]:
            takers = [other for other in helps if (flag, text) in helps[other]]
            if len(takers) > 1 and flag.startswith("`-"):
                shared[flag, text] = ", ".join(takers)
            else:
                own.append((flag, text))
        paragraphs = [
            "```text\n" + textwrap.dedent(each[2:]).replace("Example:  ", "") + "\n```"
            if each.startswith("\b")
            else each
            for each in command.help.split("\n\n")
        ]
        table = [_table(("Argument", "Meaning"), own)] if own else []
        sections.append("\n\n".join([f"## {name}", *paragraphs, *table]))
    rows = [(*key, takers) for key, takers in shared.items()]
    return {
        "commands": "\n\n".join(sections),
        "shared": _table(("Option", "Meaning", "Commands"), rows),
    }


def _flags(command: Any) -> Iterator[tuple[str, str]]:
    declared = specs() | specs(Sampling)
    for each in command.params:
        if each.name not in declared or "preset" not in [own.name for own in command.params]:
            names = each.opts if isinstance(each, typer.core.TyperOption) else []
            yield "`" + f"{', '.join(names)} {each.metavar or ''}".strip() + "`", each.help or ""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(row) + " |" for row in lines)


def generated() -> dict[Path, str]:
    """The text that each generated file should have."""
    parts = {
        "evocore/api/keywords.py": keywords(),
        "docs/parameters.md": parameters(),
        "docs/commands.md": commands(),
    }
    return {
        HERE.parents[1] / name: Template(
            (HERE / "templates" / f"{Path(name).name}.txt").read_text(encoding="utf-8")
        ).substitute(fields, notice=NOTICE)
        for name, fields in parts.items()
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8", newline="\n")
