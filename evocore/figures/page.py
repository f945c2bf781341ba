"""One self-contained HTML page. Everything that it is given stays text."""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from io import BytesIO
from typing import Any

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from evocore.figures.canvas import Box, PanelFigure
from evocore.figures.tables import TableLike, as_html


@cache
def template() -> jinja2.Template:
    source = files(__package__).joinpath("page.html").read_text()
    return jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)


class Page:
    """Add blocks from the top down, then take its `html`."""

    def __init__(self, title: str, lead: str = "") -> None:
        self.title, self.lead = title, lead
        self.blocks: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        self._add("heading", text=text)

    def text(self, text: str) -> None:
        self._add("text", text=text)

    def code(self, text: str) -> None:
        self._add("code", text=text)

    def items(self, texts: Iterable[str]) -> None:
        self._add("items", texts=list(texts))

    def image(self, png: bytes, caption: str = "", alt: str = "") -> None:
        """Add a picture in one piece."""
        self._add("figure", panels=[_embedded(png, alt or caption)], columns=1, caption=caption)

    def figure(self, figure: Figure, png: bytes, title: str = "") -> None:
        """Add a figure, whose rendering is `png`, with its caption as text after the `title`.

        Its panels and legend are cut apart, so that they can stack on a narrow screen.
        """
        caption = f"{title} {figure.get_label()}".strip()
        if not isinstance(figure, PanelFigure):
            self.image(png, caption)
            return
        whole = Image.open(BytesIO(png)).convert("RGB")
        panels = [
            _embedded(_cut(whole, box), _description(ax))
            for box, ax in zip(figure.tiles, figure.axes, strict=False)
        ]
        legend = None
        if figure.legend_tile:
            names = ", ".join(text.get_text() for text in figure.legends[0].get_texts())
            legend = _embedded(_cut(whole, figure.legend_tile), f"Legend: {names}")
        self._add("figure", panels=panels, columns=figure.columns, legend=legend, caption=caption)

    def table(self, table: TableLike, caption: str = "") -> None:
        """A table, or its first rows if it is long."""
        self._add("table", html=as_html(table), caption=caption)

    def html(self) -> str:
        return template().render(vars(self))

    def _add(self, kind: str, **fields: Any) -> None:
        self.blocks.append({"kind": kind, **fields})


def _cut(image: Image.Image, box: Box) -> bytes:
    left, top, right, bottom = box
    width, height = image.size
    part = image.crop((left * width, top * height, right * width, bottom * height))
    part.save(file := BytesIO(), "png", compress_level=2)
    return file.getvalue()


def _description(ax: Axes) -> str:
    """What a panel shows, for readers who cannot see it."""
    axes = " against ".join(filter(None, (ax.get_ylabel(), ax.get_xlabel())))
    return ": ".join(filter(None, (ax.get_title(), axes))).replace("\n", " ")


def _embedded(png: bytes, alt: str) -> dict[str, Any]:
    """The attributes of an image. At two thirds of its pixels, its text has its size in points."""
    width = Image.open(BytesIO(png)).width * 2 // 3
    return {"data": b64encode(png).decode("ascii"), "width": width, "alt": alt.replace(r"\$", "$")}
