"""The live explorer. Bokeh is imported only once the command runs."""

import gc
import os
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

import evocore
from evocore_cli.options import ParameterFlags, Threads, complete_preset, with_flags
lazy from evocore_cli.explorer.server import serve


@with_flags
def explore(
    scenario: Annotated[
        str | None,
        typer.Argument(
            metavar="SCENARIO", help="A preset or a TOML file.", autocompletion=complete_preset
        ),
    ] = None,
    *,
    port: Annotated[
        int, typer.Option(metavar="N", help="The port. Default: a free one.", show_default=False)
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    threads: Threads = None,
    settings: ParameterFlags,
) -> None:
    """Move a slider, and watch fifty runs follow.

    Serves a page on 127.0.0.1 until Ctrl-C. Needs the extra `explore`.

    \b
    Example:  evocore explore level4-combined
    """
    if find_spec("bokeh") is None:
        raise evocore.InputError(
            'explore needs Bokeh. In a clone of evocore, run: pip install ".[explore]"'
        )
    # Other commands end before their garbage matters.
    gc.set_threshold(10_000)
    serve(scenario, port=port, browser=not no_browser, threads=threads, **settings)
    # There is nothing to save, and Python would wait for a hook that never returns.
    sys.stdout.flush()
    os._exit(0)
