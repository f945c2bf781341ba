"""A Dask cluster: reaching it, and knowing which of its workers may be used."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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

    def refresh(self) -> None:
        try:
            if self.client.status != "running":
                raise OSError
            threads = self.client.nthreads(callback_timeout=patience())
            self.workers = {key: each for key, each in self.workers.items() if key in threads}
            new = [address for address in threads if address not in self.workers]
            options = {"workers": new, "on_error": "return", "callback_timeout": patience()}
            answers = self.client.run(worker.introduce, **options) if new else {}
        except OSError as error:
            raise JobError(f"Lost contact with the Dask scheduler at {self._address}.") from error
        for address, answer in answers.items():
            # A worker that cannot be reached is leaving, or will be asked again.
            if not isinstance(answer, OSError):
                self._check(address, answer)
                self.workers[address] = Worker(
                    threads[address], answer["memory"], answer["compiled"]
                )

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
        cluster.refresh()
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
