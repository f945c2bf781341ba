"""Runs the paper's experiments, and writes what they show."""

import re
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from evocore.analysis.export import render
from evocore.api import execute, plan
from evocore.errors import InputError, suggest
from evocore.execution.budget import estimate
from evocore.execution.launch import Launch
from evocore.execution.progress import Progress, reporter
from evocore.paper.experiments import PAPER_RUNS, Levels, chosen_levels, plan_reproduction
from evocore.paper.findings import Findings
from evocore.parameters import Sampling
from evocore.storage.collection import Collection, collection
from evocore.storage.ledger import REPORT, Ledger

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROUTINE = re.compile("already holds|is left as it is|^Resuming:|^Moved the summary")
"""What each experiment says on finding stored runs. One line covers them all."""


class Reproduction(Findings):
    """The paper's claims with their verdicts, its figures and tables, and the runs behind them."""

    folder: Path | None = None
    """Where the report is stored, if it is."""

    def plot(self, name: str | None = None) -> "Figure":
        """One figure, such as "fig3", "figS7" or "factorial". By default the factorial, if run."""
        from evocore.paper.figures import PLATES

        names = self._figure_names()
        name = name or ("factorial" if "factorial" in names else names[0])
        if name not in names:
            raise InputError(f"There is no figure {name!r} at these levels. {suggest(name, names)}")
        return PLATES[name].draw(self.results[PLATES[name].experiment])

    def figures(self) -> dict[str, "Figure"]:
        """Every figure, by name."""
        return {name: self.plot(name) for name in self._figure_names()}

    def save(self, folder: str | PathLike[str], *, pdf: bool = False) -> Path:
        """Write the figures, tables, report.html and data. Returns the folder that holds them."""
        with _held(folder, self.sampling) as parent:
            for name, result in self.results.items():
                result.save(parent.part(name))
            self._write(parent.ledger, pdf)
        return parent.ledger.folder

    def _figure_names(self) -> list[str]:
        from evocore.paper.figures import PLATES

        return [name for name, plate in PLATES.items() if plate.level in self.levels]

    def _write(self, ledger: Ledger, pdf: bool, plot: bool = True) -> None:
        tables = {
            "claims": self.claims,
            "table_s1": self.table_s1,
            "factorial": self.factorial.table if self.factorial else None,
            "combinations": self.combinations,
        }
        ledger.put(
            {f"{name}.csv": render(it).encode() for name, it in tables.items() if it is not None},
            showing=[REPORT],
        )
        self.folder = ledger.folder
        if not plot:
            return
        from evocore.figures.page import figure_files
        from evocore.paper.report import page

        files: dict[str, bytes] = {}
        images = {}
        for name, figure in self.figures().items():
            files |= figure_files(name, figure, pdf or f"{name}.pdf" in ledger.files)
            images[name] = files[f"{name}.png"]
        ledger.put(files | {REPORT: page(self, images).html().encode()})


def reproduce(
    out: str | PathLike[str] | None = None,
    *,
    runs: int = PAPER_RUNS,
    level: Levels = None,
    plot: bool = True,
    pdf: bool = False,
    seed: int = 0,
    threads: int | None = None,
    client: object = None,
    progress: Progress | bool | None = None,
) -> Reproduction:
    """Run the paper's experiments, check its claims, and test what its "synergy" needs.

    out: A folder for the figures, tables, data and report.html. Stored runs are not repeated.
    runs: Runs per setting; heat maps get half as many, as in the paper.
    level: The paper's levels to run, from 0 to 4. By default all.
    plot: False writes the tables and data alone.
    pdf: Also write each figure as a PDF.
    threads, client, progress: As for `execute`.
    """
    levels = chosen_levels(level)
    experiments = plan_reproduction(runs, levels, seed)
    sampling = plan("run", runs=runs, seed=seed).sampling
    if pdf and out is None:
        raise InputError("pdf has no effect here: it needs out.")
    with ExitStack() as trial:
        # Whatever would be refused is refused before the folder is made.
        largest = max(experiments.values(), key=lambda each: estimate(each).memory)
        Launch(trial, largest, threads, client, progress)
    with ExitStack() as stack:
        whole = _Overall(
            stack.enter_context(reporter(progress)),
            sum(each.run_count for each in experiments.values()),
        )
        parent = None if out is None else stack.enter_context(_held(out, sampling))
        results = {}
        for name, experiment in experiments.items():
            folder = parent and parent.part(name)
            results[name] = execute(
                experiment, threads=threads, out=folder, client=client, progress=whole
            )
            whole.finished += experiment.run_count
        if stored := whole.total - sum(each.computed for each in results.values()):
            whole.say(f"{stored:,} of the {whole.total:,} runs were already stored.")
        reproduction = Reproduction(results, levels, sampling)
        if parent:
            whole.say("Drawing the figures and the report." if plot else "Writing the tables.")
            reproduction._write(parent.ledger, pdf, plot)
    return reproduction


def _held(folder: str | PathLike[str], sampling: Sampling) -> AbstractContextManager[Collection]:
    return collection(folder, "reproduce", {"seed": sampling.seed}, sampling.runs)


@dataclass
class _Overall:
    """Reports each experiment's progress as a part of the whole."""

    progress: Progress
    total: int
    finished: int = 0

    def update(self, done: float, total: int) -> None:
        self.progress.update(self.finished + done, self.total)

    def say(self, message: str) -> None:
        if not _ROUTINE.search(message):
            self.progress.say(message)
