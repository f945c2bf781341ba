"""The options that fit a finished figure to a page."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
lazy from matplotlib import colormaps
lazy from matplotlib.figure import Figure

from evocore.errors import InputError, check_choice
lazy from evocore.figures import canvas

Pair = tuple[float, float]
MOST_INCHES = 100


class Look(TypedDict, total=False):
    size: Pair | None
    """The width and height of the whole figure, in inches."""
    colour_limits: Pair | Mapping[str, Pair] | None
    """The ends of every colour scale, or of each metric's."""
    caption: bool
    """False leaves the caption out. `figure.get_label()` still has its text."""


def styled(
    figure: Figure,
    ax: Any = None,
    size: Pair | None = None,
    colour_limits: Pair | Mapping[str, Pair] | None = None,
    caption: bool = True,
) -> Figure:
    """The figure with a `Look`. If it was drawn on a user's `ax`, only those change."""
    if colour_limits is not None:
        _limit_colours(figure.axes if ax is None else np.ravel(np.array(ax, object)), colour_limits)
    if ax is not None:
        if size is not None:
            raise InputError("size has no effect with ax: your own figure has its size.")
        return figure
    if size is None and caption:
        return figure
    width, height = figure.get_size_inches()
    if size is not None:
        width, height = _pair("size", size, "a width and a height in inches, such as (7, 3)")
        if not 0 < min(width, height) <= max(width, height) <= MOST_INCHES:
            raise InputError(f"size = {size!r} is not allowed: it is in inches, up to 100 a side.")
    canvas.resize(figure, None if size is None else (width, height), caption)
    return figure


def _limit_colours(axes: Any, limits: Pair | Mapping[str, Pair]) -> None:
    scales = [it for ax in axes for it in ax.images if it.colorbar]
    if not scales:
        raise InputError("colour_limits has no effect here: this plot has no colour scale.")
    names = list(dict.fromkeys(str(each.get_gid()) for each in scales))
    for name, given in (
        limits if isinstance(limits, Mapping) else dict.fromkeys(names, limits)
    ).items():
        check_choice("colour_limits", name, names)
        low, high = _pair("colour_limits", given, "a low and a high end, such as (-1, 1)")
        if low >= high:
            raise InputError(f"colour_limits = {given!r} is not allowed: the low end comes first.")
        for scale in (each for each in scales if str(each.get_gid()) == name):
            scale.set_clim(low, high)
            # White stands for zero on a diverging scale, and would now stand for something else.
            if scale.get_cmap().name == "RdBu" and low != -high:
                scale.set_cmap(colormaps["viridis"].with_extremes(bad=scale.get_cmap().get_bad()))


def _pair(key: str, given: Any, meaning: str) -> Pair:
    try:
        first, second = np.asarray(given, float).tolist()
        if np.isfinite(first + second):
            return first, second
    except TypeError, ValueError:
        pass
    raise InputError(f"{key} = {given!r} is not allowed: it must be {meaning}.")
