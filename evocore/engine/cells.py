"""What follows from the parameters: counts, array sizes and the choice of scorer.

Everything here works on one setting and on whole grids alike, and depends on nothing but the cell
itself, so that a run is the same in any batch. Throughout, `p` holds the parameters and `d` what
has been derived so far. The fields of `d` are described in `kernels/state/`.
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

_MAX_KEPT_BYTES = 2**23
"""Sums that outgrow the processor's caches are slower to fetch than to compute again."""


# NumPy's versions of the next three are slow for plain numbers, and change their type.


def _min(a: Any, b: Any) -> Any:
    return np.minimum(a, b) if isinstance(a - b, np.ndarray) else min(a, b)


def _max(a: Any, b: Any) -> Any:
    return np.maximum(a, b) if isinstance(a - b, np.ndarray) else max(a, b)


def _where(condition: Any, yes: Any, no: Any) -> Any:
    return np.where(condition, yes, no) if np.ndim(condition) else (yes if condition else no)


def _floor(product: Any) -> Any:
    """Round a product of decimals down as on paper, where 0.29 × 100 gives 29."""
    return product * (1 + 1e-15) // 1


def _ceil_div(count: Any, step: int) -> Any:
    return -(-count // step)


def _binomial_bound(mean: Any, most: Any) -> Any:
    """Return a number that a binomial count exceeds with a chance below 1e-20."""
    return _min((mean + 10 * mean**0.5 + 40) // 1, most)


def recording_options(experiment: Experiment, editable: bool = False) -> dict[str, Any]:
    """Say what is to be recorded. `derive_sizes` needs this beside the parameters.

    `editable` makes room for a caller who edits the beliefs between generations.
    """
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


def count_records(generations: Any, every: int) -> Any:
    """Count the generations that a trajectory keeps: every Nth, and the last."""
    return _ceil_div(generations - 1, every) + 1


def derive_sizes(p: Cells) -> Cells:
    """Compute the fields of the kernels' `Cell`, and the sizes of their arrays."""
    if any(isinstance(value, np.ndarray) for value in p.values()):
        return _derive(p)
    return Cells(_derive_cached(tuple(p.items())))


@lru_cache(maxsize=8)
def _derive_cached(setting: tuple[tuple[str, Any], ...]) -> Cells:
    return _derive(Cells(setting))


def _derive(p: Cells) -> Cells:
    d = Cells(beliefs=p.beliefs, numbers=p.beliefs + 1)
    d |= needs_of_hooks(p)
    # Memory has to be ready for any rate that a hook may set.
    p = Cells(p | set_rates(p.plugin, 1.0))
    for part in (_population, _selection, _pool, _recording, _test, _sums):
        part(p, d)
    return d


def largest_sizes(derived: Cells) -> dict[str, int]:
    """Return each size's maximum over the cells, so that one workspace serves them all."""
    return {
        name: int(value.max() if isinstance(value, np.ndarray) else value)
        for name, value in derived.items()
    }


def scratch_sizes(largest: dict[str, int]) -> dict[str, int]:
    """Return the sizes of one thread's scratch space, which keeps only two rows of sums."""
    return largest | {"sum_rows": 2}


def _population(p: Cells, d: Cells) -> None:
    """Size the genomes, and the slots for one generation's parents and new genotypes."""
    most = p.max_beliefs_per_model
    most = _min(4 * p.beliefs_per_model, p.beliefs) if most is None else most
    d["capacity"] = _where(p.gain_rate > 0, most, p.beliefs_per_model)
    d["counts"] = d.capacity + 1
    d["wheel_edges"], d["guide_units"] = d.counts + LOOKAHEAD, 2 * d.counts + 2
    d["wide"] = p.beliefs >= 2**16
    d["genome_width"] = d.capacity * (1 + d.wide)
    d["brood"] = _min(BROOD, _ceil_div(2**16, p.beliefs_per_model))
    d["most_changes"] = _min(d.brood, p.population) * d.capacity + 8
    d["resizes"] = (p.loss_rate > 0) | (d.capacity > p.beliefs_per_model)
    d["merges"] = p.merge_rate > 0
    d["varies"] = (p.mutation_rate > 0) | d.resizes | d.merges | (p.entry_rate > 0)
    unchanged = ((1 - p.mutation_rate) * (1 - p.loss_rate)) ** d.capacity
    unchanged = unchanged * (1 - p.gain_rate) ** p.beliefs_per_model
    unchanged = unchanged * (1 - p.merge_rate) * (1 - p.entry_rate)
    d["most_births"] = d.varies * _binomial_bound(p.population * (1 - unchanged), p.population)
    d["place_words"] = 2 * _ceil_div(d.capacity, 64)
    d["most_merges"] = d.merges * d.most_births
    d["slots"] = p.population + d.most_births + d.most_merges
    d["kept_weights"] = _min(d.slots, 2**20)
    d["blocks"] = _ceil_div(d.slots, BLOCK) + 1


def _selection(p: Cells, d: Cells) -> None:
    """Size the arrays that ranking, merging and a plug-in's scores need."""
    ranks, listed = p.selection != "softmax", p.population + d.most_births
    d["listed_scores"], d["mate_wheel"] = (ranks | d.hooked) * listed, d.merges * listed
    d["rank_entries"] = ranks * listed * (1 + (p.catastrophe_penalty > 0))
    d["ranked"], d["bucket_edges"] = ranks * (p.population + 1), ranks * (2 * BLOCK + 1)


def _pool(p: Cells, d: Cells) -> None:
    """Size the pool, and find each reach: how far from the centre a value or signal can lie."""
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
                reach = _max(reach, far)
        d[f"centre_{axis}"], d[f"reach_{axis}"] = middle, reach
    d["corrects"] = (p.improve_every > 0) | (p.test_correction > 0)
    corrected = d.corrects * (d.reach_v + abs(d.centre_v - d.centre_a))
    d["corrects"] = d.corrects | d.edits_signal
    d["moved_reach_a"] = _max(d.reach_a, corrected) + abs(p.interaction_strength)
    d["judges"] = panel_size(p)
    d["signal_rows"] = _where(p.evaluator_rule == "min", d.judges if table else p.evaluators, 1)
    d["channel_rows"] = d.signal_rows + 1
    d["gaussian"] = (p.evaluators == 1) & (p.noise_df == inf)
    d["clusters"] = len(table.cluster_names if table else p.clusters)
    d["mixture_rows"], d["cluster_fields"] = len(mixture), len(CLUSTER)
    d["linked"] = p.interaction_strength != 0
    d["link_rows"] = d.linked * d.numbers
    d["most_links"] = d.linked * _binomial_bound(p.beliefs * p.interaction_links / 2, p.beliefs**2)
    d["linked_places"], d["linked_changes"] = d.linked * d.capacity, d.linked * d.most_changes


def _recording(p: Cells, d: Cells) -> None:
    """Decide what is measured in each generation, and whether selection is blind to values."""
    d["records"] = p.record_every and count_records(p.generations, p.record_every)
    d["diagnostics"] = p.diagnostics
    d["counts_strikes"] = p.reports_strikes | (p.catastrophe_penalty > 0)
    d["struck_slots"] = d.counts_strikes * d.slots
    d["measures_appeal"] = p.reports_appeal | (p.adversary_candidates > 1)
    d["explains"], d["explained_blocks"] = p.explain, p.explain * d.blocks
    d["holds_out"], d["holdout_broods"] = p.holdout, p.holdout * _ceil_div(d.slots, d.brood)
    d["tracks_tested"], d["surveys"] = p.record_every > 0 or d.reads_tested, p.explain or d.watches
    d["measures"] = d.tracks_tested or d.surveys or d.reads_labels
    d["packs_counts"] = d.most_changes < 2**COUNT_BITS
    extended = d.corrects | d.resizes | d.counts_strikes | d.measures_appeal | (d.clusters > 0)
    packed = _where(extended, TRAIT.clusters + d.clusters, len(USUAL_TRAITS))
    d["trait_count"] = 4 * _ceil_div(
        _where(d.packs_counts, packed, TRAIT.clusters + d.clusters + 2), 4
    )
    d["harmful_trait"] = _where(d.packs_counts, d.trait_count, TRAIT.clusters + d.clusters)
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
    """Size the activation matrix, with room for the questions that updates add."""
    matrix, rows = p.activation_file, _min(TILE, p.beliefs)
    d["active"] = _max(1, _floor(p.density * p.questions))
    d["visible"] = np.rint(np.rint(p.coverage * p.beliefs * 1e6) / 1e6)
    d["guaranteed"] = _floor(p.guaranteed * p.beliefs)
    d["scattered"] = _max(0, _floor(p.density * (1.0 * p.beliefs * p.questions)) - d.guaranteed)
    d["tiles"], d["row_starts"] = _ceil_div(p.beliefs, TILE), d.numbers + 1

    # The entries of one tile, with room for the few that listing bits writes too many.
    pairs = 1.0 * rows * p.questions
    # Under `correlated` whole beliefs follow their bit, so the count varies far more.
    copying = (p.activation == "correlated") * p.question_correlation**0.5
    copied = copying * p.questions * _binomial_bound(p.density * rows, rows)
    entries = _binomial_bound(copied + (1 - copying) * p.density * pairs, pairs) + 8
    thrown = rows + _binomial_bound(d.scattered * rows / p.beliefs, pairs) + 8
    entries = _where(p.activation == "scattered", thrown, entries)
    d["tile_entries"] = _where(p.activation == "sparse", rows * d.active, entries)
    entries = len(matrix.strength) if matrix else d.tiles * d.tile_entries

    updates = (p.test_update_every > 0) * _ceil_div(p.generations, _max(p.test_update_every, 1))
    kept_updates = _min(updates, _where(p.test_retire == "none", p.questions, 1))
    d["most_columns"] = p.questions + kept_updates
    d["spare_column"] = 16 * _ceil_div(d.most_columns, 16)
    d["sum_columns"] = d.spare_column + SPARE
    targeted = _min(p.beliefs, 1.0 * p.population * d.capacity)
    targeted = _where(p.test_target == "deceptive", targeted, p.beliefs_per_model)
    d["most_entries"] = entries + _min(updates, p.questions + 1) * targeted
    d["binary"] = bool((matrix.strength == 1).all()) if matrix else p.activation != "similarity"
    d["most_strengths"] = (1 - d.binary) * d.most_entries
    d["tile_words"] = (p.activation != "sparse") * rows * _ceil_div(p.questions, 64)
    d["most_offsets"] = _max(d.most_changes, rows * d.active * (matrix is None))
    d["choices"] = _max(p.beliefs, p.questions)
    embedded = (p.activation == "similarity") & (matrix is None)
    d["embedding_width"] = embedded * 8 * _ceil_div(p.embedding_dim, 8)
    d["question_embeddings"] = d.embedding_width * p.questions
    d["tile_embeddings"] = d.embedding_width * rows
    d["spread_parts"] = (p.test_retire == "uninformative") * _min(PARTS, _ceil_div(d.slots, 512))

    # A width that most rows do not exceed.
    usual = len(matrix.strength) / p.beliefs if matrix else (1 - copying) * p.density * p.questions
    usual = (usual + 1.3 * (usual * (1 - usual / p.questions)) ** 0.5 + 0.9) // 1
    usual = _where((p.activation == "sparse") & (matrix is None), d.active, usual)
    d["row_width"] = (d.sum_columns <= 2**16) * usual


def _has_equal_signals(p: Cells, d: Cells) -> Any:
    """Say whether many beliefs can have exactly the same signal."""
    spreads = [
        (cluster["sigma_a"] == 0) | (d.corrects & (cluster["sigma_v"] == 0))
        for cluster in clusters_of(p)
    ]
    return p.beliefs_file is not None or reduce(or_, spreads)


def _sums(p: Cells, d: Cells) -> None:
    """Choose how scores are summed: as integers or floats, and afresh or from a relative's."""
    reach = _max(d.reach_v, d.moved_reach_a)
    d["incremental"] = reach <= _where(d.binary, FLOAT_REACH, FAINT_REACH)
    near = (reach <= WHOLE_REACH) & (reach * d.capacity <= WHOLE_SUM) & (p.noise_df == inf)
    # Single precision counts this many questions exactly.
    near = near & (d.most_columns <= 2**27)
    # Ranks would follow its rounding where ratings or clusters without spread make signals equal.
    near = near & ((p.selection == "softmax") | np.logical_not(_has_equal_signals(p, d)))
    d["whole_sums"] = d.binary & near
    d["dense"] = d.whole_sums & (d.row_width > 0.4 * d.spare_column + 16)
    d["row_width"] = _where(d.dense, d.spare_column, d.row_width)
    d["row_entries"] = d.row_width * d.numbers
    d["row_strengths"] = (1 - d.binary) * d.row_entries
    d["whole_passes"] = d.whole_sums * d.channel_rows
    d["float_passes"] = _max(1 - d.whole_sums, d.edits_value or d.edits_signal) * _ceil_div(
        d.channel_rows, 2
    )
    row_bytes = 8.0 * d.sum_columns * d.signal_rows * (2 - d.whole_sums)
    d["keeps_sums"] = d.varies & d.incremental & (row_bytes * d.slots <= _MAX_KEPT_BYTES)
    d["sum_rows"] = d.keeps_sums * d.slots
