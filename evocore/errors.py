"""The errors that evocore explains to its user."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that was refused before any work started.

    Parameters
    ----------
    message
        The cause, and how to put it right.
    *parameters
        The parameters or keywords that it is about, with the main one first. They are kept as
        `parameters`.
    reason
        What is wrong, without the parameter and its value. It is kept as `reason`.

    Examples
    --------
    >>> try:
    ...     evocore.plan("run", rho=2)
    ... except evocore.InputError as error:
    ...     print(error.parameter)
    rho
    """

    def __init__(self, message: str, *parameters: str, reason: str = "") -> None:
        super().__init__(message.strip())
        self.parameters = parameters
        self.reason = (reason or message).strip()

    @property
    def parameter(self) -> str | None:
        """The main parameter or keyword that it is about."""
        return next(iter(self.parameters), None)


class NoEffectError(InputError):
    """An `InputError` for a value that is valid, but would change nothing in this experiment.

    Examples
    --------
    >>> try:
    ...     evocore.plan("run", best_of=8)
    ... except evocore.NoEffectError as error:
    ...     print(error.reason)
    it needs selection = best_of.
    """


class JobError(RuntimeError):
    """A valid job that could not go on, such as on a full disk or a lost cluster."""


class PluginError(JobError):
    """A `JobError` for a plug-in's hook that failed during a run."""


def not_allowed(key: str, value: object, reason: str) -> InputError:
    """Make the error for a value that a parameter or keyword cannot have."""
    return InputError(f"{key} = {value!r:.200} is not allowed: {reason}", key, reason=reason)


def no_effect(key: str, reason: str, value: object = None) -> NoEffectError:
    """Make the error for a parameter or keyword that would change nothing."""
    subject = key if value is None else f"{key} = {value}"
    return NoEffectError(f"{subject} has no effect here: {reason}", key, reason=reason)


def suggest(name: object, valid: Iterable[str]) -> str:
    """Return a sentence that offers the valid name nearest to a misspelt one, if any is near."""
    nearest = get_close_matches(str(name).lower(), list(valid), n=1, cutoff=0.4)
    return f"Did you mean {nearest[0]!r}?" if nearest else ""


def check_choice[Choice: str](key: str, given: Choice, choices: Collection[str]) -> Choice:
    """Return the word that was given for `key`, or refuse it if it is none of the choices."""
    if given not in choices:
        raise not_allowed(
            key, given, f"it must be one of {', '.join(choices)}. {suggest(given, choices)}"
        )
    return given
