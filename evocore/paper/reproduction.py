"""A reproduction's figures, and its folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Unpack

from matplotlib.figure import Figure

from evocore.errors import InputError, suggest
from evocore.figures.canvas import figure_files
from evocore.figures.look import Look, styled
from evocore.figures.tables import render
from evocore.files import folder_path
from evocore.paper.experiments import LEVELS, OPTIONAL, plan_reproduction
from evocore.paper.findings import Findings
from evocore.paper.page import page
from evocore.paper.plates import PLATES
from evocore.parameters import Sampling
from evocore.results.result import Result
from evocore.store.ledger import Ledger, amending
from evocore.store.lock import first_mismatch, reserve
from evocore.store.manifest import Manifest, read_manifest
from evocore.store.names import DATA, MANIFEST, REPORT, smaller


class Reproduction(Findings):
    """The paper's claims with their verdicts, its figures and tables, and the runs behind them."""

    folder: Path | None = None
    """Where the report is stored, if it is."""

    def plot(self, name: str | None = None, **look: Unpack[Look]) -> Figure:
        """One figure, such as "fig3", "figS7" or "factorial". By default the factorial, if run."""
        names = self._figure_names()
        name = name or ("factorial" if "factorial" in names else names[0])
        if name not in names:
            raise InputError(f"There is no figure {name!r} at these levels. {suggest(name, names)}")
        return styled(PLATES[name].draw(self.results[PLATES[name].experiment]), **look)

    def figures(self) -> dict[str, Figure]:
        """Every figure, by name."""
        return {name: self.plot(name) for name in self._figure_names()}

    def save(self, folder: str | PathLike[str], *, pdf: bool = False) -> Path:
        """Write the figures, tables, report.html and data. Returns the folder that holds them."""
        with paper_folder(path := folder_path(folder), self.sampling) as ledger:
            for name, result in self.results.items():
                result.save(path / DATA / name)
            self.write(ledger, pdf)
        return ledger.folder

    def _figure_names(self) -> list[str]:
        return [name for name, plate in PLATES.items() if plate.level in self.levels]

    def write(self, ledger: Ledger, pdf: bool, plot: bool = True) -> None:
        """Put the tables into a held folder and, with `plot`, the figures and the page."""
        tables = {
            "claims": self.claims,
            "table_s1": self.table_s1,
            "factorial": self.factorial.ranked().table if self.factorial else None,
            "combinations": self.combinations,
            "causes": self.causes,
        }
        ledger.put(
            {f"{name}.csv": render(it).encode() for name, it in tables.items() if it is not None},
            showing=[REPORT],
        )
        self.folder = ledger.folder
        if not plot:
            return
        files: dict[str, bytes] = {}
        images = {}
        for name, figure in self.figures().items():
            files |= figure_files(name, figure, pdf or f"{name}.pdf" in ledger.files)
            images[name] = files[f"{name}.png"]
        ledger.put(files | {REPORT: page(self, images).html().encode()})


@contextmanager
def paper_folder(path: Path, sampling: Sampling) -> Iterator[Ledger]:
    """Hold a folder by the rules for one result. It is complete if the block ends normally."""
    runs = sampling.runs
    wanted = Manifest(command="reproduce", runs=runs, experiment={"seed": sampling.seed})
    with reserve(
        path, wanted, lambda it: first_mismatch(it.experiment, wanted.experiment)
    ) as found:
        if found and found.complete and runs < found.runs:
            with paper_folder(smaller(path, runs), sampling) as inner:
                yield inner
            return
        ledger = Ledger(path, found or wanted)
        if found and runs != found.runs:
            ledger.retire(ledger.files, f"{found.runs}-runs")
        ledger.start(wanted)
        try:
            yield ledger
            ledger.commit(complete=True)
        finally:
            ledger.commit()


def redraw(folder: Path, manifest: Manifest, pdf: bool) -> None:
    """Draw each level whose experiments are all stored with this number of runs."""
    seed = manifest.experiment["seed"]
    levels: list[int] = []
    results: dict[str, Result] = {}
    for level in LEVELS:
        wanted = plan_reproduction(manifest.runs, level, seed)
        parts = {name: folder / DATA / name for name in wanted}
        held = [name for name, each in wanted.items() if _holds(parts[name], each.sampling.runs)]
        if wanted.keys() - OPTIONAL <= set(held):
            levels.append(level)
            results |= {name: Result.read(parts[name]) for name in held}
    if not levels:
        raise InputError(
            f"{folder / DATA} does not hold the runs of this report. "
            "Run the same reproduce command to draw it again."
        )
    with amending(folder, manifest.runs) as ledger:
        sampling = Sampling(runs=manifest.runs, seed=seed)
        Reproduction(results, tuple(levels), sampling).write(ledger, pdf)


def _holds(part: Path, runs: int) -> bool:
    return (
        (part / MANIFEST).is_file()
        and (found := read_manifest(part)).complete
        and found.runs == runs
    )
