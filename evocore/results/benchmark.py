"""Throughput and memory, as timed on one machine."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
from matplotlib.figure import Figure

from evocore.errors import InputError
from evocore.figures.canvas import png
from evocore.figures.look import Look, styled
from evocore.figures.scaling import scaling_plot
from evocore.files import atomic, user_path
from evocore.results.analysis import Tabular

GENERATIONS = 20


@dataclass(eq=False, repr=False)
class Benchmark(Tabular):
    """`table` has a row for each population, mutation rate and number of threads that was timed."""

    table: pd.DataFrame

    @property
    def method(self) -> str:
        return (
            f"Runs of {GENERATIONS} generations at the default parameters through evocore.run, "
            "each row in a fresh process with the kernels loaded. Peak memory is the whole "
            "process's, Python and its libraries included."
        )

    def plot(self, *, ax: Any = None, **look: Unpack[Look]) -> Figure:
        """Throughput and memory against population, and speed-up against threads."""
        return styled(scaling_plot(self.table, self.method, ax), ax, **look)

    def save(self, folder: str | PathLike[str], *, plot: bool = True) -> Path:
        """Write bench.csv and scaling.png into a new or empty folder."""
        place = unused_folder(folder)
        place.mkdir(parents=True, exist_ok=True)
        self.export(place / "bench.csv")
        if plot:
            with atomic(place / "scaling.png") as file:
                file.write(png(self.plot()))
        return place


def unused_folder(folder: str | PathLike[str]) -> Path:
    place = user_path(folder)
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise InputError(f"out = {str(folder)!r} is not allowed: it must be a new or empty folder.")
    return place
