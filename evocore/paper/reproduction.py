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
from evocore.files import announce, folder_path
from evocore.paper.experiments import LEVELS, OPTIONAL, plan_reproduction
from evocore.paper.findings import Findings
from evocore.paper.page import page
from evocore.paper.plates import PLATES
from evocore.parameters import Sampling
from evocore.result import REPORT, Result
from evocore.store.folder import Folder, open_folder, reopen_folder
from evocore.store.manifest import MANIFEST, Manifest, read_manifest

DATA = "data"
"""The folder that holds the result of each of the paper's experiments."""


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

    def save(self, folder: str | PathLike[str], *, pdf: bool = False) -> Path | None:
        """Write the figures, tables, report.html and data, and return the folder.

        A folder that holds more runs is left alone, and None is returned.
        """
        with paper_folder(path := folder_path(folder), self.sampling) as opened:
            if opened is None:
                announce(f"{path} holds more runs of the paper, so it is left as it is.")
                return None
            for name, result in self.results.items():
                result.save(path / DATA / name)
            self.write(opened, pdf)
        return path

    def _figure_names(self) -> list[str]:
        return [name for name, plate in PLATES.items() if plate.level in self.levels]

    def write(self, folder: Folder, pdf: bool, plot: bool = True) -> None:
        """Put the tables into a held folder and, with `plot`, the figures and the page."""
        tables = {
            "claims": self.claims,
            "table_s1": self.table_s1,
            "factorial": self.factorial.table if self.factorial else None,
            "combinations": self.combinations,
            "causes": self.causes,
        }
        folder.publish(
            {f"{name}.csv": render(it).encode() for name, it in tables.items() if it is not None},
            shown_in=[REPORT],
        )
        self.folder = folder.path
        if not plot:
            return
        files: dict[str, bytes] = {}
        images = {}
        for name, figure in self.figures().items():
            files |= figure_files(name, figure, pdf or f"{name}.pdf" in folder.checksums)
            images[name] = files[f"{name}.png"]
        folder.publish(files | {REPORT: page(self, images).html().encode()})


@contextmanager
def paper_folder(path: Path, sampling: Sampling) -> Iterator[Folder | None]:
    """Lock a reproduction's folder, and mark it complete if the block ends normally.

    Gives None for a complete folder with more runs, which must be left alone.
    """
    wanted = Manifest(command="reproduce", runs=sampling.runs, experiment={"seed": sampling.seed})
    with open_folder(path, wanted) as folder:
        if folder.manifest.complete and folder.manifest.runs > wanted.runs:
            yield None
            return
        folder.begin(wanted)
        yield folder
        folder.commit(complete=True)


def redraw(folder: Path, manifest: Manifest, pdf: bool) -> None:
    """Draw each level whose experiments are all stored with this number of runs."""
    seed = manifest.experiment["seed"]
    levels: list[int] = []
    results: dict[str, Result] = {}
    for level in LEVELS:
        wanted = plan_reproduction(manifest.runs, level, seed)
        parts = {name: folder / DATA / name for name in wanted}
        held = [name for name in wanted if stored_runs(parts[name]) == wanted[name].sampling.runs]
        if wanted.keys() - OPTIONAL <= set(held):
            levels.append(level)
            results |= {name: Result.read(parts[name]) for name in held}
    if not levels:
        raise InputError(
            f"{folder / DATA} does not hold the runs of this report. "
            "Run the same reproduce command to draw it again."
        )
    with reopen_folder(folder, manifest.runs) as opened:
        sampling = Sampling(runs=manifest.runs, seed=seed)
        Reproduction(results, tuple(levels), sampling).write(opened, pdf)


def stored_runs(part: Path) -> int:
    """The runs of each cell in a complete result's folder, and 0 for any other folder."""
    if (part / MANIFEST).is_file() and (found := read_manifest(part)).complete:
        return found.runs
    return 0
