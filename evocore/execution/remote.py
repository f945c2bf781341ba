"""Runs a job on a Dask cluster. Rows and checkpoints come back here, so workers need no disk."""

import asyncio
import pickle
import warnings
from collections import Counter
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from distributed import KilledWorker

from evocore.errors import InputError, JobError
from evocore.execution.budget import Budget, Footprint
from evocore.execution.cluster import Cluster, Worker, patience
from evocore.execution.job import BATCH_SECONDS, Job
from evocore.execution.task import STEP_SECONDS, Task
from evocore.execution.worker import Outcome, work
from evocore.experiment.design import Batch

ROLL_CALL_SECONDS = 1.0
LONG_SECONDS = 4.0
TASKS_PER_SECOND = 20
"""What the client takes in with ease. On a large cluster, tasks lengthen to keep to it."""
BATCHES_PER_THREAD = 4
MOST_LOSSES = 5


class Flight(NamedTuple):
    task: Task
    future: Any
    address: str
    places: int
    ticket: str
    sent: float


def need(footprint: Footprint) -> int:
    """A worker's memory for one run, which may arrive as a checkpoint of its own size."""
    return 2 * (footprint.workspace + footprint.run)


class Dispatcher:
    """Keeps every worker thread busy, with one more task waiting on each worker."""

    def __init__(self, job: Job, cluster: Cluster, budget: Budget, threads: int | None) -> None:
        self.job, self.cluster, self.budget, self.threads = job, cluster, budget, threads
        self.footprint = Footprint.of(job.experiment)
        self.flights: dict[Future[Outcome], Flight] = {}
        self.landed: SimpleQueue[Future[Outcome]] = SimpleQueue()
        self.load: Counter[str] = Counter()
        self.losses: Counter[Batch] = Counter()
        self.called = monotonic()
        self.deserted: float | None = None
        self.experiment: Any = None

    def compute(self) -> None:
        if self.job.left and not all(each.compiled for each in self.cluster.workers.values()):
            self.job.progress.say("The workers are compiling the kernels, which happens once.")
        try:
            while self.job.left:
                if monotonic() - self.called >= ROLL_CALL_SECONDS:
                    self._roll_call()
                    self._follow()
                    self.called = monotonic()
                self._fill()
                with suppress(Empty):
                    self._land(self.landed.get(timeout=STEP_SECONDS))
                self.job.tick()
        finally:
            with suppress(RuntimeError):  # The client's event loop may be gone.
                for fetch in list(self.flights):
                    self._forget(fetch)
                if self.experiment is not None:
                    self.experiment.release()

    def _roll_call(self) -> None:
        try:
            self.cluster.refresh()
        except InputError as error:
            raise JobError(str(error)) from None
        for fetch, flight in list(self.flights.items()):
            if flight.address not in self.cluster.workers and not fetch.done():
                self._retry(self._forget(fetch))
        if self.cluster.workers:
            self.deserted = None
        elif self.deserted is None:
            self.deserted = monotonic()
            self.job.progress.say(f"The cluster has no workers. Waiting {patience():g} s for one.")
        elif monotonic() - self.deserted >= patience():
            kept = " The same command resumes the job." if self.job.pieces else ""
            raise JobError(f"The Dask cluster has had no workers for {patience():g} s.{kept}")

    def _follow(self) -> None:
        """Ask how the long tasks are getting on, which also keeps them going."""
        old = [each for each in self.flights.values() if monotonic() - each.sent >= LONG_SECONDS]
        done = self.cluster.progress({it.address for it in old}, {it.ticket for it in old})
        for flight in old:
            if done.get(flight.ticket):
                self.job.advanced(flight.task.batch, done[flight.ticket])

    def _fill(self) -> None:
        workers = self.cluster.workers
        while free := [key for key, each in workers.items() if self._has_room(key, each)]:
            address = min(free, key=lambda key: self.load[key] / workers[key].threads)
            if not self._send(address, workers[address]):
                return

    def _whole(self, worker: Worker) -> bool:
        """Whether one task gets all of the worker's threads: when runs are few, or large."""
        few = self.job.missing <= len(self.cluster.workers)
        return few or worker.memory < worker.threads * need(self.footprint)

    def _has_room(self, address: str, worker: Worker) -> bool:
        return self.load[address] <= (0 if self._whole(worker) else worker.threads)

    def _send(self, address: str, worker: Worker) -> bool:
        whole = self._whole(worker)
        threads = min(worker.threads, self.threads or worker.threads) if whole else 1
        memory = worker.memory // 2 // (1 if whole else worker.threads)
        everyone = sum(each.threads for each in self.cluster.workers.values())
        seconds = max(BATCH_SECONDS, everyone / TASKS_PER_SECOND)
        parts = BATCHES_PER_THREAD * everyone * len(self.job.experiment.scenarios)
        fitting = (memory - self.footprint.workspace) // 2 // self.footprint.run
        most = max(1, min(self.budget.batch, fitting, self.job.missing * threads // parts))
        if not (task := self.job.take(most, threads, seconds)):
            return False
        if task.state is not None and not isinstance(task.state, dict):  # It is still on the disk.
            task = Task(task.batch, {name: np.array(each) for name, each in task.state.items()})
        room = max(self.footprint.workspace, memory - task.batch.size * self.footprint.run)
        if self.experiment is None or self.experiment.cancelled():
            # Sent once, as it may hold users' data. Unlike scattered data, it outlives a worker.
            self.experiment = self._submit(
                pickle.loads,
                pickle.dumps(self.job.experiment),
                workers=list(self.cluster.workers),
                allow_other_workers=True,
            )
        ticket = uuid4().hex
        arguments = (self.experiment, task, threads, room, 3 * seconds, ticket)
        future = self._submit(work, *arguments, workers=[address])
        # Fetching in the background, since a result that died with its worker would never come.
        fetch = asyncio.run_coroutine_threadsafe(_fetch(future), future.client.loop.asyncio_loop)
        places = worker.threads + 1 if whole else 1
        self.flights[fetch] = Flight(task, future, address, places, ticket, monotonic())
        self.load[address] += places
        fetch.add_done_callback(self.landed.put)
        return True

    def _submit(self, *call: Any, **options: Any) -> Any:
        if self.cluster.client.status != "running":
            self.cluster.refresh()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.cluster.client.submit(*call, pure=False, **options)

    def _land(self, fetch: Future[Outcome]) -> None:
        if fetch not in self.flights:
            return
        address = self.flights[fetch].address
        task = self._forget(fetch)
        try:
            outcome = fetch.result()
        except (CancelledError, KilledWorker, OSError):
            self._roll_call()
            self._retry(task)
            return
        except Exception as error:
            raise JobError(f"A task failed on the Dask worker at {address}: {error!r}") from error
        self.losses.pop(task.batch, None)
        self.job.timed(task, outcome.done, outcome.seconds)
        if outcome.output is not None:
            self.job.finish(task.batch, outcome.output)
        elif outcome.state is not None:
            self.job.checkpoint(task.batch, outcome.state)
            self.job.advanced(task.batch, outcome.done)
            self.job.started.append(Task(task.batch, outcome.state))

    def _forget(self, fetch: Future[Outcome]) -> Task:
        flight = self.flights.pop(fetch)
        self.load[flight.address] -= flight.places
        fetch.cancel()
        flight.future.release()
        return flight.task

    def _retry(self, task: Task) -> None:
        self.losses[task.batch] += 1
        if self.losses[task.batch] >= MOST_LOSSES:
            raise JobError(
                f"{MOST_LOSSES} Dask workers in a row were lost on the same runs. Their logs may "
                "say why; the usual cause is too little memory."
            )
        self.job.started.append(task)


async def _fetch(future: Any) -> Outcome:
    outcome: Outcome = await future
    return outcome
