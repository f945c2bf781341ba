"""Laying out panels as a figure, with a legend and a caption, and saving it."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from typing import Any, NamedTuple, TypedDict, Unpack, cast

import numpy as np
from matplotlib import colormaps, rc_context, rcParams
from matplotlib.artist import getp
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from evocore.errors import InputError, check_choice

Panels = Axes | Any
"""One Axes, or a sequence or array of them."""
Pair = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of a figure from its top left corner."""

DPI = 150
MAX_INCHES = 100
MISSING = "#bbbbbb"
"""The colour of a tile without a value."""
PANEL = (2.6, 2.1)
PAD = 0.09
"""Inches of white around each panel's labels."""
NOTE: dict[str, Any] = {"fontsize": "small", "color": "#444444"}
LEGEND: dict[str, Any] = {
    "fontsize": "small",
    "title_fontsize": "small",
    "frameon": False,
    "alignment": "left",
    "handlelength": 1.6,
}


class Look(TypedDict, total=False):
    """The options of every `plot` that fit a figure to a page."""

    size: Pair | None
    """The width and height of the whole figure, in inches."""
    colour_limits: Pair | Mapping[str, Pair] | None
    """The ends of every colour scale, or of each metric's."""
    caption: bool
    """False leaves the caption out. `figure.get_label()` still has its text."""


class Panel(NamedTuple):
    """What to draw on one Axes. Artists that get a label are listed in a legend."""

    draw: Callable[[Axes], object]
    xlabel: str = ""
    ylabel: str = ""
    title: str = ""
    legend: str = ""
    """The title of its legend."""
    share: tuple[str, str] | None = None
    """An axis, "x" or "y", and a name. Such axes of the same name have the same limits."""


class PanelFigure(Figure):
    """A Figure that knows where its parts lie, and that a notebook shows without pyplot."""

    tiles: Sequence[Box] = ()
    """Each panel with its labels, row by row."""
    columns = 1
    panel_inches = PANEL
    legend_tile: Box | None = None

    def _repr_png_(self) -> bytes:
        return png(self, dpi=110)

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        # Journals refuse matplotlib's default Type 3 fonts.
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **keywords)


class Drawing(NamedTuple):
    """The contents of a figure."""

    panels: Sequence[Panel]
    """Row by row."""
    note: str
    """The caption."""
    columns: int | None = None
    """By default, panels wrap after three or four."""
    inches: Pair = PANEL
    """The size of a panel without its labels."""


def facets(drawing: Drawing, ax: Panels | None = None, **look: Unpack[Look]) -> Figure:
    """Draw panels into a new figure, or onto the user's `ax`."""
    panels, note, columns, inches = drawing
    if ax is not None:
        axes = _users_axes(ax, len(panels), look.get("size"))
        _draw(panels, axes, own=False)
        _limit_colours(axes, look.get("colour_limits"))
        return cast(Figure, axes[0].get_figure(root=True))
    columns = columns or {4: 2, 7: 4, 8: 4}.get(len(panels), min(len(panels), 3))
    rows = -(-len(panels) // columns)
    figure = PanelFigure((3.4 * columns, 2.8 * rows), dpi=DPI)
    figure.set_layout_engine("none")
    figure.columns, figure.panel_inches = columns, inches
    figure.set_label(note)
    grid = figure.add_gridspec(rows, columns)
    _draw(panels, [figure.add_subplot(grid[number]) for number in range(len(panels))], own=True)
    return styled(figure, **look)


def styled(
    figure: Figure,
    size: Pair | None = None,
    colour_limits: Pair | Mapping[str, Pair] | None = None,
    caption: bool = True,
) -> Figure:
    """Give a figure that has been drawn a `Look`."""
    _limit_colours(figure.axes, colour_limits)
    size = None if size is None else _checked_size(size)
    if isinstance(figure, PanelFigure):
        _lay_out(figure, str(figure.get_label()) if caption else "", size)
    elif size:
        figure.set_size_inches(size)
    return figure


def _users_axes(ax: Panels, count: int, size: Pair | None) -> list[Axes]:
    axes = list(np.asarray(ax, dtype=object).flat)
    if len(axes) != count or not all(isinstance(given, Axes) for given in axes):
        raise InputError(
            f"ax must hold {count} matplotlib Axes for this plot, and holds {len(axes)}. "
            "Choose fewer metrics, or pass more axes."
        )
    if size is not None:
        raise InputError("size has no effect with ax: your own figure has its size.")
    return axes


def _draw(panels: Sequence[Panel], axes: Sequence[Axes], own: bool) -> None:
    """Draw and label each panel. Unless the axes are our `own`, nothing goes outside them."""
    shared: dict[str, list[tuple[Axes, str]]] = {}
    for panel, ax in zip(panels, axes, strict=True):
        if own:
            ax.spines[["top", "right"]].set_visible(False)
        panel.draw(ax)
        ax.set_xlabel(short(panel.xlabel, 34))
        ax.set_ylabel(short(panel.ylabel, 30))
        if panel.title:
            # Giving y spares matplotlib a search for what the title might overlap.
            lines = (short(line, 34) for line in panel.title.splitlines())
            ax.set_title("\n".join(lines), fontsize="medium", y=1)
        if panel.share:
            shared.setdefault(panel.share[1], []).append((ax, f"{panel.share[0]}lim"))
    for group in shared.values():
        limits = [getp(ax, key) for ax, key in group if np.isfinite(ax.dataLim.bounds).all()]
        if len(limits) > 1:
            for ax, key in group:
                ax.set(**{key: (np.min(limits), np.max(limits))})
    _add_legends(panels, axes, inside=not own)


def _add_legends(panels: Sequence[Panel], axes: Sequence[Axes], inside: bool) -> None:
    """Give each panel its legend, or if all would be alike, give the figure one."""
    legends = []
    for panel, ax in zip(panels, axes, strict=True):
        # Not get_legend_handles_labels, which drops a user's name that starts with an underscore.
        artists = {str(artist.get_label()): artist for artist in (*ax.lines, *ax.patches)}
        names = [name for name in artists if name and not name.startswith(("_child", "_nolegend"))]
        if names:
            legends.append((ax, [artists[name] for name in names], names, panel.legend))
    alike = len({(*names, title) for _, _, names, title in legends}) == 1
    for ax, handles, names, title in legends[:1] if alike else legends:
        style: dict[str, Any] = LEGEND | {"title": short(title, max(14, *map(len, names)))}
        if inside:
            ax.legend(handles, names, **style)
        elif alike:
            ax.figure.legend(handles, names, loc="upper left", borderaxespad=0, **style)
        else:
            ax.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1.04), **style)


def _lay_out(figure: PanelFigure, note: str, size: Pair | None) -> None:
    """Give each panel an equal tile that has room for its labels.

    Measuring once is several times quicker than matplotlib's layout engines, which also draw.
    """
    axes, columns, legend = figure.axes, figure.columns, next(iter(figure.legends), None)
    rows = -(-len(axes) // columns)
    shape, font = np.array([columns, rows]), rcParams["font.size"]
    plot = np.array(figure.panel_inches) * font / 10
    if size and (shrink := max(min(size / shape / (plot + 0.4)), 0.7)) < 1:
        font *= shrink
        for text in figure.findobj(Text):
            text.set_fontsize(float(text.get_fontsize()) * shrink)
    renderer = FigureCanvasAgg(figure).get_renderer()  # type: ignore[no-untyped-call]
    overhangs = []
    for ax in axes:
        extras = [*ax.child_axes, *filter(None, [ax.get_legend()])]
        outer = ax.get_tightbbox(renderer, bbox_extra_artists=extras, for_layout_only=True)
        overhangs.append(abs(outer.get_points() - ax.bbox.get_points()) / DPI)  # type: ignore[union-attr]
    # Left and below, then right and above. The last tick's label may yet move to the very edge.
    before, after = np.max(overhangs, axis=0).clip([[0.0, 0.0], [0.12, 0.04]]) + PAD
    key = np.zeros(2)
    if legend:
        key += np.array(legend.get_window_extent(renderer).size) / DPI + 1.5 * PAD
    width = size[0] if size else columns * (before + plot + after)[0] + key[0]
    lines = textwrap.wrap(note, max(int((width - 2 * PAD) * 160 / font), 1))
    foot = len(lines) * font / 68 + PAD if lines else 0
    height = size[1] if size else max(rows * (before + plot + after)[1], key[1] + after[1]) + foot
    whole = np.array([width, height])
    # However small the size, half of the figure is for the tiles, and a quarter of each for data.
    tile = np.maximum(whole - np.array([key[0], foot]), whole / 2) / shape
    squeeze = np.minimum(0.75 * tile / (before + after), 1)
    before, after = before * squeeze, after * squeeze
    corner = np.array([0, height - rows * tile[1]])
    figure.set_size_inches(width, height)
    figure.subplots_adjust(
        *(corner + before) / whole,
        *(corner + shape * tile - after) / whole,
        *(before + after) / (tile - before - after),
    )
    if lines or figure.get_supxlabel():
        style: dict[str, Any] = NOTE | {"fontsize": 0.833 * font, "ha": "left"}
        # Placed afterwards, so that a layout engine that is turned on later makes room for it.
        figure.supxlabel(plain("\n".join(lines)), **style).set_position((PAD / width, PAD / height))
    across, down = tile / whole
    places = (divmod(number, columns) for number in range(len(axes)))
    figure.tiles = [(x * across, y * down, (x + 1) * across, (y + 1) * down) for y, x in places]
    if legend:
        legend.set_bbox_to_anchor((columns * across, 1 - after[1] / height))
        figure.legend_tile = (columns * across, 0, 1, min((key[1] + after[1]) / height, 1))


def _checked_size(size: Any) -> Pair:
    width, height = _pair("size", size, "a width and a height in inches, such as (7, 3)")
    if not 0 < min(width, height) <= max(width, height) <= MAX_INCHES:
        raise InputError(f"size = {size!r} is not allowed: it is in inches, up to 100 a side.")
    return width, height


def _limit_colours(axes: Sequence[Axes], limits: Pair | Mapping[str, Pair] | None) -> None:
    """Set the ends of colour scales. Each has its metric's name as its gid."""
    if limits is None:
        return
    scales = [scale for ax in axes for scale in (*ax.images, *ax.collections) if scale.colorbar]
    if not scales:
        raise InputError("colour_limits has no effect here: this plot has no colour scale.")
    names = list(dict.fromkeys(str(scale.get_gid()) for scale in scales))
    by_name = limits if isinstance(limits, Mapping) else dict.fromkeys(names, limits)
    for name, given in by_name.items():
        check_choice("colour_limits", name, names)
        low, high = _pair("colour_limits", given, "a low and a high end, such as (-1, 1)")
        if low >= high:
            raise InputError(f"colour_limits = {given!r} is not allowed: the low end comes first.")
        for scale in (scale for scale in scales if scale.get_gid() == name):
            scale.set_clim(low, high)
            # White stands for zero on a diverging scale, and would now stand for something else.
            if scale.get_cmap().name == "RdBu" and low != -high:
                scale.set_cmap(colormaps["viridis"].with_extremes(bad=MISSING))


def _pair(key: str, given: Any, meaning: str) -> Pair:
    try:
        first, second = np.asarray(given, float).tolist()
        if np.isfinite(first + second):
            return first, second
    except TypeError, ValueError:
        pass
    raise InputError(f"{key} = {given!r} is not allowed: it must be {meaning}.")


def plain(text: object) -> str:
    """Escape text so that matplotlib shows it as typed, never as mathematics."""
    return str(text).replace("$", r"\$")


def short(text: object, width: int = 28) -> str:
    """Break text into at most three `plain` lines, so that no name can crowd out the plot."""
    return plain(textwrap.fill(str(text), width, max_lines=3, placeholder="…"))


def png(figure: Figure, dpi: float = DPI) -> bytes:
    """Render a figure as a PNG file."""
    # A user's savefig.bbox would crop the image, and so move the tiles.
    with rc_context({"savefig.bbox": None}):
        figure.savefig(image := BytesIO(), format="png", dpi=dpi, pil_kwargs={"compress_level": 2})
    return image.getvalue()


def figure_files(name: str, figure: Figure, pdf: bool = False) -> dict[str, bytes]:
    """Render a figure as PNG and perhaps PDF, by file name. Equal figures give equal bytes."""
    files = {f"{name}.png": png(figure)}
    if pdf:
        figure.savefig(file := BytesIO(), format="pdf", dpi=300, metadata={"CreationDate": None})
        files[f"{name}.pdf"] = file.getvalue()
    return files
