"""The live explorer. Bokeh is imported only once the command runs."""

import gc
import os
import sys
from importlib.util import find_spec
from typing import Any

import evocore
from evocore_cli.flags import as_parameter, flags_of, keywords_of, option, with_flags
lazy from evocore_cli.explorer.server import serve


def _explore(
    sources: str | None, port: int | None, no_browser: bool, threads: int | None, **flags: Any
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
    serve(sources, port=port or 0, browser=not no_browser, threads=threads, **keywords_of(flags))
    # There is nothing to save, and Python would wait for a hook that never returns.
    sys.stdout.flush()
    os._exit(0)


_NOT_OFFERED = ("metrics", "out", "no_plot", "pdf", "export", "quiet", "client", "dry_run")
explore = with_flags(
    _explore,
    [
        as_parameter("port", option(int, "--port N", "The port. Default: a free one.")),
        as_parameter("no_browser", option(bool, "--no-browser", "Only print the address.")),
        *(flag for flag in flags_of(evocore.run) if flag.name not in _NOT_OFFERED),
    ],
)
