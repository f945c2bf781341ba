"""How near each kernel is to what this processor allows.

    python bench/ceilings.py

Bare loops measure what the processor's basic operations cost. A kernel's floor is the cost of the
operations that its method cannot do without.
"""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from evocore.kernels.native.masked import STRIP, Strip, where
from evocore.kernels.native.pointer import Pointer, at
from evocore.kernels.native.scalar import polynomial, rolled
from evocore.kernels.native.vector import F64x4, load, splat, store
from numba import njit
from ratios import best_of
from stages import STAGES

from evocore.kernels.constants import DRAWS
from evocore.kernels.layout import Memory
from evocore.kernels.rng import fill_bits
from evocore.kernels.state import Scratch

TURNS = 2000
_SCRATCH = Pointer(Scratch)
_COEFFICIENTS = tuple(1 / n for n in range(1, 18))


@njit
def _draws(address: int) -> None:
    scratch = at(_SCRATCH, address)
    for _ in range(TURNS):
        fill_bits(scratch.stream, scratch.bits)


@njit
def _multiply_adds(address: int) -> None:
    scratch = at(_SCRATCH, address)
    for _ in range(TURNS):
        for i in range(DRAWS):
            scratch.draws[i] = polynomial(scratch.chances[i], _COEFFICIENTS)


@njit
def _updates(address: int) -> None:
    scratch = at(_SCRATCH, address)
    for _ in range(TURNS):
        for i in range(DRAWS):
            scratch.guide[scratch.picks[i]] += 1


@njit
def _vector_updates(address: int) -> None:
    scratch = at(_SCRATCH, address)
    for _ in range(TURNS):
        for i in range(DRAWS):
            place = 4 * scratch.picks[i]
            store(scratch.chances, place, load(F64x4, scratch.chances, place) + 1)


@njit
def _masked_adds(address: int) -> None:
    scratch = at(_SCRATCH, address)
    first = second = third = splat(Strip, 0)
    x, y, z = scratch.picks[0], scratch.picks[1], scratch.picks[2]
    for _ in range(TURNS):
        for strip in range(DRAWS * 64 // STRIP):
            rolled()
            first += where(scratch.bits, strip, x)
            second += where(scratch.bits, strip, y)
            third += where(scratch.bits, strip, z)
    store(scratch.guide, 0, first * second * third)


def costs() -> dict[str, float]:
    """Nanoseconds for each basic operation."""
    sizes = {size: 1 for leaf in Scratch.leaves.values() for size in leaf.shape or ()}
    scratch = Memory(Scratch, {str(name): size for name, size in sizes.items()})
    scratch["picks"][:] = np.random.default_rng(0).integers(100, size=DRAWS)

    def each(loop: Callable[[int], None]) -> float:
        return 1e9 * best_of(7, lambda: loop(scratch.address)) / (TURNS * DRAWS)

    source, target = np.ones(2**18, np.uint8), np.ones(2**18, np.uint8)
    return {
        "random number": each(_draws),
        "multiply-add": each(_multiply_adds) / (len(_COEFFICIENTS) - 1),
        "scattered update": each(_updates),
        "scattered update of three sums": each(_vector_updates),
        "three sums over 64 questions": each(_masked_adds),
        "64 bytes copied": 1e9 * best_of(500, lambda: np.copyto(target, source)) / 2**12,
    }


DRAW, FMA, UPDATE = "random number", "multiply-add", "scattered update"
SUMS, WORD, LINE = f"{UPDATE} of three sums", "three sums over 64 questions", "64 bytes copied"
# The unit of work, how many units a call does, and the operations that a unit needs.
NEEDS: dict[str, tuple[str, Callable[[Memory], Any], dict[str, float]]] = {
    "pool": ("belief", lambda run: 3000, {DRAW: 2, FMA: 32}),
    "activation, sparse": ("belief", lambda run: 3000, {DRAW: 10, UPDATE: 10}),
    "founders": ("model", lambda run: 2048, {DRAW: 50, UPDATE: 50}),
    "scoring, masks": ("model", lambda run: 2048, {WORD: 100}),
    "scoring, lists": ("model", lambda run: 2048, {SUMS: 500}),
    "selection, N = 1,000": ("child", lambda run: 1000, {DRAW: 1, UPDATE: 3}),
    "mutants, N = 1,000": (
        "mutant",
        lambda run: run["roulette.births"],
        {LINE: 27, WORD: 5, DRAW: 4},
    ),
    "survey, N = 1,000": ("genotype", lambda run: run["population.size"], {LINE: 1, FMA: 25}),
}


def main() -> None:
    cost = costs()
    print(", ".join(f"{name}: {ns:.2g} ns" for name, ns in cost.items()), end="\n\n")
    print("| Kernel | Per | Operations needed | Floor, ns | Measured, ns | Share of the limit |")
    print("|---|---|---|---|---|---|")
    for name, (unit, units, needs) in NEEDS.items():
        call, run, between = STAGES[name]()
        timings = []
        for _ in range(200):
            between()
            run["generation"] += 1
            start = perf_counter()
            call()
            timings.append(1e9 * (perf_counter() - start) / units(run))
        floor, measured = sum(cost[key] * count for key, count in needs.items()), np.median(timings)
        listed = ", ".join(f"{count:g} × {key}" for key, count in needs.items())
        times = f"{floor:.3g} | {measured:.3g} | {floor / measured:.0%}"
        print(f"| {name} | {unit} | {listed} | {times} |")


if __name__ == "__main__":
    main()
