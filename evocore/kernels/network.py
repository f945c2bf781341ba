"""The belief network: a belief's signal shifts with the linked beliefs that its model holds."""

from numba import int64, uint32, uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels.channels import sums_of
from evocore.kernels.constants import DRAWS, PURPOSE
from evocore.kernels.elementary import hazard, sigmoid
from evocore.kernels.genome import form_of, unpack
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import open_stream
from evocore.kernels.state import Floats, Indices, Links, Run, Scratch, Words
from evocore.kernels.variates import fill_exponential, fill_normal


@inline
def _link_upwards(run: Run, scratch: Scratch, up: Links) -> int:
    """Link each pair of beliefs with equal chance, skipping from one link to the next."""
    beliefs, others, gaps, count, used = run.setting.beliefs, up.other, scratch.draws, 0, DRAWS
    pairs_per_unit = 1 / max(hazard(run.setting.interaction_links / max(beliefs - 1, 1)), 1e-300)
    for belief in range(beliefs):
        other = belief
        while True:
            if used == DRAWS:
                fill_exponential(scratch.stream, gaps)
                used = 0
            other += 1 + int(min(gaps[uint64(used)] * pairs_per_unit, beliefs))
            used += 1
            if other >= beliefs:
                break
            others[uint64(count)] = other
            count += 1
        up.starts[belief + 1] = count
    return count


@inline
def _mirror(up: Links, down: Links, beliefs: int) -> None:
    """A counting sort gives the same links as their upper ends see them."""
    starts, others, weights, upper = down.starts, down.other, down.weight, up.other
    starts.fill(0)
    for other in upper[: int64(up.starts[beliefs])]:
        starts[other] += uint64(1)
    for belief in range(beliefs):
        starts[belief + 1] += starts[belief]
    for belief in range(beliefs):
        for link in range(up.starts[belief], up.starts[belief + 1]):
            starts[upper[link]] = position = starts[upper[link]] - uint64(1)
            others[position], weights[position] = belief, up.weight[link]


@njit
def draw_network(run: Run) -> None:
    scratch = run.scratch[0]
    open_stream(scratch.stream, run.key, PURPOSE.links, 0, 0)
    count = _link_upwards(run, scratch, run.up)
    fill_normal(scratch.stream, run.up.weight[:count])
    # Only a mutant's newcomers have to look downwards.
    if run.cell.varies:
        _mirror(run.up, run.down, run.setting.beliefs)


@inline
def _held_links(scratch: Scratch, links: Links, belief: int) -> Words:
    """The belief's links to those that are marked in `scratch.place`."""
    found, place, others, count = scratch.found, scratch.place, links.other, uint64(0)
    for link in range(links.starts[belief], links.starts[belief + uint32(1)]):
        found[count] = link
        count += uint64(place[others[link]] != 0)
    return found[: int64(count)]


@inline
def _is_kept(former: Indices, held: Indices, place: int) -> bool:
    return bool(place < min(len(former), len(held)) and former[place] == held[place])


@njit
def _relink(
    scratch: Scratch, links: Links, former: Indices, held: Indices, place: int, field: Floats
) -> None:
    """Account for one place's change of belief, along one direction of links."""
    if place < len(former):
        for link in _held_links(scratch, links, former[place]):
            partner = int64(scratch.place[links.other[link]]) - 1
            if _is_kept(former, held, partner):
                field[partner] -= links.weight[link]
    if place < len(held):
        for link in _held_links(scratch, links, held[place]):
            partner = int64(scratch.place[links.other[link]]) - 1
            # A link between two newcomers counts once, from its lower end.
            if _is_kept(former, held, partner) or held[place] < held[partner]:
                field[place] += links.weight[link]
                field[partner] += links.weight[link]


@njit
def sum_links(run: Run, scratch: Scratch, former: Indices, held: Indices, field: Floats) -> None:
    """Σ J(b, b′) for each held belief, from the `field` of a relative who holds `former`."""
    marks = scratch.place
    for place in range(len(held)):
        marks[held[place]] = place + 1
        field[place] = field[place] if _is_kept(former, held, place) else 0.0
    for place in range(max(len(former), len(held))):
        if not _is_kept(former, held, place):
            _relink(scratch, run.up, former, held, place, field)
            if len(former):
                _relink(scratch, run.down, former, held, place, field)
    for belief in held:
        marks[belief] = 0


@njit
def to_shifts(run: Run, fields: Floats) -> None:
    """γ·tanh(Σ J), in place."""
    strength = run.setting.interaction_strength
    for i in range(len(fields)):
        fields[i] = strength * (2 * sigmoid(2 * fields[i]) - 1)


@njit
def list_linked_changes(run: Run, scratch: Scratch) -> None:
    """As `list_changes`. A belief whose signal has shifted is removed and added again."""
    brood, genomes, form, end = scratch.brood, run.genotypes.genomes, form_of(run), 0
    (sums, stride), before = sums_of(run, scratch), scratch.before
    added, removed = brood.added, brood.removed
    added_shift, removed_shift = brood.added_shift, brood.removed_shift
    for i in range(brood.size):
        relative, field = brood.relatives[i], sums.fields[brood.slots[i] * stride]
        held, former = unpack(form, genomes[brood.slots[i]], scratch.held), scratch.former[:0]
        if relative >= 0:
            former = unpack(form, genomes[relative], scratch.former)
            copy(sums.fields[relative * stride, : len(former)], before)
            copy(before[: len(former)], field)
        sum_links(run, scratch, former, held, field)
        for place in range(max(len(former), len(held))):
            if not _is_kept(former, held, place) or field[place] != before[place]:
                added[end] = held[place] if place < len(held) else form.vacant
                removed[end] = former[place] if place < len(former) else form.vacant
                added_shift[end], removed_shift[end] = field[place], before[place]
                end += 1
        brood.first_change[i + 1] = end
    to_shifts(run, added_shift[:end])
    if run.cell.varies:
        to_shifts(run, removed_shift[:end])
