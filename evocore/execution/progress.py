"""How a job reports its progress: messages, a bar, or nothing."""

import sys
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from time import monotonic
from typing import Protocol, Self, runtime_checkable

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bars

from evocore.errors import InputError


@runtime_checkable
class Progress(Protocol):
    """What `progress=` takes: any object with the methods `update` and `say`.

    Examples
    --------
    >>> class Log:
    ...     def update(self, done, total):
    ...         self.share = done / total
    ...     def say(self, message):
    ...         pass
    >>> result = evocore.run(runs=3, progress=(log := Log()))
    >>> log.share
    1.0
    """

    def update(self, done: float, total: int) -> None:
        """Receive the number of runs done, with stored ones and fractions of unfinished ones."""

    def say(self, message: str) -> None:
        """Receive a sentence of plain text, such as that the kernels are compiling."""


class Silence:
    """Reports nothing."""

    def update(self, done: float, total: int) -> None:
        pass

    def say(self, message: str) -> None:
        pass


class Messages(Silence):
    """Prints messages on stderr, and shows no bar."""

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)


class ProgressBar(Messages):
    """A bar with the time remaining, on stderr. A log file gets an occasional line instead.

    Parameters
    ----------
    label
        What is being done.
    unit
        What is being counted.

    Examples
    --------
    >>> with evocore.ProgressBar("Baseline") as bar:
    ...     result = evocore.run(runs=3, progress=bar)
    """

    QUIET_SECONDS = 0.5

    def __init__(self, label: str = "Simulating", unit: str = "runs") -> None:
        self.label, self.unit = label, unit
        self._bars: Bars | None = None
        self._start: tuple[float, float] | None = None
        self._next_line = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._bars.stop()
        self._bars = self._start = None

    def say(self, message: str) -> None:
        # Compiling or waiting says nothing about the pace of the runs.
        self.__exit__()
        super().say(message)

    def update(self, done: float, total: int) -> None:
        if done >= total:
            self.__exit__()
        elif self._start is None:
            self._start, self._next_line = (monotonic(), done), 2.0
        elif (elapsed := monotonic() - self._start[0]) >= self.QUIET_SECONDS:
            rate = (done - self._start[1]) / elapsed
            left = f", {timedelta(seconds=round((total - done) / rate))} left" if rate > 0 else ""
            status = f"{int(100 * done / total)}%, {int(done):,} of {total:,} {self.unit}{left}"
            if sys.stderr.isatty():
                self._draw(done / total, status)
            elif elapsed >= self._next_line:
                self._next_line = elapsed + min(elapsed, 60)
                super().say(f"{self.label}: {status}")

    def _draw(self, share: float, status: str) -> None:
        if self._bars is None:
            self._bars = Bars(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TextColumn("{task.fields[status]}"),
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bars.add_task(self.label, total=1, status=status)
            self._bars.start()
        self._bars.update(self._bars.task_ids[0], completed=share, status=status, refresh=True)


def reporter(progress: Progress | bool | None, *words: str) -> AbstractContextManager[Progress]:
    """Turn the `progress` argument into a `Progress`. `words` are a bar's label and unit."""
    if progress is None:
        return nullcontext(Messages())
    if isinstance(progress, bool):
        return ProgressBar(*words) if progress else nullcontext(Silence())
    if isinstance(progress, Progress):
        return nullcontext(progress)
    raise InputError(
        f"progress = {progress!r} is not allowed: it must be True, False, or an object with the "
        "methods update(done, total) and say(message)."
    )
