"""The paper's settings. Each is a TOML file whose first line describes it."""

from functools import cache
from importlib.resources import files

from evocore.errors import InputError, suggest


@cache
def _sources() -> dict[str, str]:
    found = {
        file.name.removesuffix(".toml"): file.read_text()
        for file in files(__name__).iterdir()
        if file.name.endswith(".toml")
    }
    return dict(sorted(found.items()))


def descriptions() -> dict[str, str]:
    """What each preset is, by name."""
    return {name: text.splitlines()[0].removeprefix("# ") for name, text in _sources().items()}


def source(name: str) -> str:
    """The TOML text of a preset."""
    if name not in _sources():
        raise InputError(f"Unknown preset {name!r}. {suggest(name, _sources())}")
    return _sources()[name]
