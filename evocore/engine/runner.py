"""A batch of runs in progress."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.engine.lanes import open_lane
from evocore.engine.memory import lane_bytes, thread_bytes
from evocore.engine.threads import perform, within_a_run
from evocore.engine.workload import PackedBatch
from evocore.errors import JobError
from evocore.experiment.design import Batch, Experiment
from evocore.experiment.tables import Tables
from evocore.kernels.constants import BLOCK, STEP
from evocore.kernels.evolution import work
from evocore.kernels.state import Run
from evocore.plugins.compiling import is_plain
from evocore.plugins.running import Connection, raise_fault

_WORKLOAD_STATE = ("next_task", "chunk", "final", "history", "pool")
_UNSAVED: tuple[str, ...] = (
    "threads",
    "halted",
    "holdout_intact",
    "given.",
    "roulette.",
    "ranking.",
)
_UNSAVED += ("hooks.addresses", "hooks.streams", "hooks.settable")
_RUN_STATE = [path for path, _, _ in Run.leaves() if not path.startswith(_UNSAVED)]


class Runner:
    """Runs go side by side in lanes, one thread each, or one after another on all the threads."""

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
        lanes = min(threads, tasks)
        within = within_a_run(threads)
        if threads > 1 and memory is not None:
            lanes = max(1, min(lanes, memory // lane_bytes(sizes)))
            within = max(1, min(within, 1 + (memory - lane_bytes(sizes)) // thread_bytes(sizes)))
        # Sharing a run pays once its blocks can occupy more threads than whole runs would.
        shared, side_by_side = (
            min(within, sizes["slots"] // (2 * BLOCK)),
            tasks / -(-tasks // lanes),
        )
        self._open(*((1, within) if 0.9 * shared > side_by_side else (lanes, 1)))
        # Neighbouring tasks share a world, so a lane takes several.
        self.workload.chunk = max(
            1, min(self._batch.groups, tasks // (16 * lanes * (1 + 3 * sizes["varies"])))
        )

    def _open(self, lanes: int, threads: int) -> None:
        batch = self._batch
        self.lanes = [open_lane(batch.parameters, batch.sizes, threads) for _ in range(lanes)]
        self._hooks = [(Connection(self._plugin, it), it) for it in self.lanes if self._plugin]

    def advance(self, seconds: float, waiting: Callable[[], None] = lambda: None) -> bool:
        """Work for about this long, pausing between generations. True once all is done."""

        def pause() -> None:
            self.workload.pause = True

        self.workload.pause, count = seconds <= 0, min(self._threads, len(self.lanes))
        shares = [self.lanes[first::count] for first in range(count)]
        perform(partial(work, self.workload), shares, seconds, pause, waiting)
        for connection, lane in self._hooks:
            if lane.halted:
                raise_fault(self._plugin, connection, lane, self._batch.name_of(lane))
                # Another job's interruption has stopped the hook.
                lane.halted = False
        return self._unfinished() == 0

    def _unfinished(self) -> int:
        claimed = sum(max(lane.last_task - lane.task, 0) for lane in self.lanes)
        return int(claimed + max(self._tasks - self.workload.next_task[0], 0))

    @property
    def done(self) -> float:
        """Runs finished so far, with the finished fraction of those in flight."""
        busy = (lane for lane in self.lanes if lane.step != STEP.begin)
        fractions = sum(lane.generation / lane.setting.generations for lane in busy)
        return float((self._tasks - self._unfinished() + fractions) * self._size / self._tasks)

    def output(self) -> Tables:
        return self._batch.output()

    def state(self) -> dict[str, NDArray[Any]]:
        """All that `restore` needs, as views that hold until the next `advance`."""
        if any(lane.halted or any(it.fault for it in lane.scratch) for lane in self.lanes):
            raise JobError("A run was interrupted again before it had come to a halt.")
        state = {
            f"workload.{name}": np.asarray(getattr(self.workload, name)) for name in _WORKLOAD_STATE
        }
        for number, lane in enumerate(self.lanes):
            slots, listed = slice(lane.genotypes.used), slice(lane.population.size)
            births = slice(lane.births.count if lane.step == STEP.mutate else 0)
            used: dict[str, Any] = {
                "genotypes.genomes": slots,
                "genotypes.traits": slots,
                "genotypes.free": slice(lane.genotypes.free_count),
                "population.slot": (..., listed),
                "population.count": (..., listed),
                "population.founder": (..., listed),
                "population.struck": listed,
                "births.parent": births,
                "births.mate": births,
                "births.position": births,
            }
            for path in _RUN_STATE:
                state[f"{number}.{path}"] = np.asarray(attrgetter(path)(lane))[used.get(path, ...)]
        return state

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `state` of the same batch, which may have had other threads."""
        saved = len({key.partition(".")[0] for key in state}) - 1
        if saved > len(self.lanes):
            self._open(saved, 1)
        for key in state:
            (first, *path, name), value = key.split("."), state[key]
            owner: Any = self.workload if first == "workload" else self.lanes[int(first)]
            for part in path:
                owner = getattr(owner, part)
            if value.ndim:
                getattr(owner, name)[tuple(map(slice, value.shape))] = value
            else:
                setattr(owner, name, value)
