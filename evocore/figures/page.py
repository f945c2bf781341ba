"""One self-contained HTML page. Everything that it is given stays text."""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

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
        pixels = int.from_bytes(png[16:20])
        data = b64encode(png).decode("ascii")
        self._add("image", data=data, width=pixels * 2 // 3, caption=caption, alt=alt or caption)

    def table(self, table: TableLike, caption: str = "") -> None:
        """A table, or its first rows if it is long."""
        self._add("table", html=as_html(table), caption=caption)

    def html(self) -> str:
        return template().render(vars(self))

    def _add(self, kind: str, **fields: Any) -> None:
        self.blocks.append({"kind": kind, **fields})
