"""The kernels are what someone who knows Numba would expect."""

import ast
import inspect

import numpy as np
import pytest
from numba import njit
from numba.extending import is_jitted
from numpy.typing import NDArray

import evocore.engine.threads  # noqa: F401  (loads all kernels, so that they are cached)
from evocore.kernels import activation, fitness, mutation, roulette
from evocore.kernels._native import instructions, lanes
from evocore.kernels.layout import Struct, shape


@pytest.mark.parametrize(
    "kernel",
    [activation.score_activations, fitness.score_population, roulette.select, mutation.mutate],
)
def test_the_four_loops_are_parallel_kernels(kernel):
    assert is_jitted(kernel)
    assert kernel.targetoptions["parallel"]
    loops = (node for node in ast.walk(ast.parse(inspect.getsource(kernel.py_func))))
    assert any(isinstance(loop, ast.For) and "prange" in ast.unparse(loop.iter) for loop in loops)


class Inner(Struct):
    table: NDArray[np.float64] = shape("rows", 10)
    seen: bool


class Outer(Struct):
    count: int
    inner: Inner
    others: list[Inner]


def read_and_write(outer):
    row = outer.inner.table[-1]
    outer.count, outer.others[1].seen = len(row[0:10:2]), True
    total = 0.0
    for number in row:
        total += number
    return row[-1], total, np.sum(outer.inner.table), outer.inner.seen


@pytest.mark.parametrize(
    "function", [read_and_write, njit(read_and_write)], ids=["Python", "Numba"]
)
def test_a_structs_arrays_are_ordinary_arrays(function):
    outer = Outer({"rows": 2})
    outer.others = [Inner({"rows": 1}), Inner({"rows": 1})]
    outer.inner.table[:] = np.arange(20).reshape(2, 10)
    assert function(outer) == (19, 145, 190, False)
    assert (outer.count, outer.others[0].seen, outer.others[1].seen) == (5, False, True)


def use_instructions(one, other, words, floats, start, count):
    different = instructions.places_differing(one, other, start, count)
    fields = lanes.bit_fields(words, 0, 6, 29, 2**28) + lanes.bit_fields(words, 0, 0, 6, 0)
    fields = fields + lanes.bit_fields(words, 0, 35, 29, 0)
    eight = lanes.lanes(floats, 1)
    return (
        int(different),
        int(instructions.places_holding(one, start, count, 65_536 + 2)),
        instructions.count_bits(different),
        instructions.lowest_bit(different),
        lanes.total(lanes.single_zeros() + fields * fields / 3),
        lanes.total((eight > 0) * eight / np.maximum(eight, 0.3) + lanes.zeros()),
    )


def test_instructions_compile_to_what_their_python_says():
    rng, compiled = np.random.default_rng(0), njit(use_instructions)
    for count in range(1, 70):
        one, other = rng.integers(3, size=(2, 120), dtype=np.uint16)
        arguments = one, other, rng.integers(-(2**63), 2**63 - 1, 16), rng.normal(size=9), 5, count
        assert compiled(*arguments) == use_instructions(*arguments)
