"""What `reproduce` returns: the paper's findings, with their report and their folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
from matplotlib.figure import Figure

from evocore.errors import InputError, suggest
from evocore.figures.canvas import Drawing, Look, Panel, facets, figure_files, styled
from evocore.figures.overview import Overview
from evocore.figures.page import Page
from evocore.figures.tables import readable, render
from evocore.figures.words import introduction
from evocore.files import announce, folder_path
from evocore.metrics import HEADLINE, metric
from evocore.paper import text
from evocore.paper.causes import DRIVER_RULE
from evocore.paper.experiments import FACTORIAL, LEVELS, OPTIONAL, PAPER_RUNS, plan_experiments
from evocore.paper.figures import FIGURES, Sketch
from evocore.paper.findings import Findings
from evocore.paper.measures import words
from evocore.paper.synergy import GOAL_RULE, effects_table
from evocore.paper.verdicts import RULES
from evocore.parameters import flag
from evocore.result import REPORT, Result
from evocore.store.folder import Folder, open_folder, reopen_folder
from evocore.store.manifest import MANIFEST, Manifest, read_manifest
from evocore.studies.analysis import Answer
from evocore.version import __version__

DATA = "data"
"""The folder that holds the result of each of the paper's experiments."""


class Reproduction(Findings, Answer):
    """The paper's claims with their verdicts, its figures and tables, and the runs behind them.

    Attributes
    ----------
    claims, table : DataFrame
        A row for each claim: claim, paper, ours, ci_low, ci_high, verdict, question, metric and
        section. `contradicted` has those that the runs speak against.
    table_s1, combinations, causes : DataFrame or None
        Level 4's permutation tests, what each combination of mutation, a dynamic test and an
        improving evaluator changes, and what causes deception. They are None without Level 4.
    factorial : Effects or None
        The main effects and interactions of those three ingredients.
    tally, synergy, drivers : list of str
        Sentences on the verdicts, on what the synergy needs, and on what drives deception.
    results : dict of Result
        The runs of each experiment, by name.
    levels, runs, seed
        What was asked for.
    folder : Path or None
        Where the report is stored, if it is.

    Examples
    --------
    >>> paper = evocore.reproduce(level=1, runs=4)
    >>> list(paper.figures())
    ['figS7']
    """

    def __init__(
        self, results: dict[str, Result], levels: tuple[int, ...], runs: int, seed: int
    ) -> None:
        super().__init__(results, levels, runs, seed)
        self.table, self.method = self.claims, " ".join(RULES.values())

    def plot(self, name: str | None = None, **look: Unpack[Look]) -> Figure:
        """Draw one figure.

        Parameters
        ----------
        name
            Such as "fig3", "figS7" or "factorial". By default the factorial, or else the first.
        size, colour_limits, caption
            As for `Result.plot`.

        Returns
        -------
        Figure
        """
        names = self._figure_names()
        name = name or ("factorial" if "factorial" in names else names[0])
        if name not in names:
            raise InputError(f"There is no figure {name!r} at these levels. {suggest(name, names)}")
        drawn = FIGURES[name].draw(self.results[FIGURES[name].experiment])
        if not isinstance(drawn, Sketch):
            return styled(drawn, **look)
        panels = [Panel(**fields) for fields in drawn.panels]
        return facets(Drawing(panels, drawn.note, len(panels), drawn.inches), **look)

    def figures(self) -> dict[str, Figure]:
        """Draw every figure of these levels, by name."""
        return {name: self.plot(name) for name in self._figure_names()}

    def _figure_names(self) -> list[str]:
        return [name for name, figure in FIGURES.items() if figure.level in self.levels]

    def save(self, folder: str | PathLike[str], *, pdf: bool = False) -> Path | None:
        """Write the figures, tables, report.html and runs.

        Parameters
        ----------
        folder
            Where to write them.
        pdf
            Also save each figure as a PDF.

        Returns
        -------
        Path or None
            The folder, or None if it holds more runs and was left alone.
        """
        with paper_folder(path := folder_path(folder), self.runs, self.seed) as opened:
            if opened is None:
                announce(f"{path} holds more runs of the paper, so it is left as it is.")
                return None
            for name, result in self.results.items():
                result.save(path / DATA / name)
            self.write(opened, pdf)
        return path

    def write(self, folder: Folder, pdf: bool, plot: bool = True) -> None:
        """Put the tables into a locked folder and, with `plot`, the figures and the report."""
        tables = {
            "claims": self.claims,
            "table_s1": self.table_s1,
            "factorial": self.factorial.table if self.factorial else None,
            "combinations": self.combinations,
            "causes": self.causes,
        }
        files = {
            f"{name}.csv": render(table).encode()
            for name, table in tables.items()
            if table is not None
        }
        folder.publish(files, shown_in=[REPORT])
        self.folder = folder.path
        if not plot:
            return
        files, images = {}, {}
        for name, figure in self.figures().items():
            files |= figure_files(name, figure, pdf or f"{name}.pdf" in folder.checksums)
            images[name] = figure, files[f"{name}.png"]
        folder.publish(files | {REPORT: _page(self, images).html().encode()})

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"synergy": self.synergy}

    def overview(self) -> Overview:
        failed = self.contradicted
        lines = [
            *(failed["verdict"].str.capitalize() + ": " + failed["claim"] + "."),
            "claims.csv has each claim.",
        ]
        sections = {
            "The synergy of mutation, the dynamic test and the improving evaluator": self.synergy,
            "The causes of deception in Level 4": self.drivers,
        }
        for heading, sentences in sections.items():
            if sentences:
                lines += ["", heading, *(f"- {sentence}" for sentence in sentences)]
        return Overview("\n".join(self.tally), {}, "\n".join(lines))

    def __repr__(self) -> str:
        return "\n".join([*self.tally, *self.synergy, *self.drivers])


# The report


def _page(found: Findings, images: Mapping[str, tuple[Figure, bytes]]) -> Page:
    """Lay out the report. `images` has each figure with its PNG."""
    page = Page("Reproducing the paper", f"A rerun of {text.SOURCE}.")
    _opening(page, found)
    _synergy(page, found, images)
    if found.causes is not None:
        page.heading("What drives deception")
        page.text(text.CAUSES)
        page.items(found.drivers)
        caption = f"The change in the deceptive ratio since generation 0. {DRIVER_RULE}"
        page.table(found.causes, caption)
    for question, claims in found.claims.groupby("question", sort=False):
        heading, opening = text.QUESTIONS[str(question)]
        page.heading(heading)
        page.text(opening)
        page.text(RULES[str(question)])
        for section, rows in claims.groupby("section", sort=False):
            caption = "Abstract" if section == "abstract" else f"Section {section}"
            page.table(pd.DataFrame({"claim": rows["claim"], "verdict": _verdicts(rows)}), caption)
    page.heading("Figures")
    for name, image in images.items():
        if name != "factorial":
            page.figure(*image, f"Figure {name.removeprefix('fig')}. {FIGURES[name].caption}")
    if found.table_s1 is not None:
        page.heading("Table S1")
        table = found.table_s1.assign(metric=found.table_s1["metric"].map(words)).drop(columns="p")
        quoted = {"paper_difference": "paper's difference", "paper_p_adjusted": "paper's p"}
        page.table(table.rename(columns=quoted), text.TABLE_S1)
    page.heading("Reading the paper beside its runs")
    page.text(text.CREDIT)
    page.items(text.DIFFERENCES)
    return page


def _opening(page: Page, found: Findings) -> None:
    page.heading("Findings")
    page.items(found.tally)
    page.text(introduction(map(metric, HEADLINE)))
    if found.synergy:
        page.text(f"{text.INGREDIENT_TERMS} {found.synergy[0]}")
    page.text("The claims use these terms too:")
    page.items(text.TERMS)
    if len(failed := found.contradicted):
        page.text("These runs speak against the following claims:")
        page.items(failed["claim"] + ": " + _verdicts(failed) + ".")
    page.text(
        f"Levels run: {', '.join(map(str, found.levels))}. Independent runs per setting: "
        f"{found.runs:,}, where the paper has {PAPER_RUNS}, and half as many for heat maps. "
        f"Seed {found.seed}; evocore {__version__}."
    )


def _verdicts(claims: pd.DataFrame) -> list[str]:
    """Put each verdict and its numbers into one phrase, which leaves a narrow screen some room."""
    cells = readable(claims[["verdict", "paper", "ours", "ci_low", "ci_high"]])
    rows = zip(*cells.values(), strict=True)
    return [f"{verdict} (paper {paper}, ours {ours})" for verdict, paper, ours in rows]


def _synergy(page: Page, found: Findings, images: Mapping[str, tuple[Figure, bytes]]) -> None:
    if found.factorial is None or found.combinations is None:
        return
    page.heading("What the synergy needs")
    page.text(text.FACTORIAL)
    page.items(found.synergy)
    page.figure(*images["factorial"], FIGURES["factorial"].caption)
    page.table(in_words(found.combinations), f"Changes from the baseline. {GOAL_RULE}")
    page.table(
        in_words(effects_table(found.factorial)),
        "Main effects (on minus off) and interactions. Above, “clear” means a p below 0.05 after "
        "adjusting for the number of tests; factorial.csv has every p.",
    )
    page.text("These commands give the same effects:")
    flags = " ".join(f"{flag(key)} {off},{on}" for key, (off, on) in FACTORIAL.items())
    sampling = f"--runs {found.runs} --seed {found.seed}"
    page.code(
        f"evocore sweep --preset level4 {flags} \\\n    {sampling} --out f\nevocore effects f"
    )


def in_words(table: pd.DataFrame) -> pd.DataFrame:
    """Put spaces into a table's headers. Those of intervals keep their endings."""
    return table.set_axis(table.columns.str.replace(r"(?<!_ci)_(?!ci_)", " ", regex=True), axis=1)


# The folder


@contextmanager
def paper_folder(path: Path, runs: int, seed: int) -> Iterator[Folder | None]:
    """Lock a reproduction's folder, and mark it complete if the block ends normally.

    Gives None for a complete folder with more runs, which must be left alone.
    """
    wanted = Manifest(command="reproduce", runs=runs, experiment={"seed": seed})
    with open_folder(path, wanted) as folder:
        if folder.manifest.complete and folder.manifest.runs > wanted.runs:
            yield None
            return
        folder.begin(wanted)
        yield folder
        folder.commit(complete=True)


def redraw(folder: Path, pdf: bool) -> None:
    """Draw each level whose experiments are all stored with this number of runs."""
    manifest = read_manifest(folder)
    seed = manifest.experiment["seed"]
    levels: list[int] = []
    results: dict[str, Result] = {}
    for level in LEVELS:
        wanted = plan_experiments([level], manifest.runs, seed)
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
        Reproduction(results, tuple(levels), manifest.runs, seed).write(opened, pdf)


def stored_runs(part: Path) -> int:
    """Count the runs of each cell in a complete result's folder. Return 0 for any other folder."""
    if (part / MANIFEST).is_file() and (found := read_manifest(part)).complete:
        return found.runs
    return 0
