"""Runs the paper's experiments. The package `paper` has its settings, claims and figures."""

from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from evocore.studies.options import DryRun, JobOptions, Out, default_folder
from evocore.studies.study import plan, study
lazy from evocore.execution.executor import executor
lazy from evocore.execution.progress import Progress, reporter
lazy from evocore.execution.resources import estimate
lazy from evocore.paper.experiments import Levels, chosen_levels, plan_experiments
lazy from evocore.store.shards import Reuse
lazy from evocore.studies.execute import execute
lazy from evocore.studies.reproduction import DATA, Reproduction, paper_folder, redraw, stored_runs


def _redraw(folder: Path, pdf: bool) -> None:
    """Call `redraw`. Naming it in the decorator would import matplotlib for `--help`."""
    redraw(folder, pdf)


@study(redraw=_redraw)
def reproduce(
    out: Out = None,
    *,
    runs: int = 50,
    level: Levels = None,
    seed: int = 0,
    plot: bool = True,
    pdf: bool = False,
    export: str | PathLike[str] | None = None,
    threads: int | None = None,
    client: object = None,
    progress: Progress | bool | None = None,
    dry_run: bool = False,
) -> Reproduction:
    """Reproduce the whole paper, and check its claims.

    Gives its figures, Table S1, a verdict on each claim, the data behind them and a report.

    Parameters
    ----------
    runs : N
        Runs per setting; heat maps get half as many, as in the paper.
    level : N,N
        Only these of the paper's levels, 0 to 4.
    seed : N
        Seed of all random numbers.
    out, plot, pdf, export, threads, client, progress, dry_run
        As for `run`, except that a folder gets its figures unless `plot` is False.

    Returns
    -------
    Reproduction
        The claims with their verdicts, and the results behind them.

    Examples
    --------
    $ evocore reproduce --runs 200 --out paper

    >>> evocore.reproduce(level=2, runs=4).levels
    (2,)
    """
    levels, seeded = chosen_levels(level), plan("run", runs=runs, seed=seed)
    runs, seed = seeded.sampling.runs, seeded.sampling.seed
    experiments = plan_experiments(levels, runs, seed)
    job = JobOptions(threads, client, progress, out, plot, pdf, export)
    path = job.folder(default_folder(seeded, "reproduce"))
    if dry_run:
        return DryRun.of(experiments.values(), path, job)  # type: ignore[return-value]
    with ExitStack() as stack:
        whole = _Overall(
            stack.enter_context(reporter(progress)),
            sum(experiment.run_count for experiment in experiments.values()),
        )
        largest = max(experiments.values(), key=lambda experiment: estimate(experiment).memory)
        with executor(largest, threads, client, whole):
            pass  # Whatever would be refused is refused before the folder is made.
        folder = stack.enter_context(paper_folder(path, runs, seed)) if path else None
        results = {}
        for name, experiment in experiments.items():
            part = path and path / DATA / name
            if part and not folder and stored_runs(part) < experiment.sampling.runs:
                part = None  # A folder with more runs is read, and never added to.
            results[name] = execute(
                experiment, threads=threads, out=part, client=client, progress=whole
            )
            whole.finished += experiment.run_count
        if stored := whole.total - sum(result.computed for result in results.values()):
            whole.say(f"{stored:,} of the {whole.total:,} runs were already stored.")
        reproduction = Reproduction(results, levels, runs, seed)
        if folder:
            whole.say("Drawing the figures and the report." if plot else "Writing the tables.")
            reproduction.write(folder, pdf, plot)
        elif path:
            whole.say(f"{path} holds more runs, and is left as it is.")
    if export is not None:
        reproduction.export(export)
    return reproduction


class _Overall:
    """Reports each experiment's progress as a part of the whole."""

    def __init__(self, progress: Progress, total: int) -> None:
        self.progress, self.total, self.finished = progress, total, 0

    def update(self, done: float, total: int) -> None:
        self.progress.update(self.finished + done, self.total)

    def say(self, message: str) -> None:
        if not isinstance(message, Reuse):
            self.progress.say(message)
