"""From what was given as `plugin` to its source. This is the only place that runs a user's file."""

import linecache
import runpy
import sys
import traceback
from dataclasses import replace
from os import PathLike
from pathlib import Path

from evocore.errors import InputError
from evocore.files import INPUTS, user_path
from evocore.plugins.plugin import Plugin
from evocore.plugins.source import PluginSource


def load_plugin(given: object, debug: bool = False) -> PluginSource:
    if isinstance(given, PluginSource):
        return replace(given, debug=debug or given.debug)
    if isinstance(given, Plugin):
        return given.source(debug=debug)
    if not isinstance(given, str | PathLike):
        raise InputError(
            f"plugin = {given!r:.60} is not allowed: it must be an evocore.Plugin, or the path of "
            "a Python file that makes one."
        )
    path = user_path(given)
    if not path.is_file() or path.suffix.lower() != ".py":
        raise InputError(f"Cannot find a Python file (.py) for the plug-in at {path}.")
    INPUTS.add(path.resolve())
    names = _run(path)
    plugins = {id(each): each for each in names.values() if isinstance(each, Plugin)}
    chosen = names.get("plugin") if len(plugins) != 1 else plugins.popitem()[1]
    if not isinstance(chosen, Plugin):
        raise InputError(f"{path} must make a plug-in, as in: plugin = evocore.Plugin().")
    return chosen.source(path.name, debug)


def _run(path: Path) -> dict[str, object]:
    """As `python FILE` would, so that it can import its neighbours."""
    linecache.checkcache(str(path))
    sys.path.insert(0, folder := str(path.resolve().parent))
    try:
        return runpy.run_path(str(path))
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        what = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{path}{''.join(lines[-1:])}: {what}") from error
    finally:
        sys.path.remove(folder)
