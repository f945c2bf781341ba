"""A batch of runs in progress."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evocore.engine.job import BatchJob
from evocore.engine.memory import lane_bytes
from evocore.engine.output import Output
from evocore.engine.threads import evolution, usable, using
from evocore.engine.watch import pausing
from evocore.experiment.design import Batch, Experiment
from evocore.kernels.blocks import launch
from evocore.kernels.constants import BLOCK
from evocore.kernels.jit import address, invoke
from evocore.kernels.layout import Memory
from evocore.kernels.state import Run, Scratch

_JOB_STATE = ("next_task", "chunk", "final", "history", "pool")
_BETWEEN_STEPS = [
    f"roulette.{name}" for name in ("clones", "mutants", "order", "parent", "position")
]


class Simulation:
    """Runs go side by side in lanes, one thread each, or one after another on all the threads."""

    def __init__(
        self, experiment: Experiment, batch: Batch, threads: int, memory: int | None = None
    ) -> None:
        self._batch, self._size = BatchJob(experiment, batch), batch.size
        self.job, sizes = self._batch.memory, self._batch.sizes
        self._threads = threads = usable(threads)
        lanes = min(threads, batch.size)
        if lanes > 1 and memory is not None:
            lanes = max(1, min(lanes, memory // lane_bytes(sizes)))
        # Sharing a run pays once its blocks can occupy more threads than whole runs would.
        shared = min(threads, sizes["slots"] // (2 * BLOCK))
        side_by_side = batch.size / -(-batch.size // lanes)
        self._open(*((1, threads) if 0.9 * shared > side_by_side else (lanes, 1)))
        chunk = (
            min(len(batch.cells), batch.size // (16 * lanes)) if self._batch.shares_worlds else 1
        )
        self.job["chunk"] = max(chunk, 1)

    def _open(self, lanes: int, crew: int) -> None:
        self.lanes = [Memory(Run, self._batch.sizes) for _ in range(lanes)]
        self._crews = [
            [Memory(Scratch, self._batch.sizes) for _ in range(crew)] for _ in self.lanes
        ]
        for lane, members in zip(self.lanes, self._crews, strict=True):
            lane.share({"crew": [scratch.address for scratch in members]})
        self.job.share({"lanes": [lane.address for lane in self.lanes]})

    def advance(self, seconds: float) -> bool:
        """Work for about this long, pausing between generations. True once all is done."""
        lanes = len(self.lanes)
        with using(min(self._threads, lanes * len(self._crews[0]))), pausing(self.job, seconds):
            if lanes > 1 and self._threads > 1:
                invoke(launch, address(evolution.work), self.job.address, lanes)
            else:
                for lane in range(lanes):
                    invoke(evolution.work, self.job.address, lane)
        return self._unfinished() == 0

    def perform(self, step: Callable[[Run], None]) -> None:
        """Do one stage of the model on the run in the first lane."""
        with using(len(self._crews[0])):
            invoke(step, self.lanes[0].address)

    def _unfinished(self) -> int:
        waiting = sum(max(lane["last_task"] - lane["next_task"], 0) for lane in self.lanes)
        unclaimed = max(self._size - self.job["next_task"], 0)
        return int(unclaimed + waiting + sum(lane["busy"] for lane in self.lanes))

    @property
    def done(self) -> float:
        """Runs finished so far, with the finished fraction of those in flight."""
        busy = (lane for lane in self.lanes if lane["busy"])
        fractions = sum(lane["generation"] / lane["setting.generations"] for lane in busy)
        return float(self._size - self._unfinished() + fractions)

    def output(self) -> Output:
        return self._batch.output()

    def state(self) -> dict[str, NDArray[Any]]:
        """All that `restore` needs, as views that hold until the next `advance`."""
        state = {f"job.{path}": np.asarray(self.job[path]) for path in _JOB_STATE}
        for number, lane in enumerate(self.lanes):
            slots = slice(lane["genotypes.used"])
            used: dict[str, Any] = dict.fromkeys(_BETWEEN_STEPS, slice(0))
            used["genotypes.genomes"], used["genotypes.traits"] = slots, (slice(None), slots)
            used["genotypes.free"] = slice(lane["genotypes.free_count"])
            used["roulette.wheel"] = slice(lane["population.size"])
            for name in ("slot", "count", "founder"):
                used[f"population.{name}"] = slice(None), slice(lane["population.size"])
            for path in Run.leaves.keys() - {"crew"}:
                value = np.asarray(lane[path], Run.leaves[path].type)
                state[f"{number}.{path}"] = value[used[path]] if path in used else value
        return state

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `state` of the same batch, which may have had other threads."""
        saved = len({key.partition(".")[0] for key in state}) - 1
        if saved > len(self.lanes):
            self._open(saved, 1)
        for key in state:
            owner, _, path = key.partition(".")
            memory, value = self.job if owner == "job" else self.lanes[int(owner)], state[key]
            if value.ndim:
                memory[path][tuple(map(slice, value.shape))] = value
            else:
                memory[path] = value.item()
