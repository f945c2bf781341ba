"""The command that runs the paper's experiments."""

from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike

from evocore.api.planning import plan
from evocore.api.simulate import execute
from evocore.errors import InputError
from evocore.execution.executor import executor
from evocore.execution.progress import Progress, reporter
from evocore.execution.resources import estimate
from evocore.files import folder_path
from evocore.paper.experiments import PAPER_RUNS, Levels, chosen_levels, plan_reproduction
from evocore.paper.reproduction import DATA, Reproduction, paper_folder, stored_runs
from evocore.store.shards import Reuse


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
    with ExitStack() as stack:
        whole = _Overall(
            stack.enter_context(reporter(progress)),
            sum(each.run_count for each in experiments.values()),
        )
        largest = max(experiments.values(), key=lambda it: estimate(it).memory)
        with executor(largest, threads, client, whole):
            pass  # Whatever would be refused is refused before the folder is made.
        path = None if out is None else folder_path(out)
        folder = stack.enter_context(paper_folder(path, sampling)) if path else None
        results = {}
        for name, experiment in experiments.items():
            part = path and path / DATA / name
            if part and not folder and stored_runs(part) < experiment.sampling.runs:
                part = None  # A folder with more runs is read, and never added to.
            results[name] = execute(
                experiment, threads=threads, out=part, client=client, progress=whole
            )
            whole.finished += experiment.run_count
        if stored := whole.total - sum(each.computed for each in results.values()):
            whole.say(f"{stored:,} of the {whole.total:,} runs were already stored.")
        reproduction = Reproduction(results, levels, sampling)
        if folder:
            whole.say("Drawing the figures and the report." if plot else "Writing the tables.")
            reproduction.write(folder, pdf, plot)
        elif path:
            whole.say(f"{path} holds more runs, and is left as it is.")
    return reproduction


@dataclass
class _Overall:
    """Reports each experiment's progress as a part of the whole."""

    progress: Progress
    total: int
    finished: int = 0

    def update(self, done: float, total: int) -> None:
        self.progress.update(self.finished + done, self.total)

    def say(self, message: str) -> None:
        if not isinstance(message, Reuse):
            self.progress.say(message)
