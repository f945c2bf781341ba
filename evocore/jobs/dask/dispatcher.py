"""Runs a job on a Dask cluster. Rows and checkpoints come back here, so workers need no disk."""

import pickle
import warnings
from collections import Counter
from time import monotonic, sleep
from typing import Any

from evocore.errors import InputError, JobError, PluginError
from evocore.experiment.design import Batch
from evocore.jobs.budget import Budget, Footprint
from evocore.jobs.dask.on_worker import work
from evocore.jobs.dask.workers import Worker, Workers, distributed, patience
from evocore.jobs.job import Job
from evocore.jobs.task import Outcome, Task

ROLL_CALL_SECONDS = 1.0
TASK_SECONDS = 3.0
"""Long beside the journey of a task and its rows, during which the worker waits."""
TASKS_PER_SECOND = 20
"""What the client takes in with ease. On a large cluster, tasks lengthen to keep to it."""
TASKS_PER_WORKER = 4
MOST_LOSSES = 5


class Dispatcher:
    """Gives each worker one task at a time, which uses all of its threads."""

    def __init__(self, job: Job, workers: Workers, budget: Budget, threads: int | None) -> None:
        self.job, self.workers, self.budget, self.threads = job, workers, budget, threads
        self.client, self.footprint = workers.client, Footprint.of(job.experiment)
        self.busy: dict[str, tuple[Task, Any]] = {}
        """Each busy worker's task and its future, by address."""
        self.landed = distributed.as_completed(
            loop=self.client.loop, with_results=True, raise_errors=False
        )
        self.losses: Counter[Batch] = Counter()
        self.deserted: float | None = None
        self.experiment: Any = None

    def compute(self) -> None:
        if self.job.left and not all(each.compiled for each in self.workers.fit.values()):
            self.job.progress.say("The workers are compiling the kernels, which happens once.")
        called = monotonic()
        try:
            with self.job.running():
                while self.job.left:
                    for address in self.workers.fit.keys() - self.busy.keys():
                        self._send(address, self.workers.fit[address])
                    sleep(0.01)
                    for future, outcome in self.landed.next_batch(block=False):
                        self._land(future, outcome)
                    if monotonic() - called >= ROLL_CALL_SECONDS:
                        self._roll_call()
                        called = monotonic()
        finally:
            if self.client.status == "running":
                for address in list(self.busy):
                    self._free(address)
                if self.experiment:
                    self.experiment.release()

    def _roll_call(self) -> None:
        """Notice the workers that have come or gone."""
        try:
            self.workers.refresh()
        except InputError as error:
            raise JobError(str(error)) from None
        for address in self.busy.keys() - self.workers.fit.keys():
            self._retry(self._free(address))
        self.job.tick()
        if self.workers.fit:
            self.deserted = None
        elif self.deserted is None:
            self.deserted = monotonic()
            self.job.progress.say(f"The cluster has no workers. Waiting {patience():g} s for one.")
        elif monotonic() - self.deserted >= patience():
            kept = " The same command resumes the job." if self.job.pieces else ""
            raise JobError(f"The Dask cluster has had no workers for {patience():g} s.{kept}")

    def _send(self, address: str, worker: Worker) -> None:
        count, footprint = len(self.workers.fit), self.footprint
        threads, memory = min(worker.threads, self.threads or worker.threads), worker.memory // 2
        seconds = max(TASK_SECONDS, count / TASKS_PER_SECOND)
        # A small job is shared among all the workers, and each has runs for all its threads.
        share = max(
            self.job.missing // (TASKS_PER_WORKER * count), min(threads, self.job.missing // count)
        )
        fitting = (memory - footprint.workspace) // 2 // footprint.run
        most = max(1, min(self.budget.batch, fitting, share))
        if not (task := self.job.take(most, threads, seconds)):
            return
        if self.experiment is None or self.experiment.cancelled():
            # Sent once, as it may hold users' data. Unlike scattered data, it outlives a worker.
            data = pickle.dumps(self.job.experiment)
            self.experiment = self._submit(address, pickle.loads, data, allow_other_workers=True)
        room = max(footprint.workspace, memory - task.batch.size * footprint.run)
        arguments = (self.experiment, task, threads, room, 2 * seconds)
        self.busy[address] = task, self._submit(address, work, *arguments)
        self.landed.add(self.busy[address][1])

    def _submit(self, address: str, *call: Any, **options: Any) -> Any:
        with self.workers.contact(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(*call, pure=False, workers=[address], **options)

    def _land(self, future: Any, outcome: Any) -> None:
        address = next((key for key, (_, it) in self.busy.items() if it is future), None)
        if address is None:
            return
        task = self._free(address)
        if isinstance(outcome, Outcome):
            self.losses.pop(task.batch, None)
            self.job.receive(task, outcome)
        elif isinstance(outcome, tuple) and not isinstance(outcome[1], distributed.KilledWorker):
            if isinstance(outcome[1], PluginError):
                raise outcome[1]
            raise JobError(f"A task failed on the Dask worker at {address}: {outcome[1]!r}")
        else:
            self._roll_call()
            self._retry(task)

    def _free(self, address: str) -> Task:
        task, future = self.busy.pop(address)
        future.release()
        return task

    def _retry(self, task: Task) -> None:
        self.losses[task.batch] += 1
        if self.losses[task.batch] >= MOST_LOSSES:
            raise JobError(
                f"{MOST_LOSSES} Dask workers in a row were lost on the same runs. Their logs may "
                "say why; the usual cause is too little memory."
            )
        self.job.started.append(task)
