"""What a Dask worker is asked to do."""

from dataclasses import dataclass
from importlib.metadata import version
from time import monotonic
from typing import TYPE_CHECKING, Any

from evocore.engine import NUMBERS
from evocore.engine.output import Output
from evocore.execution import machine
from evocore.execution.budget import USABLE, usable_threads
from evocore.execution.task import Alarm, Task, simulate
from evocore.experiment.design import Experiment
from evocore.kernels.cache import fingerprint, is_compiled
from evocore.storage import Arrays
from evocore.version import __version__

if TYPE_CHECKING:
    from evocore.engine.simulation import Simulation

ABANDONED_SECONDS = 20.0
"""Dask cannot stop a running task, so one that nobody has asked about for this long ends itself."""
NETWORK_SPEED = 100e6
"""Bytes a second for a checkpoint's journey to the client and back."""
BELOW_SPILLING = 0.7
"""Of a worker's memory limit. By default Dask spills at this share, and pauses at 0.8."""


@dataclass
class Outcome:
    """Either a batch's rows, or a checkpoint from which any worker can go on."""

    output: Output | None
    state: Arrays | None
    done: float
    seconds: float


@dataclass
class _Status:
    done: float
    asked: float


_running: dict[str, _Status] = {}


def versions() -> dict[str, str]:
    """What must be the same on the client and on every worker."""
    return {
        "evocore": __version__,
        "numba": version("numba"),
        "engine": f"{NUMBERS}-{fingerprint()}",
    }


def introduce(dask_worker: Any) -> dict[str, Any]:
    """The worker's name and versions, and the memory that it has for runs."""
    memory = machine.available_memory() * USABLE
    if limit := dask_worker.memory_manager.memory_limit:
        memory = min(memory, limit * BELOW_SPILLING - dask_worker.monitor.get_process_memory())
    return {
        "name": str(dask_worker.name),
        "versions": versions(),
        "memory": max(0, int(memory)),
        "compiled": is_compiled(),
    }


def ask(tickets: set[str]) -> dict[str, float]:
    """The runs done by those of these tasks that are running here, which are still wanted."""
    asked = {ticket: status for ticket in tickets if (status := _running.get(ticket))}
    for status in asked.values():
        status.asked = monotonic()
    return {ticket: status.done for ticket, status in asked.items()}


def work(
    experiment: Experiment, task: Task, threads: int, memory: int, seconds: float, ticket: str
) -> Outcome:
    """Simulate for about `seconds`, so that a lost worker costs little."""
    start, alarm = monotonic(), Alarm(seconds, NETWORK_SPEED)
    _running[ticket] = status = _Status(0.0, start)

    def carry_on(simulation: "Simulation") -> bool:
        status.done = simulation.done
        return monotonic() - status.asked < ABANDONED_SECONDS and not alarm.rings(simulation)

    try:
        simulation, finished = simulate(experiment, task, usable_threads(threads), memory, carry_on)
    finally:
        _running.pop(ticket, None)
    if finished:
        return Outcome(simulation.output(), None, task.batch.size, monotonic() - start)
    return Outcome(None, simulation.state(), simulation.done, monotonic() - start)
