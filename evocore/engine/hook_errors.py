"""Saying what went wrong in a plug-in, and where."""

import re
import traceback
from pathlib import Path

from evocore.errors import InputError
from evocore.inputs.plugin_source import Hook, PluginSource

_DEBUG = "With --debug-plugin (debug_plugin=True) hooks run as plain Python."
_IN_OTHER_WORDS = {
    r"Unknown attribute '(\w+)' of type (World|Model)": r"a \2 has no \1",
    r"Field '(\w+)' was not found in record": r"there is no parameter or metric \1",
    r"Untyped global name '(\w+)'": r"\1 is not defined, or Numba cannot compile it",
    r"NameError: name '(\w+)' is not defined": r"\1 is not defined",
    r"Cannot modify readonly array|setitem\(readonly": "it changes an array that it may only read",
    r">>> float\(": "it must return one number",
    r">>> (.*)": r"Numba has no \1",
}
"""Numba's messages are long, and speak of its own types."""


def compile_error(source: PluginSource, hook: Hook, error: Exception) -> InputError:
    assert source.origins
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    files = {Path(origin.file).name: origin.file for origin in source.origins.values()}
    places = [
        f"{files[Path(file).name]}, line {line}"
        for file, line in re.findall(r'File "(.*?)", line (\d+)', text)
        if Path(file).name in files
    ]
    found = ((re.search(pattern, text), words) for pattern, words in _IN_OTHER_WORDS.items())
    reasons = [match.expand(words) for match, words in found if match]
    reasons += [
        line for line in text.splitlines() if line.strip() and not line.startswith("Failed")
    ]
    reason = re.sub(r"\b(World|Model)\b", lambda word: word[0].lower(), reasons[0])
    return InputError(
        f"The hook {hook.name} does not compile ({(places or [source.place(hook.name)])[0]}): "
        f"{reason.rstrip('.'):.300}. {_DEBUG}"
    )


def exception_in_words(source: PluginSource, error: BaseException | None) -> str:
    assert source.origins
    if error is None:
        return (
            f"it raised an exception that plain Python does not, such as a division by 0. {_DEBUG}"
        )
    frames = traceback.extract_tb(error.__traceback__)
    if not (own := [frame for frame in frames if frame.name in source.origins]):
        return "it must return one number."
    what = traceback.format_exception_only(error)[0].strip()
    return f"{own[-1].filename}, line {own[-1].lineno}: {what}"
