"""What follows from the parameters: counts, array sizes and the choice of scorer.

Everything here works on one setting and on whole grids alike, and depends on nothing but the cell
itself, so that a run is the same in any batch.
"""

from functools import lru_cache
from math import inf
from typing import Any

import numpy as np

from evocore.engine.mixture import centre, clusters_of
from evocore.experiment.design import Cells
from evocore.kernels.constants import (
    BLOCK,
    GENOME_STEP,
    LIST_SUM_BYTES,
    LITTER,
    MASK_SUM_BYTES,
    METRIC,
    PARTS,
    SLACK,
    TILE,
    TRAIT,
)

_MASK_REACH, _MASK_SUM = 10, 2400
"""Limits on a belief's distance from the centre, and on a genome's sum of those, within which
32-bit sums keep scores within 1e-6."""
_KEPT_BYTES_PER_BELIEF = 400_000
"""Times K, the sums worth keeping: fetching them must cost less than adding K beliefs up again."""
_MOST_KEPT_BYTES = 2**30


def _least(a: Any, b: Any) -> Any:
    return np.minimum(a, b) if isinstance(a - b, np.ndarray) else min(a, b)


def _most(a: Any, b: Any) -> Any:
    return np.maximum(a, b) if isinstance(a - b, np.ndarray) else max(a, b)


def _choose(condition: Any, yes: Any, no: Any) -> Any:
    return np.where(condition, yes, no) if np.ndim(condition) else (yes if condition else no)


def _floor(product: Any) -> Any:
    """Of a product of decimals, as it is on paper: 0.29 × 100 gives 29."""
    return product * (1 + 1e-15) // 1


def _steps(count: Any, step: int) -> Any:
    return -(-count // step)


def _bound(mean: Any, most: Any) -> Any:
    """What a binomial count exceeds with a chance below 1e-20."""
    return _least((mean + 10 * mean**0.5 + 40) // 1, most)


def work_out(p: Cells) -> Cells:
    """The fields of the kernels' `Cell`, and the other sizes that their arrays are named after."""
    if any(isinstance(value, np.ndarray) for value in p.values()):
        return _work_out(p)
    return Cells(_work_out_one(tuple(p.items())))


@lru_cache(maxsize=8)
def _work_out_one(setting: tuple[tuple[str, Any], ...]) -> Cells:
    return _work_out(Cells(setting))


def _work_out(p: Cells) -> Cells:
    d = Cells(beliefs=p.beliefs)
    for part in (_pool, _population, _test, _sums):
        part(p, d)
    return d


def sizes(derived: Cells) -> dict[str, int]:
    """The largest of each size, so that one workspace serves every cell."""
    return {
        name: int(value.max() if isinstance(value, np.ndarray) else value)
        for name, value in derived.items()
    }


def _pool(p: Cells, d: Cells) -> None:
    if table := p.beliefs_file:
        d["centre_v"] = d["centre_a"] = 0.0
        reach = max(abs(table.value).max(), abs(table.alignment).max())
        clusters = table.cluster_names
    else:
        mixture, reach, clusters = clusters_of(p), 0.0, p.clusters
        for axis in "va":
            middle = d[f"centre_{axis}"] = centre(mixture, f"mu_{axis}")
            for cluster in mixture:
                reach = _most(
                    reach, abs(cluster[f"mu_{axis}"] - middle) + 4 * cluster[f"sigma_{axis}"]
                )
    # Reach: how far from the centre a value or signal can be expected to lie.
    corrected = (p.improve_every > 0) | (p.test_correction > 0)
    d["reach"] = reach + corrected * abs(d.centre_v - d.centre_a) + abs(p.interaction_strength)
    d["signal_rows"] = _choose(p.evaluator_rule == "min", p.evaluators, 1)
    d["pairs"] = _steps(1 + d.signal_rows, 2)
    d["trait_groups"] = _steps(TRAIT.clusters + len(clusters), 8)
    d["reading_count"] = METRIC.shares + 8 * d.trait_groups
    linked = p.interaction_strength != 0
    d["link_rows"] = linked * (p.beliefs + 1)
    d["most_links"] = linked * _bound(p.beliefs * p.interaction_links / 2, p.beliefs**2)


def _population(p: Cells, d: Cells) -> None:
    most = p.max_beliefs_per_model
    most = _least(4 * p.beliefs_per_model, p.beliefs) if most is None else most
    d["capacity"] = _choose(p.gain_rate > 0, most, p.beliefs_per_model)
    d["plane"] = GENOME_STEP * _steps(d.capacity, GENOME_STEP)
    d["genome_width"] = d.plane * (1 + (p.beliefs >= 2**16))
    d["most_changes"] = (_least(LITTER, p.population) + 1) * d.plane
    d["resizes"] = (p.loss_rate > 0) | (d.capacity > p.beliefs_per_model)
    d["varies"] = (p.mutation_rate > 0) | d.resizes
    unchanged = ((1 - p.mutation_rate) * (1 - p.loss_rate)) ** d.capacity
    unchanged = unchanged * (1 - p.gain_rate) ** p.beliefs_per_model
    d["most_births"] = d.varies * _bound(p.population * (1 - unchanged), p.population)
    d["slots"] = p.population + d.most_births
    d["blocks"] = _steps(d.slots, BLOCK) + 1


def _test(p: Cells, d: Cells) -> None:
    pairs, matrix = 1.0 * p.beliefs * p.questions, p.activation_file
    d["active"] = _most(1, _floor(p.density * p.questions))
    d["visible"] = np.rint(np.rint(p.coverage * p.beliefs * 1e6) / 1e6)
    d["guaranteed"] = _floor(p.guaranteed * p.beliefs)
    d["scattered"] = _most(0, _floor(p.density * pairs) - d.guaranteed)
    if matrix:
        binary, entries = bool((matrix.strength == 1).all()), len(matrix.strength)
    else:
        binary, entries = p.activation != "similarity", _bound(p.density * pairs, pairs)
        # Whole beliefs follow the base pattern, so the count of entries varies far more.
        patterned = p.questions * _bound(p.density * p.beliefs, p.beliefs)
        entries = _choose(p.activation == "correlated", _least(entries + patterned, pairs), entries)
        entries = _choose(p.activation == "sparse", p.beliefs * d.active, entries)
        entries = _choose(p.activation == "scattered", d.guaranteed + d.scattered, entries)

    d["binary"] = binary
    updates = (p.test_update_every > 0) * _steps(p.generations, _most(p.test_update_every, 1))
    d["most_columns"] = p.questions + _least(
        updates, _choose(p.test_retire == "none", p.questions, 1)
    )
    d["most_words"] = _steps(d.most_columns, 64)
    d["masked"] = (
        binary
        & ((d.most_words <= 4) | (entries >= pairs / 32))
        & (d.reach <= _MASK_REACH)
        & (d.reach * d.capacity <= _MASK_SUM)
        & (p.noise_df == inf)
    )
    targeted = _least(p.beliefs, 1.0 * p.population * d.capacity)
    targeted = _choose(p.test_target == "deceptive", targeted, p.beliefs_per_model)
    d["mask_rows"] = d.masked * p.beliefs
    d["list_rows"] = (1 - d.masked) * (p.beliefs + 1)
    d["most_entries"] = (1 - d.masked) * (
        SLACK + entries + _least(updates, p.questions + 1) * targeted
    )
    d["padded_columns"] = d.most_columns + SLACK
    d["tile_words"] = TILE * d.most_words
    embedded = (p.activation == "similarity") & (matrix is None)
    d["embedding_width"] = embedded * 16 * _steps(p.embedding_dim, 16)
    d["embedded_questions"] = embedded * p.questions
    d["tile_entries"] = TILE * d.embedded_questions + 1
    d["tile_embeddings"] = TILE * d.embedding_width
    d["spread_parts"] = (p.test_retire == "uninformative") * _least(PARTS, _steps(d.slots, 512))


def _sums(p: Cells, d: Cells) -> None:
    listed = 8 * _steps(d.most_columns, 8) * LIST_SUM_BYTES
    d["pair_bytes"] = _choose(d.masked, d.most_words * MASK_SUM_BYTES, listed)
    d["sum_bytes"] = d.pairs * d.pair_bytes
    needed = 1.0 * d.sum_bytes * d.slots
    fits = needed <= _least(_KEPT_BYTES_PER_BELIEF * p.beliefs_per_model, _MOST_KEPT_BYTES)
    # Taking a large number out of a sum of floats leaves its rounding error behind, and a faint
    # activation that is left alone on a question magnifies that.
    d["incremental"] = d.reach <= _choose(d.binary, 1e4, _MASK_REACH)
    d["kept_bytes"] = (d.varies & fits & d.incremental) * needed
    d["kept_fields"] = (d.kept_bytes > 0) * (d.link_rows > 0) * d.slots
