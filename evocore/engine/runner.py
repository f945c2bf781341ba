"""Simulates a batch of runs, pausing between generations for progress and checkpoints."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.engine.cells import count_records, derive_sizes, largest_sizes, recording_options
from evocore.engine.mixture import mixture_table
from evocore.engine.sharing import share
from evocore.engine.threads import call_on_threads, prange_threads
from evocore.engine.workspace import (
    as_words,
    judge_panels,
    make_workspace,
    plugin_words,
    setting_words,
    thread_bytes,
    workspace_bytes,
)
from evocore.errors import JobError
from evocore.experiment.experiment import Batch, Cells, Experiment
from evocore.experiment.tables import BELIEF_NAME, Columns, Tables
from evocore.kernels.constants import BLOCK, METRIC, STEP
from evocore.kernels.evolution import work
from evocore.kernels.state import Cell, Run, Workload
from evocore.metrics import METRICS, SHARE
from evocore.plugins.compiling import is_plain
from evocore.plugins.running import Connection

_WORKLOAD_STATE = ("next_task", "chunk", "final", "history", "pool")
_UNSAVED = (
    *("threads", "halted", "holdout_intact", "given.", "roulette.", "ranking."),
    *("hooks.addresses", "hooks.streams", "hooks.settable"),
)
"""The parts of a workspace that a checkpoint leaves out, since they are made again."""
_RUN_STATE = [path for path, _, _ in Run.leaves() if not path.startswith(_UNSAVED)]


class Runner:
    """A batch of runs in progress.

    Small runs go side by side, with a workspace and a thread each. Large ones go one after
    another, in one workspace that has all the threads.
    """

    def __init__(
        self,
        experiment: Experiment,
        batch: Batch,
        threads: int,
        memory: int | None = None,
        editable: bool = False,
    ) -> None:
        self._batch, self._size = PackedBatch(experiment, batch, editable), batch.size
        self._plugin = self._batch.parameters.plugin
        self._threads = threads = 1 if self._plugin and is_plain(self._plugin) else threads
        self.workload, sizes = self._batch.workload, self._batch.sizes
        self._tasks = tasks = self._batch.groups * len(batch.replicates)
        workspaces, run_threads = min(threads, tasks), prange_threads(threads)
        if threads > 1 and memory is not None:
            needed = workspace_bytes(sizes)
            workspaces = max(1, min(workspaces, memory // needed))
            run_threads = max(1, min(run_threads, 1 + (memory - needed) // thread_bytes(sizes)))
        # Sharing a run pays once its blocks can occupy more threads than whole runs would.
        speedup_shared = min(run_threads, sizes["slots"] // (2 * BLOCK))
        speedup_side_by_side = tasks / -(-tasks // workspaces)
        if 0.9 * speedup_shared > speedup_side_by_side:
            self._open(1, run_threads)
        else:
            self._open(workspaces, 1)
        # Neighbouring tasks share a world, so a workspace takes several.
        self.workload.chunk = max(
            1, min(self._batch.groups, tasks // (16 * workspaces * (1 + 3 * sizes["varies"])))
        )

    def _open(self, workspaces: int, threads: int) -> None:
        batch = self._batch
        self.workspaces = [
            make_workspace(batch.parameters, batch.sizes, threads) for _ in range(workspaces)
        ]
        self._hooks = [
            (Connection(self._plugin, run), run) for run in self.workspaces if self._plugin
        ]

    def advance(self, seconds: float, waiting: Callable[[], None] = lambda: None) -> bool:
        """Work for about this long, and pause between generations. Return True if all is done."""

        def pause() -> None:
            self.workload.pause = True

        self.workload.pause, count = seconds <= 0, min(self._threads, len(self.workspaces))
        shares = [self.workspaces[first::count] for first in range(count)]
        call_on_threads(partial(work, self.workload), shares, seconds, pause, waiting)
        for connection, run in self._hooks:
            if run.halted:
                connection.raise_failure(self._batch.name_of(run))
                # Another job's interruption has stopped the hook.
                run.halted = False
        return self._unfinished() == 0

    def _unfinished(self) -> int:
        """Count the tasks left. A task is one replicate of cells that share an evolution."""
        claimed = sum(max(run.last_task - run.task, 0) for run in self.workspaces)
        return int(claimed + max(self._tasks - self.workload.next_task[0], 0))

    @property
    def done(self) -> float:
        """Runs finished so far, with the finished fraction of those in flight."""
        busy = (run for run in self.workspaces if run.step != STEP.begin)
        fractions = sum(run.generation / run.setting.generations for run in busy)
        return float((self._tasks - self._unfinished() + fractions) * self._size / self._tasks)

    def output(self) -> Tables:
        return self._batch.output()

    def state(self) -> dict[str, NDArray[Any]]:
        """Return a checkpoint for `restore`, as views that are valid until the next `advance`."""
        if any(
            run.halted or any(scratch.fault for scratch in run.scratch) for run in self.workspaces
        ):
            raise JobError("A run was interrupted again before it had come to a halt.")
        state = {
            f"workload.{name}": np.asarray(getattr(self.workload, name)) for name in _WORKLOAD_STATE
        }
        for number, run in enumerate(self.workspaces):
            slots, listed = slice(run.genotypes.used), slice(run.population.size)
            births = slice(run.births.count if run.step == STEP.mutate else 0)
            used: dict[str, Any] = {
                "genotypes.genomes": slots,
                "genotypes.traits": slots,
                "genotypes.free": slice(run.genotypes.free_count),
                "population.slot": (..., listed),
                "population.count": (..., listed),
                "population.founder": (..., listed),
                "population.struck": listed,
                "births.parent": births,
                "births.mate": births,
                "births.position": births,
            }
            for path in _RUN_STATE:
                state[f"{number}.{path}"] = np.asarray(attrgetter(path)(run))[used.get(path, ...)]
        return state

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Continue from a checkpoint of the same batch, which may have had other threads."""
        saved = len({key.partition(".")[0] for key in state}) - 1
        if saved > len(self.workspaces):
            self._open(saved, 1)
        for key in state:
            (first, *path, name), value = key.split("."), state[key]
            owner: Any = self.workload if first == "workload" else self.workspaces[int(first)]
            for part in path:
                owner = getattr(owner, part)
            if value.ndim:
                getattr(owner, name)[tuple(map(slice, value.shape))] = value
            else:
                setattr(owner, name, value)


class PackedBatch:
    """Packs a batch into the kernels' `Workload`, and unpacks its output into tables."""

    def __init__(self, experiment: Experiment, batch: Batch, editable: bool = False) -> None:
        self._experiment, self._batch, self._sampling = experiment, batch, experiment.sampling
        self._metrics, self._metric = experiment.metrics, experiment.metric
        recorded = self._sampling.trajectories
        self._recorded = [
            name for name in self._metrics if recorded and not self._metric(name).per_run
        ]
        count, replicates = len(batch.cells), len(batch.replicates)
        self.parameters = p = experiment.cells(batch.cells)
        derived = derive_sizes(Cells(p | recording_options(experiment, editable)))
        self.sizes = largest_sizes(derived)

        self._records = np.full(count, derived.records)
        ends = np.cumsum(self._records) * replicates
        repeats = experiment.repeats[batch.cells.start : batch.cells.stop]
        sharing = share(p, derived, repeats, self._sampling.independent)
        derived |= sharing.fields | {"first_record": ends - self._records * replicates}
        derived["first_judge"] = judge_panels(p)[1]
        self.groups = len(sharing.groups) - 1

        clusters = experiment.scenario_of(batch.cells.start).cluster_names
        readings = {SHARE + name: METRIC.shares + i for i, name in enumerate(clusters)}
        readings |= {name: getattr(METRIC, name) for name in METRICS}
        own = [hook.name for hook in p.plugin.of_kind("metric")] if p.plugin else []
        readings |= {name: METRIC.shares + len(clusters) + i for i, name in enumerate(own)}
        keeps_pool = experiment.cell_count == 1 and batch.replicates.start == 0
        self.workload = workload = Workload({})
        workload.settings, workload.cells = setting_words(p, count), as_words(Cell, derived, count)
        workload.mixtures, workload.order, workload.groups = (
            mixture_table(p, count),
            sharing.order,
            sharing.groups,
        )
        workload.own = plugin_words(p, count)
        workload.reported = np.array([readings.get(name, -1) for name in self._metrics])
        workload.recorded = np.array([readings.get(name, -1) for name in self._recorded])
        workload.final = np.zeros((batch.size, len(self._metrics)))
        workload.history = np.zeros((len(self._recorded), ends[-1]))
        workload.pool = np.zeros((4 * keeps_pool, self.sizes["beliefs"]))
        workload.seed, workload.record_every = self._sampling.seed, self._sampling.record_every
        workload.first_replicate, workload.replicates = batch.replicates.start, replicates

    def name_of(self, run: Run) -> str:
        """Name the run in a workspace, for an error message."""
        order, groups = self.workload.order, self.workload.groups
        cell = self._batch.cells[order[groups[run.task % self.groups]]]
        levels = [f"{key} = {level}" for key, level in self._experiment.describe_cell(cell).items()]
        where = f" ({', '.join(levels)})" if levels else ""
        return f"replicate {self._batch.replicates[run.replicate]}{where}"

    def output(self) -> Tables:
        """The batch's tables. Those that were not recorded are empty."""
        cells, replicates = (np.arange(side.start, side.stop) for side in self._batch)
        runs = {"cell": cells.repeat(len(replicates)), "replicate": np.tile(replicates, len(cells))}
        trajectories, pool = {}, {}
        if self._recorded:
            lengths = self._records.repeat(len(replicates))
            trajectories = {name: column.repeat(lengths) for name, column in runs.items()}
            trajectories["generation"] = self._generations(len(replicates))
            trajectories |= self._columns(self._recorded, self.workload.history)
        if len(self.workload.pool):
            names = ("value", "alignment", "cluster", "frequency")
            pool = dict(zip(names, self.workload.pool, strict=True))
            pool["cluster"] = pool["cluster"].astype(np.int32)
            if self.parameters.name_column:
                pool = {BELIEF_NAME: np.arange(len(pool["value"]))} | pool
        runs |= self._columns(self._metrics, self.workload.final.T.copy())
        return {"runs": runs, "trajectories": trajectories, "pool": pool}

    def _generations(self, replicates: int) -> NDArray[np.int64]:
        """The `generation` column of the trajectories."""
        every = self._sampling.record_every

        @cache
        def of_cell(generations: int) -> NDArray[np.int64]:
            kept = np.minimum(np.arange(count_records(generations, every)) * every, generations - 1)
            return np.tile(kept, replicates)

        parts = list(
            map(of_cell, np.full(len(self._records), self.parameters.generations).tolist())
        )
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def _columns(self, names: Any, rows: NDArray[np.float64]) -> Columns:
        return {
            name: row.astype(np.int64) if self._metric(name).whole else row
            for name, row in zip(names, rows, strict=True)
        }
