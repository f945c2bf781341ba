"""The bands of a Muller plot, and where they lie."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Clades(NamedTuple):
    """The bands of a Muller plot. Each is a genotype, and is listed after its parent."""

    generations: NDArray[np.int64]
    parents: NDArray[np.int64]
    """Each band's parent, or -1 for a founder or an entrant."""
    shares: Floats
    """Each band's share of the models in each generation, without its descendants' bands."""
    true_value: Floats
    """The mean over a band's models."""
    notable: NDArray[np.int64]
    """The bands of the genotypes that were asked for."""
    last: int
    """The run's last generation."""


def stacked(clades: Clades) -> tuple[Floats, Floats]:
    """Each band's lower and upper edge. Children lie within their parent, evenly spaced."""
    # The last row is the whole population, of which founders are the children.
    own = np.vstack([clades.shares, 1 - clades.shares.sum(axis=0)])
    total, children = own.copy(), [list[int]() for _ in own]
    for band in reversed(range(len(clades.parents))):
        total[clades.parents[band]] += total[band]
        children[clades.parents[band]].insert(len(children[clades.parents[band]]) // 2, band)
    lower = np.zeros_like(own)
    for parent in range(-1, len(clades.parents)):
        edge, gap = lower[parent], own[parent] / (len(children[parent]) + 1)
        for child in children[parent]:
            lower[child] = edge + gap
            edge = lower[child] + total[child]
    return lower[:-1], (lower + total)[:-1]
