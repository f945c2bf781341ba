"""One self-contained HTML page. Everything that it is given stays text."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from io import BytesIO
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from evocore.analysis.export import number
from evocore.figures.canvas import png

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@cache
def template() -> jinja2.Template:
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)


def figure_files(name: str, figure: "Figure", pdf: bool) -> dict[str, bytes]:
    """A figure as PNG and perhaps PDF, by file name. The same figure gives the same bytes."""
    files = {f"{name}.png": png(figure)}
    if pdf:
        figure.savefig(file := BytesIO(), format="pdf", dpi=300, metadata={"CreationDate": None})
        files[f"{name}.pdf"] = file.getvalue()
    return files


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
        pixels = int.from_bytes(png[16:20])
        data = b64encode(png).decode("ascii")
        self._add("image", data=data, width=pixels * 2 // 3, caption=caption, alt=alt or caption)

    def table(
        self, table: "pd.DataFrame | Mapping[str, Any]", caption: str = "", most: int = 200
    ) -> None:
        """The first `most` rows of a DataFrame, or of a mapping of columns."""
        columns = {name: np.asarray(column) for name, column in table.items()}
        length = max(map(len, columns.values()), default=0)
        if length > most:
            caption += f" The first {most:,} of {length:,} rows."
        cells = (
            [cell if isinstance(cell, str) else number(cell) for cell in column[:most].tolist()]
            for column in columns.values()
        )
        styles = ["number" if each.dtype.kind in "iuf" else "text" for each in columns.values()]
        rows = list(zip(*cells, strict=True))
        self._add("table", names=list(columns), styles=styles, rows=rows, caption=caption)

    def html(self) -> str:
        return template().render(vars(self))

    def _add(self, kind: str, **fields: Any) -> None:
        self.blocks.append({"kind": kind, **fields})
