"""Saying what went wrong in a plug-in, and where."""

import ast
import re
import traceback
from bdb import BdbQuit
from collections.abc import Iterator
from pathlib import Path

from evocore.errors import InputError
from evocore.inputs.plugin_source import Hook, PluginSource, attribute_of

_SAYS = re.compile(r"\s*(?!Failed)\S")
_DEBUG = "With --debug-plugin (debug_plugin=True) hooks run as plain Python."
_IN_OTHER_WORDS = {
    r"Unknown attribute '(random|normal)' of type World": r"write world.\1() in full",
    r"Unknown attribute '(\w+)' of type (World|Model)": r"a \2 has no \1",
    r"(?:Field |KeyError\()'(\w+)'": r"there is no parameter or built-in metric \1",
    r"Untyped global name '(\w+)'": r"\1 is not defined, or Numba cannot compile it",
    r"NameError: name '(\w+)' is not defined": r"\1 is not defined",
    r"Cannot modify readonly array|setitem\(readonly": "it changes an array that it may only read",
    r">>> (float\(array|mul\(float64, [^a]).*(?s:.*)HOOK\(model": "it must return one number",
    r">>> [gs]etitem\(array\(.*?\), float64": "an index must be a whole number. Use int()",
    r">>> (.*)": r"Numba has no \1",
}
"""Numba's messages are long, and speak of its own types."""


def compile_error(source: PluginSource, hook: Hook, error: Exception) -> InputError:
    text = re.sub(r"\x1b\[[\d;]*m", "", f"{error!r}" if type(error) is KeyError else str(error))
    reason = next(line for line in [*text.splitlines(), repr(error)] if _SAYS.match(line))
    places = [*_places_in(source, text), source.place(hook.name)]
    for pattern, words in _IN_OTHER_WORDS.items():
        if match := re.search(pattern, text):
            reason = re.sub(r"\b(World|Model)\b", lambda it: it[0].lower(), match.expand(words))
            places[-1:-1] = _places_naming(source, *match.groups()[:1])
            break
    return InputError(
        f"The hook {hook.name} does not compile ({places[0]}): {reason.rstrip('.'):.300}. {_DEBUG}"
    )


def _places_in(source: PluginSource, text: str) -> Iterator[str]:
    files = {Path(origin.file).name: origin.file for origin in (source.origins or {}).values()}
    for file, line in re.findall(r'File "(.*?)", line (\d+)', text):
        if Path(file).name in files:
            yield f"{files[Path(file).name]}, line {line}"


def _places_naming(source: PluginSource, *names: str) -> Iterator[str]:
    for function in ast.parse(source.text).body:
        if isinstance(function, ast.FunctionDef):
            for node in ast.walk(function):
                name = attribute_of(node) or getattr(node, "id", None)
                if isinstance(node, ast.expr) and name in names:
                    yield source.place(function.name, node.lineno - function.lineno)


def exception_in_words(source: PluginSource, error: BaseException | None) -> str:
    assert source.origins
    if error is None:
        return (
            f"it raised an exception that plain Python does not, such as a division by 0. {_DEBUG}"
        )
    if isinstance(error, BdbQuit):
        return "the debugger was quit."
    frames = traceback.extract_tb(error.__traceback__)
    files = {origin.file for origin in source.origins.values()}
    if not (own := [frame for frame in frames if frame.filename in files]):
        return "it must return one number."
    what = traceback.format_exception_only(error)[0].strip()
    return f"{own[-1].filename}, line {own[-1].lineno}: {what}"
