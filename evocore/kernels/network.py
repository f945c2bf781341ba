"""The belief network: a belief's signal shifts with the linked beliefs that its model holds."""

from evocore.kernels.blocks import scratch_of
from evocore.kernels.elementary import hazard, sigmoid
from evocore.kernels.jit import stage
from evocore.kernels.rng import fill_exponential, fill_normal, open_stream
from evocore.kernels.state import DRAWS, PURPOSE, Run, Scratch


@stage
def draw_network(run: Run) -> None:
    """Link each pair of beliefs with equal chance, skipping from one link to the next."""
    network, scratch, beliefs = run.network, scratch_of(run, 0), run.setting.beliefs
    pairs_per_unit = 1 / max(hazard(run.setting.interaction_links / max(beliefs - 1, 1)), 1e-300)
    open_stream(scratch.stream, run.key, PURPOSE.links, 0, 0)
    count, used = 0, DRAWS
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
            network.other[count] = other
            count += 1
        network.starts[belief + 1] = count
    fill_normal(scratch.stream, network.weight[:count])


@stage
def shift_signals(run: Run, scratch: Scratch, size: int) -> None:
    """γ·tanh(Σ J(b, b′)) for the first `size` beliefs of `scratch.held`, into `scratch.shift`."""
    network, held, place, shift = run.network, scratch.held, scratch.place, scratch.shift
    for i in range(size):
        place[held[i]], shift[i] = i + 1, 0
    for i in range(size):
        start, stop = network.starts[held[i]], network.starts[held[i] + 1]
        others, weights = network.other[start:stop], network.weight[start:stop]
        for link in range(len(others)):
            partner = place[others[link]]
            if partner:
                shift[i] += weights[link]
                shift[partner - 1] += weights[link]
    for i in range(size):
        place[held[i]] = 0
    strength = run.setting.interaction_strength
    for i in range(size):
        shift[i] = strength * (2 * sigmoid(2 * shift[i]) - 1)
