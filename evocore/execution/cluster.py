"""A Dask cluster: reaching it, and knowing which of its workers may be used."""

from collections.abc import Iterator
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
        with self._contact():
            threads = self.client.nthreads(callback_timeout=patience())
        self.workers = {key: each for key, each in self.workers.items() if key in threads}
        new = [address for address in threads if address not in self.workers]
        for address, answer in self._run(new, patience(), worker.introduce).items():
            # A worker that cannot be reached is leaving, or will be asked again.
            if not isinstance(answer, OSError):
                self._check(address, answer)
                self.workers[address] = Worker(
                    threads[address], answer["memory"], answer["compiled"]
                )

    def progress(self, addresses: set[str], tickets: set[str]) -> dict[str, float]:
        """The runs done so far by running tasks."""
        answers = self._run(list(addresses), ASKING_SECONDS, worker.ask, tickets).values()
        return {key: done for it in answers if isinstance(it, dict) for key, done in it.items()}

    def _run(self, addresses: list[str], seconds: float, *call: Any) -> dict[str, Any]:
        options = {"workers": addresses, "on_error": "return", "callback_timeout": seconds}
        # One silent worker must not end the job. Dask drops it in time, and its tasks are redone.
        with self._contact(), suppress(TimeoutError):
            return dict(self.client.run(*call, **options)) if addresses else {}
        return {}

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
