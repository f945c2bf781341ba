"""Explaining why an edit of the beliefs' values or signals was refused."""

import numpy as np
from numpy.typing import NDArray

from evocore.kernels.constants import LARGEST_EDIT
from evocore.kernels.state import Run

LIMIT = f"must be a number within ±{LARGEST_EDIT:g}."


def first_invalid(numbers: NDArray[np.float64]) -> int:
    """Return the flat position of the first number that is NaN or too large."""
    return int(np.argmin(abs(numbers) <= LARGEST_EDIT))


def invalid_edit(run: Run) -> str:
    """Say which value or signal made `take_edits` refuse."""
    shown = np.stack([run.hooks.value, run.hooks.signal])[:, : run.setting.beliefs]
    row, belief = divmod(first_invalid(shown), shown.shape[1])
    return f"{('value', 'signal')[row]}[{belief}] is {shown[row, belief]}, and {LIMIT}"
