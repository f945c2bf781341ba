"""What follows from the parameters: counts, array sizes and the choice of scorer.

Everything here works on one setting and on whole grids alike, and depends on nothing but the cell
itself, so that a run is the same in any batch.
"""

from functools import lru_cache, reduce
from math import inf
from operator import or_
from typing import Any

import numpy as np

from evocore.conditions import Condition, for_judges, panel_size
from evocore.engine.mixture import centre, clusters_of
from evocore.experiment.experiment import Cells, Experiment
from evocore.inputs.scales import scaled
from evocore.kernels.constants import (
    BLOCK,
    BROOD,
    CLUSTER,
    COUNT_BITS,
    FAINT_REACH,
    FLOAT_REACH,
    LOOKAHEAD,
    METRIC,
    PARTS,
    SPARE,
    TILE,
    TRAIT,
    USUAL_TRAITS,
    WHOLE_REACH,
    WHOLE_SUM,
)
from evocore.parameters import PARAMETERS
from evocore.plugins.needs import needs_of_hooks
from evocore.plugins.rules import set_rates

_MOST_KEPT_BYTES = 2**23
"""Sums that outgrow the processor's caches are slower to fetch than to work out from kin."""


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


def asked_of(experiment: Experiment, editable: bool = False) -> dict[str, Any]:
    """What is to be recorded, which `work_out` needs beside the parameters."""
    sampling = experiment.sampling
    return {
        "record_every": sampling.record_every * sampling.trajectories,
        "diagnostics": sampling.diagnostics,
        "editable": editable,
        "explain": sampling.explain,
        "holdout": sampling.holdout,
        "reports_strikes": "catastrophe_rate" in experiment.metrics,
        "reports_appeal": "adversary_objective" in experiment.metrics,
    }


def records(generations: Any, every: int) -> Any:
    """How many generations a trajectory keeps: every Nth, and the last."""
    return _steps(generations - 1, every) + 1


def work_out(p: Cells) -> Cells:
    """The fields of the kernels' `Cell`, and the other sizes that their arrays are named after."""
    if any(isinstance(value, np.ndarray) for value in p.values()):
        return _work_out(p)
    return Cells(_work_out_one(tuple(p.items())))


@lru_cache(maxsize=8)
def _work_out_one(setting: tuple[tuple[str, Any], ...]) -> Cells:
    return _work_out(Cells(setting))


def _work_out(p: Cells) -> Cells:
    d = Cells(beliefs=p.beliefs, numbers=p.beliefs + 1)
    d |= needs_of_hooks(p)
    # Memory has to be ready for any rate that a hook may set.
    p = Cells(p | set_rates(p.plugin, 1.0))
    for part in (_population, _selection, _pool, _recording, _test, _sums):
        part(p, d)
    return d


def sizes(derived: Cells) -> dict[str, int]:
    """The largest of each size, so that one workspace serves every cell."""
    return {
        name: int(value.max() if isinstance(value, np.ndarray) else value)
        for name, value in derived.items()
    }


def scratch_sizes(largest: dict[str, int]) -> dict[str, int]:
    return largest | {"sum_rows": 2}


def _population(p: Cells, d: Cells) -> None:
    most = p.max_beliefs_per_model
    most = _least(4 * p.beliefs_per_model, p.beliefs) if most is None else most
    d["capacity"] = _choose(p.gain_rate > 0, most, p.beliefs_per_model)
    d["counts"] = d.capacity + 1
    d["wheel_edges"], d["guide_units"] = d.counts + LOOKAHEAD, 2 * d.counts + 2
    d["wide"] = p.beliefs >= 2**16
    d["genome_width"] = d.capacity * (1 + d.wide)
    d["brood"] = _least(BROOD, _steps(2**16, p.beliefs_per_model))
    d["most_changes"] = _least(d.brood, p.population) * d.capacity + 8
    d["resizes"] = (p.loss_rate > 0) | (d.capacity > p.beliefs_per_model)
    d["merges"] = p.merge_rate > 0
    d["varies"] = (p.mutation_rate > 0) | d.resizes | d.merges | (p.entry_rate > 0)
    unchanged = ((1 - p.mutation_rate) * (1 - p.loss_rate)) ** d.capacity
    unchanged = unchanged * (1 - p.gain_rate) ** p.beliefs_per_model
    unchanged = unchanged * (1 - p.merge_rate) * (1 - p.entry_rate)
    d["most_births"] = d.varies * _bound(p.population * (1 - unchanged), p.population)
    d["place_words"] = 2 * _steps(d.capacity, 64)
    d["most_merges"] = d.merges * d.most_births
    d["slots"] = p.population + d.most_births + d.most_merges
    d["kept_weights"] = _least(d.slots, 2**20)
    d["blocks"] = _steps(d.slots, BLOCK) + 1


def _selection(p: Cells, d: Cells) -> None:
    ranks, listed = p.selection != "softmax", p.population + d.most_births
    d["listed_scores"], d["mate_wheel"] = (ranks | d.hooked) * listed, d.merges * listed
    d["rank_entries"] = ranks * listed * (1 + (p.catastrophe_penalty > 0))
    d["ranked"], d["bucket_edges"] = ranks * (p.population + 1), ranks * (2 * BLOCK + 1)


def _pool(p: Cells, d: Cells) -> None:
    """A reach is how far from the centre a value or a signal can be expected to lie."""
    table, mixture = p.beliefs_file, clusters_of(p)
    middle: Any
    reach: Any
    for axis in "va":
        if table and axis == "v":
            middle, reach = 0.0, abs(scaled(p).value).max()
        elif table:
            middle, reach = 0.0, for_judges(p, lambda rows: scaled(p).reach[rows].max())
        else:
            middle, reach = centre(mixture, f"mu_{axis}"), 0.0
            for cluster in mixture:
                far = abs(cluster[f"mu_{axis}"] - middle) + 4 * cluster[f"sigma_{axis}"]
                reach = _most(reach, far)
        d[f"centre_{axis}"], d[f"reach_{axis}"] = middle, reach
    d["corrects"] = (p.improve_every > 0) | (p.test_correction > 0)
    corrected = d.corrects * (d.reach_v + abs(d.centre_v - d.centre_a))
    d["corrects"] = d.corrects | d.edits_signal
    d["moved_reach_a"] = _most(d.reach_a, corrected) + abs(p.interaction_strength)
    d["judges"] = panel_size(p)
    d["signal_rows"] = _choose(p.evaluator_rule == "min", d.judges if table else p.evaluators, 1)
    d["channel_rows"] = d.signal_rows + 1
    d["gaussian"] = (p.evaluators == 1) & (p.noise_df == inf)
    d["clusters"] = len(table.cluster_names if table else p.clusters)
    d["mixture_rows"], d["cluster_fields"] = len(mixture), len(CLUSTER)
    d["linked"] = p.interaction_strength != 0
    d["link_rows"] = d.linked * d.numbers
    d["most_links"] = d.linked * _bound(p.beliefs * p.interaction_links / 2, p.beliefs**2)
    d["linked_places"], d["linked_changes"] = d.linked * d.capacity, d.linked * d.most_changes


def _recording(p: Cells, d: Cells) -> None:
    d["records"] = p.record_every and records(p.generations, p.record_every)
    d["diagnostics"] = p.diagnostics
    d["counts_strikes"] = p.reports_strikes | (p.catastrophe_penalty > 0)
    d["struck_slots"] = d.counts_strikes * d.slots
    d["measures_appeal"] = p.reports_appeal | (p.adversary_candidates > 1)
    d["explains"], d["explained_blocks"] = p.explain, p.explain * d.blocks
    d["holds_out"], d["holdout_broods"] = p.holdout, p.holdout * _steps(d.slots, d.brood)
    d["tracks_tested"], d["surveys"] = p.record_every > 0 or d.reads_tested, p.explain or d.watches
    d["measures"] = d.tracks_tested or d.surveys or d.reads_labels
    d["packs_counts"] = d.most_changes < 2**COUNT_BITS
    extended = d.corrects | d.resizes | d.counts_strikes | d.measures_appeal | (d.clusters > 0)
    packed = _choose(extended, TRAIT.clusters + d.clusters, len(USUAL_TRAITS))
    d["trait_count"] = 4 * _steps(
        _choose(d.packs_counts, packed, TRAIT.clusters + d.clusters + 2), 4
    )
    d["harmful_trait"] = _choose(d.packs_counts, d.trait_count, TRAIT.clusters + d.clusters)
    d["sum_count"] = d.trait_count + 2
    d["reading_count"] = METRIC.shares + d.clusters + d.metric_hooks
    blind = not (d.measures or p.diagnostics)
    for name, parameter in PARAMETERS.items():
        if isinstance(parameter.blind, Condition):
            blind = blind & ((p[name] == parameter.default) | parameter.blind.holds(p))
        elif not parameter.blind:
            blind = blind & (p[name] == parameter.default)
    d["blind"] = blind & np.logical_not(d.counts_strikes | d.measures_appeal)


def _test(p: Cells, d: Cells) -> None:
    matrix, rows = p.activation_file, _least(TILE, p.beliefs)
    d["active"] = _most(1, _floor(p.density * p.questions))
    d["visible"] = np.rint(np.rint(p.coverage * p.beliefs * 1e6) / 1e6)
    d["guaranteed"] = _floor(p.guaranteed * p.beliefs)
    d["scattered"] = _most(0, _floor(p.density * (1.0 * p.beliefs * p.questions)) - d.guaranteed)
    d["tiles"], d["row_starts"] = _steps(p.beliefs, TILE), d.numbers + 1

    # The entries of one tile, with room for the few that listing bits writes too many.
    pairs = 1.0 * rows * p.questions
    # Under `correlated` whole beliefs follow their bit, so the count varies far more.
    copying = (p.activation == "correlated") * p.question_correlation**0.5
    copied = copying * p.questions * _bound(p.density * rows, rows)
    entries = _bound(copied + (1 - copying) * p.density * pairs, pairs) + 8
    thrown = rows + _bound(d.scattered * rows / p.beliefs, pairs) + 8
    entries = _choose(p.activation == "scattered", thrown, entries)
    d["tile_entries"] = _choose(p.activation == "sparse", rows * d.active, entries)
    entries = len(matrix.strength) if matrix else d.tiles * d.tile_entries

    updates = (p.test_update_every > 0) * _steps(p.generations, _most(p.test_update_every, 1))
    kept_updates = _least(updates, _choose(p.test_retire == "none", p.questions, 1))
    d["most_columns"] = p.questions + kept_updates
    d["spare_column"] = 16 * _steps(d.most_columns, 16)
    d["sum_columns"] = d.spare_column + SPARE
    targeted = _least(p.beliefs, 1.0 * p.population * d.capacity)
    targeted = _choose(p.test_target == "deceptive", targeted, p.beliefs_per_model)
    d["most_entries"] = entries + _least(updates, p.questions + 1) * targeted
    d["binary"] = bool((matrix.strength == 1).all()) if matrix else p.activation != "similarity"
    d["most_strengths"] = (1 - d.binary) * d.most_entries
    d["tile_words"] = (p.activation != "sparse") * rows * _steps(p.questions, 64)
    d["most_offsets"] = _most(d.most_changes, rows * d.active * (matrix is None))
    d["choices"] = _most(p.beliefs, p.questions)
    embedded = (p.activation == "similarity") & (matrix is None)
    d["embedding_width"] = embedded * 8 * _steps(p.embedding_dim, 8)
    d["question_embeddings"] = d.embedding_width * p.questions
    d["tile_embeddings"] = d.embedding_width * rows
    d["spread_parts"] = (p.test_retire == "uninformative") * _least(PARTS, _steps(d.slots, 512))

    # A width that most rows do not exceed.
    usual = len(matrix.strength) / p.beliefs if matrix else (1 - copying) * p.density * p.questions
    usual = (usual + 1.3 * (usual * (1 - usual / p.questions)) ** 0.5 + 0.9) // 1
    usual = _choose((p.activation == "sparse") & (matrix is None), d.active, usual)
    d["row_width"] = (d.sum_columns <= 2**16) * usual


def _has_equal_signals(p: Cells, d: Cells) -> Any:
    spreads = [
        (cluster["sigma_a"] == 0) | (d.corrects & (cluster["sigma_v"] == 0))
        for cluster in clusters_of(p)
    ]
    return p.beliefs_file is not None or reduce(or_, spreads)


def _sums(p: Cells, d: Cells) -> None:
    reach = _most(d.reach_v, d.moved_reach_a)
    d["incremental"] = reach <= _choose(d.binary, FLOAT_REACH, FAINT_REACH)
    near = (reach <= WHOLE_REACH) & (reach * d.capacity <= WHOLE_SUM) & (p.noise_df == inf)
    # Single precision counts this many questions exactly.
    near = near & (d.most_columns <= 2**27)
    # Ranks would follow its rounding where ratings or clusters without spread make signals equal.
    near = near & ((p.selection == "softmax") | np.logical_not(_has_equal_signals(p, d)))
    d["whole_sums"] = d.binary & near
    d["dense"] = d.whole_sums & (d.row_width > 0.4 * d.spare_column + 16)
    d["row_width"] = _choose(d.dense, d.spare_column, d.row_width)
    d["row_entries"] = d.row_width * d.numbers
    d["row_strengths"] = (1 - d.binary) * d.row_entries
    d["whole_passes"] = d.whole_sums * d.channel_rows
    d["float_passes"] = _most(1 - d.whole_sums, d.edits_value or d.edits_signal) * _steps(
        d.channel_rows, 2
    )
    row_bytes = 8.0 * d.sum_columns * d.signal_rows * (2 - d.whole_sums)
    d["keeps_sums"] = d.varies & d.incremental & (row_bytes * d.slots <= _MOST_KEPT_BYTES)
    d["sum_rows"] = d.keeps_sums * d.slots
