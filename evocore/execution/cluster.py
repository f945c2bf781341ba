"""Runs a job on a Dask cluster. Rows and checkpoints come back here, so workers need no disk."""

import asyncio
import pickle
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from time import monotonic, sleep
from typing import Any, NamedTuple

from evocore.engine import ENGINE_VERSION
from evocore.errors import InputError, JobError, PluginError
from evocore.execution.batches import CheckpointTimer, Outcome, Task, simulate
from evocore.execution.job import Job
from evocore.execution.resources import USABLE, Budget, Footprint, available_memory, usable_threads
from evocore.experiment.experiment import Batch, Experiment
from evocore.files import format_bytes
from evocore.kernels.cache import fingerprint, is_compiled
from evocore.version import __version__
lazy from evocore.engine.runner import Runner

try:
    import dask.config
    import distributed
    from distributed.comm.addressing import resolve_address
except ModuleNotFoundError:
    raise InputError(
        'A cluster needs Dask. In a clone of evocore, run: pip install ".[dask]"'
    ) from None

STRAGGLER_SECONDS = 3
"""How long a job's start waits for the other workers once one has answered."""
CONNECT_SECONDS = 10
TIMEOUT_SECONDS = 20
REFRESH_SECONDS = 1.0
TASK_SECONDS = 3.0
"""A task's usual length, which must be long beside the time that it takes to send it."""
TASKS_PER_SECOND = 20
"""The most that the client should receive. On a large cluster, tasks lengthen to keep to it."""
TASKS_PER_WORKER = 4
MAX_LOSSES = 5
NETWORK_SPEED = 100e6
"""Bytes a second for a checkpoint's journey to the client and back."""
BELOW_SPILLING = 0.7
"""The share of a worker's memory limit that is used. Above it, Dask spills and then pauses."""


class Worker(NamedTuple):
    """What a worker has to offer: threads, spare bytes, and whether its kernels are compiled."""

    threads: int
    memory: int
    compiled: bool


class Workers:
    """A cluster's workers. Those that pass a check of versions and memory are `ready`."""

    def __init__(self, client: Any, need: int) -> None:
        self.client, self._need = client, need
        self.ready: dict[str, Worker] = {}
        self._address = client.scheduler.address
        self._queries: dict[str, Future[Any]] = {}

    def check_at_start(self) -> None:
        """Check the workers before the job starts. A silent one is checked when it answers."""
        self.refresh()
        wait(self._queries.values(), 0 if self.ready else _timeout(), FIRST_COMPLETED)
        wait(self._queries.values(), STRAGGLER_SECONDS)
        self.refresh()

    def close(self) -> None:
        with suppress(RuntimeError):  # The client's event loop may be gone.
            for query in self._queries.values():
                query.cancel()

    def refresh(self) -> None:
        """Forget workers that have left, query new ones, and check the answers that are in."""
        with self.connected():
            threads = self.client.nthreads(callback_timeout=_timeout())
        self.ready = {key: worker for key, worker in self.ready.items() if key in threads}
        for address in threads.keys() - self.ready.keys() - self._queries.keys():
            self._queries[address] = self._query(address)
        for address in [key for key, query in self._queries.items() if query.done()]:
            answer = self._queries.pop(address).result()
            # A worker that cannot be reached is leaving, or will be asked again.
            if address in threads and not isinstance(answer, OSError):
                self._check(address, answer)
                self.ready[address] = Worker(threads[address], answer["memory"], answer["compiled"])

    def _query(self, address: str) -> Future[Any]:
        """Ask one worker to describe itself. Asking several at once would wait for the slowest."""

        async def answer() -> Any:
            try:
                asked = self.client.run(describe_worker, workers=[address], on_error="return")
                return (await asked)[address]
            except OSError as error:
                return error

        with self.connected():
            return asyncio.run_coroutine_threadsafe(answer(), self.client.loop.asyncio_loop)

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Turn a lost connection to the scheduler into a `JobError`."""
        lost = JobError(f"Lost contact with the Dask scheduler at {self._address}.")
        if self.client.status != "running":
            raise lost
        try:
            yield
        except OSError as error:
            raise lost from error

    def _check(self, address: str, answer: Any) -> None:
        if isinstance(answer, Exception):
            raise InputError(f"The Dask worker at {address} cannot run evocore: {answer}")
        name = address if answer["name"] == address else f"{answer['name']} ({address})"
        for key, own in versions().items():
            if (theirs := answer["versions"].get(key)) != own:
                raise InputError(
                    f"The Dask worker {name} has {key} {theirs}, and this machine has {own}. "
                    "Install the same versions everywhere, so that the rows cannot differ."
                )
        if answer["memory"] < self._need:
            raise InputError(
                f"The Dask worker {name} has {format_bytes(answer['memory'])} of memory to spare, "
                f"and one run needs about {format_bytes(self._need)}. Raise its --memory-limit."
            )


def _timeout() -> float:
    """Seconds to wait for a silent scheduler, or for a cluster without workers."""
    return float(dask.config.get("evocore.timeout", TIMEOUT_SECONDS))


@contextmanager
def connect(client: object, need: int) -> Iterator[Workers]:
    """The workers behind a client or an address. Each must have `need` bytes to spare."""
    with ExitStack() as stack:
        if isinstance(client, str) and client.strip():
            client = stack.enter_context(_client(client.strip()))
        elif not isinstance(client, distributed.Client) or client.asynchronous:
            raise InputError(
                f"client = {client!r} is not allowed: it must be a synchronous Dask Client, or a "
                "scheduler's address such as tcp://127.0.0.1:8786."
            )
        elif client.status != "running":
            raise InputError(f"client is not allowed: this Dask Client is {client.status}.")
        workers = Workers(client, need)
        stack.callback(workers.close)
        workers.check_at_start()
        yield workers


def _client(address: str) -> Any:
    try:
        resolve_address(address)
        return distributed.Client(
            address, timeout=min(CONNECT_SECONDS, _timeout()), set_as_default=False
        )
    except ValueError:
        raise InputError(
            f"scheduler = {address!r} is not allowed: it must be an address such as "
            "tcp://127.0.0.1:8786."
        ) from None
    except OSError as error:
        raise JobError(
            f"Cannot reach a Dask scheduler at {address}. Check the address, and that the "
            "scheduler is running."
        ) from error


class Dispatcher:
    """Gives each worker one task at a time, which uses all of its threads."""

    def __init__(self, job: Job, workers: Workers, budget: Budget, threads: int | None) -> None:
        self.job, self.workers, self.budget, self.threads = job, workers, budget, threads
        self.client, self.footprint = workers.client, Footprint.of(job.experiment)
        self.busy: dict[str, tuple[Task, Any]] = {}
        """Each busy worker's task and its future, by address."""
        self.completed = distributed.as_completed(
            loop=self.client.loop, with_results=True, raise_errors=False
        )
        self.losses: Counter[Batch] = Counter()
        self.empty_since: float | None = None
        self.experiment: Any = None

    def compute(self) -> None:
        if self.job.left and not all(worker.compiled for worker in self.workers.ready.values()):
            self.job.progress.say("The workers are compiling the kernels, which happens once.")
        refreshed = monotonic()
        try:
            with self.job.running():
                while self.job.left:
                    for address in self.workers.ready.keys() - self.busy.keys():
                        self._send(address, self.workers.ready[address])
                    sleep(0.01)
                    for future, outcome in self.completed.next_batch(block=False):
                        self._receive(future, outcome)
                    if monotonic() - refreshed >= REFRESH_SECONDS:
                        self._refresh()
                        refreshed = monotonic()
        finally:
            if self.client.status == "running":
                for address in list(self.busy):
                    self._free(address)
                if self.experiment:
                    self.experiment.release()

    def _refresh(self) -> None:
        """Notice the workers that have come or gone."""
        try:
            self.workers.refresh()
        except InputError as error:
            raise JobError(str(error)) from None
        for address in self.busy.keys() - self.workers.ready.keys():
            self._retry(self._free(address))
        self.job.tick()
        if self.workers.ready:
            self.empty_since = None
        elif self.empty_since is None:
            self.empty_since = monotonic()
            self.job.progress.say(f"The cluster has no workers. Waiting {_timeout():g} s for one.")
        elif monotonic() - self.empty_since >= _timeout():
            kept = " The same command resumes the job." if self.job.shards else ""
            raise JobError(f"The Dask cluster has had no workers for {_timeout():g} s.{kept}")

    def _send(self, address: str, worker: Worker) -> None:
        """Give a worker a task that suits its threads and memory, if any is left."""
        count, footprint = len(self.workers.ready), self.footprint
        threads, memory = min(worker.threads, self.threads or worker.threads), worker.memory // 2
        seconds = max(TASK_SECONDS, count / TASKS_PER_SECOND)
        # A small job is shared among all the workers, and each has runs for all its threads.
        share = max(
            self.job.missing // (TASKS_PER_WORKER * count), min(threads, self.job.missing // count)
        )
        fitting = (memory - footprint.workspace) // 2 // footprint.run
        max_runs = max(1, min(self.budget.batch, fitting, share))
        if not (task := self.job.take(max_runs, threads, seconds)):
            return
        if self.experiment is None or self.experiment.cancelled():
            # Sent once, as it may hold users' data. Unlike scattered data, it outlives a worker.
            data = pickle.dumps(self.job.experiment)
            self.experiment = self._submit(address, pickle.loads, data, allow_other_workers=True)
        room = max(footprint.workspace, memory - task.batch.size * footprint.run)
        arguments = (self.experiment, task, threads, room, 2 * seconds)
        self.busy[address] = task, self._submit(address, work, *arguments)
        self.completed.add(self.busy[address][1])

    def _submit(self, address: str, *call: Any, **options: Any) -> Any:
        with self.workers.connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(*call, pure=False, workers=[address], **options)

    def _receive(self, future: Any, outcome: Any) -> None:
        """Take in a task's outcome, raise its error, or retry it if its worker was lost."""
        address = next((key for key, (_, sent) in self.busy.items() if sent is future), None)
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
            self._refresh()
            self._retry(task)

    def _free(self, address: str) -> Task:
        task, future = self.busy.pop(address)
        future.release()
        return task

    def _retry(self, task: Task) -> None:
        self.losses[task.batch] += 1
        if self.losses[task.batch] >= MAX_LOSSES:
            raise JobError(
                f"{MAX_LOSSES} Dask workers in a row were lost on the same runs. Their logs may "
                "say why; the usual cause is too little memory."
            )
        self.job.started.append(task)


def versions() -> dict[str, str]:
    """What must be the same on the client and on every worker."""
    return {
        "evocore": __version__,
        "numba": version("numba"),
        "engine": f"{ENGINE_VERSION}-{fingerprint()}",
    }


def describe_worker(dask_worker: Any) -> dict[str, Any]:
    """On a worker: its name and versions, and the memory that it has for runs."""
    memory = available_memory() * USABLE
    if limit := dask_worker.memory_manager.memory_limit:
        memory = min(memory, limit * BELOW_SPILLING - dask_worker.monitor.get_process_memory())
    return {
        "name": str(dask_worker.name),
        "versions": versions(),
        "memory": max(0, int(memory)),
        "compiled": is_compiled(),
    }


def work(experiment: Experiment, task: Task, threads: int, memory: int, seconds: float) -> Outcome:
    """On a worker: simulate for about `seconds`, so that losing the worker costs little."""
    worker, timer = distributed.get_worker(), CheckpointTimer(seconds, NETWORK_SPEED)
    key = worker.get_current_task()

    def check_wanted() -> None:
        # Dask cannot stop a running task, and only marks one that is no longer wanted.
        if worker.state.tasks[key].state == "cancelled":
            raise JobError("The task was cancelled.")

    def carry_on(runner: Runner) -> bool:
        check_wanted()
        return not timer.is_due(runner)

    return simulate(experiment, task, usable_threads(threads), memory, carry_on, check_wanted)
