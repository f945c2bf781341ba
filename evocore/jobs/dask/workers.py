"""A Dask cluster: reaching it, and knowing which of its workers may be used."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from evocore.errors import InputError, JobError
from evocore.files import format_bytes
from evocore.jobs.dask import on_worker

try:
    import dask.config
    import distributed as distributed
except ModuleNotFoundError:
    raise InputError(
        'A cluster needs Dask. In a clone of evocore, run: pip install ".[dask]"'
    ) from None

STRAGGLER_SECONDS = 3
"""How long a job's start waits for the other workers once one has answered."""
CONNECT_SECONDS = 10
PATIENCE_SECONDS = 20


class Worker(NamedTuple):
    threads: int
    memory: int
    compiled: bool


class Workers:
    """None gets a task before its versions and memory are checked. Those are `fit`, by address."""

    def __init__(self, client: Any, need: int) -> None:
        self.client, self._need = client, need
        self.fit: dict[str, Worker] = {}
        self._address = client.scheduler.address
        self._introductions: dict[str, Future[Any]] = {}

    def meet(self) -> None:
        """Check the workers before the job starts. A silent one is checked when it answers."""
        self.refresh()
        wait(self._introductions.values(), 0 if self.fit else patience(), FIRST_COMPLETED)
        wait(self._introductions.values(), STRAGGLER_SECONDS)
        self.refresh()

    def close(self) -> None:
        with suppress(RuntimeError):  # The client's event loop may be gone.
            for each in self._introductions.values():
                each.cancel()

    def refresh(self) -> None:
        with self.contact():
            threads = self.client.nthreads(callback_timeout=patience())
        self.fit = {key: each for key, each in self.fit.items() if key in threads}
        for address in threads.keys() - self.fit.keys() - self._introductions.keys():
            self._introductions[address] = self._introduce(address)
        for address in [key for key, each in self._introductions.items() if each.done()]:
            answer = self._introductions.pop(address).result()
            # A worker that cannot be reached is leaving, or will be asked again.
            if address in threads and not isinstance(answer, OSError):
                self._check(address, answer)
                self.fit[address] = Worker(threads[address], answer["memory"], answer["compiled"])

    def _introduce(self, address: str) -> Future[Any]:
        """One worker's answer or error. Asking several at once would wait for the slowest."""

        async def answer() -> Any:
            try:
                asked = self.client.run(on_worker.introduce, workers=[address], on_error="return")
                return (await asked)[address]
            except OSError as error:
                return error

        with self.contact():
            return asyncio.run_coroutine_threadsafe(answer(), self.client.loop.asyncio_loop)

    @contextmanager
    def contact(self) -> Iterator[None]:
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
        for key, own in on_worker.versions().items():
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
        workers.meet()
        yield workers


def _client(address: str) -> Any:
    from distributed.comm.addressing import resolve_address

    try:
        resolve_address(address)
        return distributed.Client(
            address, timeout=min(CONNECT_SECONDS, patience()), set_as_default=False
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
