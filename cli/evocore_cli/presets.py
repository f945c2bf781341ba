"""The command that shows the presets."""

import tomllib
from typing import Annotated

import typer

import evocore
from evocore_cli.options import Json, complete_preset
from evocore_cli.terminal import show_file, show_json, show_table


def presets(
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", help="A preset to print.", autocompletion=complete_preset),
    ] = None,
    json: Json = False,
) -> None:
    """List the presets, or print one as TOML to edit.

    \b
    Example:  evocore presets level4-combined > mine.toml
    """
    if name is not None:
        text = evocore.presets(name)
        show_json(tomllib.loads(text)) if json else show_file(text)
    elif json:
        show_json(evocore.presets())
    else:
        known = evocore.presets()
        show_table({"preset": list(known), "description": list(known.values())})
