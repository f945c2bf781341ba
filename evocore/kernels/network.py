"""The belief network: a belief's signal shifts with the linked beliefs that its model holds."""

from evocore.kernels.arrays import clear
from evocore.kernels.blocks import scratch_of
from evocore.kernels.constants import DRAWS, PURPOSE
from evocore.kernels.elementary import hazard, sigmoid
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.native.scalar import either
from evocore.kernels.rng import fill_exponential, fill_normal, open_stream
from evocore.kernels.state import Floats, Indices, Ints, Links, Run, Scratch


@kernel
def _link_upwards(run: Run, scratch: Scratch, up: Links) -> int:
    """Link each pair of beliefs with equal chance, skipping from one link to the next."""
    beliefs, count, used = run.setting.beliefs, 0, DRAWS
    pairs_per_unit = 1 / max(hazard(run.setting.interaction_links / max(beliefs - 1, 1)), 1e-300)
    for belief in range(beliefs):
        other = belief
        while True:
            if used == DRAWS:
                fill_exponential(scratch.stream, 1, scratch.draws)
                used = 0
            other += 1 + int(min(scratch.draws[used] * pairs_per_unit, beliefs))
            used += 1
            if other >= beliefs:
                break
            up.other[count] = other
            count += 1
        up.starts[belief + 1] = count
    return count


@stage
def draw_network(run: Run) -> None:
    scratch, up, down, beliefs = scratch_of(run, 0), run.up, run.down, run.setting.beliefs
    open_stream(scratch.stream, run.key, PURPOSE.links, 0, 0)
    count = _link_upwards(run, scratch, up)
    fill_normal(scratch.stream, up.weight[:count])
    # A counting sort gives the same links as their upper ends see them.
    clear(down.starts)
    for link in range(count):
        down.starts[up.other[link]] += 1
    for belief in range(beliefs):
        down.starts[belief + 1] += down.starts[belief]
    for belief in range(beliefs):
        for link in range(up.starts[belief], up.starts[belief + 1]):
            position = down.starts[up.other[link]] - 1
            down.starts[up.other[link]] = position
            down.other[position], down.weight[position] = belief, up.weight[link]


@inline
def _held_links(scratch: Scratch, links: Links, belief: int) -> Ints:
    """The belief's links to those that are marked in `scratch.place`."""
    found, count = scratch.found, 0
    for link in range(links.starts[belief], links.starts[belief + 1]):
        found[count] = link
        count += scratch.place[links.other[link]] != 0
    return found[:count]


@inline
def _is_kept(former: Indices, held: Indices, place: int) -> bool:
    return bool(place < min(len(former), len(held)) and former[place] == held[place])


@kernel
def _leave(
    scratch: Scratch, links: Links, former: Indices, held: Indices, place: int, field: Floats
) -> None:
    found = _held_links(scratch, links, former[place])
    for i in range(len(found)):
        partner = scratch.place[links.other[found[i]]] - 1
        field[partner] -= links.weight[found[i]] * _is_kept(former, held, partner)


@kernel
def _join(
    scratch: Scratch, links: Links, former: Indices, held: Indices, place: int, field: Floats
) -> None:
    found = _held_links(scratch, links, held[place])
    for i in range(len(found)):
        partner = scratch.place[links.other[found[i]]] - 1
        # A link between two newcomers counts once, from its lower end.
        counts = _is_kept(former, held, partner) | (held[place] < held[partner])
        weight = either(counts, links.weight[found[i]], 0.0)
        field[place] += weight
        field[partner] += weight


@kernel
def shift_signals(
    run: Run, scratch: Scratch, former: Indices, held: Indices, before: Floats, field: Floats
) -> None:
    """γ·tanh(Σ J(b, b′)) for each held belief, into `scratch.shift`.

    The sums go in `field`. They follow from those `before`, of a relative who holds `former`.
    """
    for place in range(len(held)):
        scratch.place[held[place]] = place + 1
        field[place] = before[place] if _is_kept(former, held, place) else 0.0
    for place in range(max(len(former), len(held))):
        if _is_kept(former, held, place):
            continue
        if place < len(former):
            _leave(scratch, run.up, former, held, place, field)
            _leave(scratch, run.down, former, held, place, field)
        if place < len(held):
            _join(scratch, run.up, former, held, place, field)
            if len(former):
                _join(scratch, run.down, former, held, place, field)
    for place in range(len(held)):
        scratch.place[held[place]] = 0
    strength, shift = run.setting.interaction_strength, scratch.shift
    for place in range(len(held)):
        shift[place] = strength * (2 * sigmoid(2 * field[place]) - 1)
