"""A Dask cluster: reaching it, and knowing which of its workers may be used."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from evocore.errors import InputError, JobError
from evocore.execution import worker
from evocore.execution.machine import format_bytes

try:
    import dask.config
    from distributed import Client
except ModuleNotFoundError:
    raise InputError(
        'A cluster needs Dask. In a clone of evocore, run: pip install ".[dask]"'
    ) from None

ASKING_SECONDS = 1
STRAGGLER_SECONDS = 3
"""How long a job's start waits for the other workers once one has answered."""
CONNECT_SECONDS = 10
PATIENCE_SECONDS = 20


class Worker(NamedTuple):
    threads: int
    memory: int
    compiled: bool


class Cluster:
    """The workers, by address. None gets a task before its versions and memory are checked."""

    def __init__(self, client: Any, need: int) -> None:
        self.client, self._need = client, need
        self.workers: dict[str, Worker] = {}
        self._address = client.scheduler.address
        self._introductions: dict[str, Future[Any]] = {}

    def meet(self) -> None:
        """Check the workers before the job starts. A silent one is checked when it answers."""
        self.refresh()
        wait(self._introductions.values(), 0 if self.workers else patience(), FIRST_COMPLETED)
        wait(self._introductions.values(), STRAGGLER_SECONDS)
        self.refresh()

    def close(self) -> None:
        with suppress(RuntimeError):  # The client's event loop may be gone.
            for each in self._introductions.values():
                each.cancel()

    def refresh(self) -> None:
        with self._contact():
            threads = self.client.nthreads(callback_timeout=patience())
        self.workers = {key: each for key, each in self.workers.items() if key in threads}
        for address in threads.keys() - self.workers.keys() - self._introductions.keys():
            self._introductions[address] = self._ask(address, worker.introduce)
        for address in [key for key, each in self._introductions.items() if each.done()]:
            answer = self._introductions.pop(address).result()
            # A worker that cannot be reached is leaving, or will be asked again.
            if address in threads and not isinstance(answer, OSError):
                self._check(address, answer)
                self.workers[address] = Worker(
                    threads[address], answer["memory"], answer["compiled"]
                )

    def progress(self, addresses: set[str], tickets: set[str]) -> dict[str, float]:
        """The runs done so far by running tasks."""
        asked = [self._ask(address, worker.ask, tickets) for address in addresses]
        wait(asked, ASKING_SECONDS)
        answers = [each.result() for each in asked if not each.cancel()]
        return {key: done for it in answers if isinstance(it, dict) for key, done in it.items()}

    def _ask(self, address: str, *call: Any) -> Future[Any]:
        """One worker's answer or error. Asking several at once would wait for the slowest."""

        async def answer() -> Any:
            try:
                return (await self.client.run(*call, workers=[address], on_error="return"))[address]
            except OSError as error:
                return error

        with self._contact():
            return asyncio.run_coroutine_threadsafe(answer(), self.client.loop.asyncio_loop)

    @contextmanager
    def _contact(self) -> Iterator[None]:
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
        for key, own in worker.versions().items():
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


def patience() -> float:
    """Seconds to wait for a silent scheduler, or for a cluster without workers."""
    return float(dask.config.get("evocore.timeout", PATIENCE_SECONDS))


@contextmanager
def connect(client: object, need: int) -> Iterator[Cluster]:
    """The cluster behind a client or an address. Each worker must have `need` bytes to spare."""
    with ExitStack() as stack:
        if isinstance(client, str) and client.strip():
            client = stack.enter_context(_client(client.strip()))
        elif not isinstance(client, Client) or client.asynchronous:
            raise InputError(
                f"client = {client!r} is not allowed: it must be a synchronous Dask Client, or a "
                "scheduler's address such as tcp://127.0.0.1:8786."
            )
        elif client.status != "running":
            raise InputError(f"client is not allowed: this Dask Client is {client.status}.")
        cluster = Cluster(client, need)
        stack.callback(cluster.close)
        cluster.meet()
        yield cluster


def _client(address: str) -> Any:
    from distributed.comm.addressing import resolve_address

    try:
        resolve_address(address)
        return Client(address, timeout=min(CONNECT_SECONDS, patience()), set_as_default=False)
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
