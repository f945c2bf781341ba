"""Which cells of a batch draw the same random numbers, and so can share their work.

Each parameter declares the first thing in a run that it changes, as `acts_on`. Cells share all that
comes before that. Where selection is blind to values, cells that differ only in values share their
whole evolution.
"""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evocore.experiment.experiment import Cells, changed
from evocore.parameters import UNSEEDED, built_in

_SCORER = ("whole_sums", "incremental", "keeps_sums", "blind", "signal_rows", "spare_column")


class Sharing(NamedTuple):
    """An order of a batch's cells in which those that can share work are neighbours."""

    order: NDArray[np.intp]
    groups: NDArray[np.intp]
    """Where in `order` each group of cells with one evolution starts, and where the last ends."""
    fields: dict[str, Any]
    """For the kernels' `Cell`."""


def share(p: Cells, derived: Cells, repeats: NDArray[np.integer], independent: bool) -> Sharing:
    """Group cells by the work that they share.

    `repeats` says for each cell how many earlier ones have the same setting.
    """
    count = len(repeats)
    stream = streams(p) + repeats.astype(np.uint64) if independent else np.uint64(0)
    if independent or count == 1:
        own = np.arange(count + 1)
        return Sharing(own[:-1], own, {"stream": stream, "test_number": own[:-1], "pool_number": 0})
    test = [derived[name] for name in _SCORER]
    pool: list[Any] = []
    # Even equal cells, as a list of points can have, each need a run to record their own history.
    evolution: list[Any] = [np.where(derived.blind, 0, np.arange(count))]
    for key, levels in _swept(p).items():
        stage = declared.acts_on if (declared := built_in(key)) else "test"
        if stage == "values":
            pool.append(np.where(derived.blind, 0, levels))
        else:
            {"test": test, "signals": pool, "evolution": evolution}[stage].append(levels)
    keys = [[key for key in columns if np.ndim(key)] for columns in (test, pool, evolution)]
    order = np.lexsort([np.arange(count), *(*columns for columns in keys[::-1])])
    starts, numbers = np.arange(count) == 0, np.empty((len(keys), count), np.int64)
    for level, columns in enumerate(keys):
        for column in columns:
            starts[1:] |= column[order[1:]] != column[order[:-1]]
        numbers[level, order] = np.cumsum(starts)
    fields = {"stream": stream, "test_number": numbers[0], "pool_number": numbers[1]}
    return Sharing(order, np.append(np.flatnonzero(starts), count), fields)


def _swept(p: Cells) -> dict[str, NDArray[Any]]:
    return {key: value for key, value in p.items() if isinstance(value, np.ndarray)}


def streams(p: Cells) -> Any:
    """Give each independent cell a random stream, by hashing its parameters.

    Nothing else plays a part, so a cell has the same stream in any experiment.
    """
    p = Cells({key: p[key] for key in p if key not in UNSEEDED})
    swept = _swept(p)
    fixed = {key: p[key] for key in p if key not in swept and key != "beliefs_file"}
    streams: Any = _fingerprint(_with_scores(p, fixed))
    for key, column in swept.items():
        levels, positions = np.unique(column, return_inverse=True)
        if column.dtype.kind in "if":
            # A list of points has as many levels as cells, so `changed` would take long for each.
            hashes = _hashes((key, level) for level in levels.tolist())
            if spec := built_in(key):
                hashes = np.where(levels == spec.default, 0, hashes)
        else:
            hashes = np.array(
                [_fingerprint(_with_scores(p, {key: level})) for level in levels.tolist()]
            )
        streams = streams ^ hashes[positions]
    return streams


def _with_scores(p: Cells, values: dict[str, Any]) -> dict[str, Any]:
    """Reduce a user's table to the cell's own judges, since others do not affect its runs."""
    if p.beliefs_file and "alignment_column" in values:
        return values | {"beliefs_file": p.beliefs_file.only(values["alignment_column"])}
    return values


def _fingerprint(values: dict[str, Any]) -> np.uint64:
    """Hash the values that differ from their defaults, in any order."""
    return np.uint64(np.bitwise_xor.reduce(_hashes(changed(values).items())))


def _hashes(pairs: Iterable[tuple[str, Any]]) -> NDArray[np.uint64]:
    digests = (hashlib.blake2b(repr(pair).encode(), digest_size=8).digest() for pair in pairs)
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)
