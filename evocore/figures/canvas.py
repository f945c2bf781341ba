"""Figures and their panels, and the text around them."""

import textwrap
from collections.abc import Iterable
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import NDArray

from evocore.errors import InputError
from evocore.figures.words import label as label
from evocore.parameters import off_value

Panels = Axes | Any
"""One Axes, or a sequence or array of them."""

DPI = 150
NOTE: dict[str, Any] = {"fontsize": "small", "color": "#444444"}

# Okabe and Ito's palette for colour-blind readers, with grey in place of its faint yellow.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999")


class NotebookFigure(Figure):
    """A Figure that a notebook displays although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return png(self, dpi=110)

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        # Journals refuse matplotlib's default Type 3 fonts.
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **keywords)


def panels(
    rows: int = 1,
    columns: int = 1,
    *,
    ax: Panels | None = None,
    size: tuple[float, float] = (3.4, 2.8),
    sharex: Any = False,
    sharey: Any = False,
    names: Iterable[object] = (),
    margins: tuple[float, float, float, float] | None = None,
) -> tuple[Figure, NDArray[Any]]:
    """A figure and a 2-D array of its axes, or of the axes that the user gave.

    `size` is in inches per panel, and room is added for the `names` of a shared y axis.
    `margins` fixes the inches to the left and right of each panel, and below and above the grid,
    which spares the cost of measuring every label.
    """
    if ax is not None:
        given = np.asarray(ax, dtype=object)
        if given.size != rows * columns or not all(isinstance(each, Axes) for each in given.flat):
            raise InputError(
                f"ax must hold {rows * columns} matplotlib Axes ({rows} × {columns}) for this "
                f"plot, and holds {given.size}. Choose fewer metrics, or pass more axes."
            )
        return given.flat[0].get_figure(root=True), given.reshape(rows, columns)
    scale = rcParams["font.size"] / 10
    width, height = size[0] * columns, size[1] * rows
    width += room_for(names)
    spacing = {}
    if margins:
        left, right, below, above = margins
        spacing = {
            "left": left / width,
            "right": 1 - right / width,
            "wspace": (left + right) / (size[0] - left - right),
            "bottom": below / height,
            "top": 1 - above / height,
        }
    layout: Any = "none" if margins else "constrained"
    figure = NotebookFigure((width * scale, height * scale), layout=layout)
    axes = figure.subplots(
        rows, columns, sharex=sharex, sharey=sharey, squeeze=False, gridspec_kw=spacing
    )
    for each in axes.flat:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def room_for(names: Iterable[object]) -> float:
    """The inches that these names take beside a y axis."""
    return 0.07 * max((min(len(str(name)), 40) for name in names), default=0)


def wrapped(count: int, ax: Panels | None, **layout: Any) -> tuple[Figure, NDArray[Any]]:
    """`count` panels in rows of three or four, as a flat array."""
    columns = count if count <= 4 or ax is not None else 3 + (count % 4 == 0 or count == 7)
    figure, axes = panels(-(-count // columns), columns, ax=ax, **layout)
    for spare in axes.ravel()[count:]:
        spare.remove()
    return figure, axes.ravel()[:count]


def caption(figure: Figure, text: str) -> None:
    """Put a note under the panels."""
    if figure.get_layout_engine():
        figure.set_figheight(figure.get_figheight() + _caption_height(figure, text))
    _write_caption(figure, text)


def _caption_rows(figure: Figure, text: str) -> list[str]:
    return textwrap.wrap(text, max(int(figure.get_figwidth() * 155 / rcParams["font.size"]), 1))


def _caption_height(figure: Figure, text: str) -> float:
    return len(_caption_rows(figure, text)) * float(rcParams["font.size"]) / 72


def _write_caption(figure: Figure, text: str) -> None:
    rows = plain("\n".join(_caption_rows(figure, text)))
    figure.supxlabel(rows, x=0.01, ha="left", gid="caption", **NOTE)
    figure.set_label(text)


def resize(figure: Figure, size: tuple[float, float] | None, captioned: bool) -> None:
    """Lay a finished figure out again, at another size or without its caption."""
    text = str(figure.get_label())
    width, height = figure.get_size_inches()
    figure.set_size_inches(size or (width, height - _caption_height(figure, text)))
    figure.set_layout_engine("constrained")
    if captioned:
        _write_caption(figure, text)
    else:
        for note in [each for each in figure.texts if each.get_gid() == "caption"]:
            note.set(text="", in_layout=False)
    # Labels in panels much smaller than they were drawn for would run into each other.
    shrink = min(figure.get_figwidth() / width, figure.get_figheight() / height) / 0.85
    if shrink < 1:
        for each in figure.findobj(Text):
            each.set_fontsize(float(each.get_fontsize()) * max(shrink, 0.7))


def legend(figure: Figure, title: str | None = None, ax: Axes | None = None) -> None:
    """One legend for all named series: right of the panels, or inside `ax`."""
    # Not get_legend_handles_labels, which drops a user's name that starts with an underscore.
    named = {
        str(artist.get_label()): artist
        for each in ([ax] if ax else figure.axes)
        for artist in (*each.lines, *each.collections, *each.patches)
        if artist.get_label() and not str(artist.get_label()).startswith(("_child", "_nolegend"))
    }
    if not named:
        return
    entries = list(named.values()), list(named)
    style: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small"}
    style["title"] = title and plain(title)
    if ax:
        tall = len(named) > 3 and max(map(len, named)) < 8
        ax.legend(*entries, frameon=False, ncols=1 + tall, columnspacing=1, **style)
        return
    longest = max(len(line) for text in [*named, title or ""] for line in text.split("\n"))
    figure.set_figwidth(figure.get_figwidth() + 0.5 + longest * rcParams["font.size"] / 160)
    figure.legend(*entries, loc="outside right upper", frameon=False, **style)


def finish(figure: Figure, ax: Panels | None, note: str, title: str | None = None) -> Figure:
    """Add the legend and the caption. On a user's figure, stay inside the axes that they gave."""
    if ax is None:
        legend(figure, title)
        caption(figure, note)
    else:
        legend(figure, title, np.asarray(ax, dtype=object).flat[0])
    return figure


def plain(text: object) -> str:
    """Text that matplotlib shows as typed, never as mathematics."""
    return str(text).replace("$", r"\$")


def lines(text: object, width: int) -> list[str]:
    """Text broken into a few lines, so that no name can crowd out the plot."""
    return textwrap.wrap(str(text), width, max_lines=3, placeholder="…")


def short(text: object, width: int = 28) -> str:
    return plain("\n".join(lines(text, width)))


def level(value: Any, key: str = "") -> str:
    """One level of the parameter `key`, as a tick or a legend shows it."""
    if isinstance(value, str):
        return value
    if value == off_value(key):
        return "off"
    # A number that someone typed keeps its digits. One from a logarithmic range is rounded.
    digits = ".7g" if float(f"{value:.7g}") == value else ".3g"
    whole = isinstance(value, int | np.integer)
    return format(value, "," if whole else digits).replace("inf", "∞").replace("-", "−")


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def png(figure: Figure, dpi: float = DPI) -> bytes:
    image = BytesIO()
    figure.savefig(image, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    return image.getvalue()


def figure_files(name: str, figure: Figure, pdf: bool = False) -> dict[str, bytes]:
    """A figure as PNG and perhaps PDF, by file name. The same figure gives the same bytes."""
    files = {f"{name}.png": png(figure)}
    if pdf:
        figure.savefig(file := BytesIO(), format="pdf", dpi=300, metadata={"CreationDate": None})
        files[f"{name}.pdf"] = file.getvalue()
    return files
