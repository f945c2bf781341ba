"""The errors that evocore explains to its user."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that was refused before any work started."""


class JobError(RuntimeError):
    """A valid job that could not go on, such as on a full disk or a lost cluster."""


class PluginError(JobError):
    """A hook that failed during a run."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to a misspelt one."""
    nearest = get_close_matches(str(name).lower(), list(valid), n=1, cutoff=0.4)
    return f"Did you mean {nearest[0]!r}?" if nearest else ""


def check_choice[Choice: str](key: str, given: Choice, choices: Collection[str]) -> Choice:
    """The word that was given for `key`, if it is one of the choices."""
    if given not in choices:
        raise InputError(
            f"{key} = {given!r} is not allowed: it must be one of {', '.join(choices)}. "
            f"{suggest(given, choices)}".strip()
        )
    return given
