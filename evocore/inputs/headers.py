"""Which of a table's columns the user means."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple
from unicodedata import normalize

from evocore.errors import InputError
from evocore.parameters import flag

MAX_LISTED = 12
NOT_UTF8 = re.compile("[\0-\b\ufffd]")
"""What is left of bytes in another encoding."""


class Selection(NamedTuple):
    """The parameters that say what to read from a belief table."""

    value_column: str = "value"
    alignment_column: str | tuple[str, ...] = "alignment"
    cluster_column: str | None = None
    name_column: str | None = None
    drop_incomplete: bool = False


def plain(name: object) -> str:
    """Return a column's name without the case, spacing and marks that people vary."""
    words = normalize("NFKC", str(name)).replace("_", " ").strip(" \t\ufeff\u200b\"'#").split()
    return " ".join(words).casefold()


class Header:
    """The names of a table's columns, in which to look up the names that a user typed."""

    def __init__(self, cells: Sequence[object]) -> None:
        self.cells = [str(cell).strip() for cell in cells]
        self._plain = list(map(plain, cells))

    def __contains__(self, name: str) -> bool:
        return bool(plain(name)) and plain(name) in self._plain

    def unsigned(self, name: str) -> str:
        """Return the column that `-errors` reverses. A header with the minus sign comes first."""
        return name if name in self else name.removeprefix("-")

    def place(self, key: str, name: str, subject: str) -> int:
        """Return the position of the column that the parameter `key` names."""
        if name not in self:
            raise InputError(f"{subject} has no column {name!r}{self._advice(key, name)}")
        places = [place for place, own in enumerate(self._plain) if own == plain(name)]
        exact = [place for place in places if self.cells[place] == name]
        # A default was not typed, so its spelling says nothing.
        if exact and name != key.removesuffix("_column"):
            places = exact
        if len(places) > 1:
            raise InputError(f"{subject} has more than one column {name!r}. Keep one.")
        return places[0]

    def levels(self, typed: str | Sequence[str]) -> tuple[str, ...]:
        """Split a list of judges and panels at the commas that are not part of a name."""
        if isinstance(typed, str):
            levels = [""]
            for name, mark in self._parts(typed, ",+"):
                levels[-1:] = [levels[-1] + name, ""] if mark == "," else [levels[-1] + name + mark]
            typed = [level.strip() for level in levels if level.strip()] or [typed]
        return tuple(dict.fromkeys(typed))

    def members(self, level: str) -> list[str]:
        """Return the judges of a panel such as A+B."""
        return [name.strip() for name, _ in self._parts(level, "+") if name.strip()] or [level]

    def _parts(self, text: str, marks: str) -> Iterator[tuple[str, str]]:
        """Yield each name and the mark after it, keeping the longest stretch that is a header."""
        pieces = [*re.split(f"([{marks}])", text), ""]
        longest = 1 + 2 * max((sum(map(name.count, marks)) for name in self._plain), default=0)
        while pieces:
            ends = range(min(longest, len(pieces) - 1), 1, -2)
            end = next((n for n in ends if self.unsigned("".join(pieces[:n]).strip()) in self), 1)
            yield "".join(pieces[:end]), pieces[end]
            del pieces[: end + 1]

    def _advice(self, key: str, missing: str) -> str:
        names = {plain(cell): cell for cell in self.cells if cell}
        if not names:
            return ": it has no header."
        if any(map(NOT_UTF8.search, names)):
            return ". Save it as CSV in UTF-8."
        nearest = get_close_matches(plain(missing), names, n=MAX_LISTED, cutoff=0)
        listed = ", ".join(f"{names[name]!r:.60}" for name in nearest)
        among = f"of its {len(names):,} columns " if len(names) > MAX_LISTED else ""
        return (
            f"; the nearest {among}are {listed}. "
            f"Choose one with {flag(key)} NAME, or {key} in Python and TOML."
        )


class Start(NamedTuple):
    """Where a table seems to start among a file's first rows."""

    fit: float
    """Positive if this is such a table. The best fit picks the separator and the sheet."""
    row: int
    has_header: bool = True


class Columns(NamedTuple):
    """The columns to read."""

    places: dict[str, int]
    """The position of each, under the name that it is to have."""
    numeric: Collection[int]
    """The positions of those that hold numbers."""
    categorical: Collection[int] = ()
    """The positions of those in which "mean" or "total" is an ordinary entry."""


class Layout(ABC):
    """What one kind of table looks like: how to know its header, and which columns to take."""

    @abstractmethod
    def fit(self, header: Header) -> float:
        """Score a row as the header: above 0 if it can be, and otherwise by how near it comes."""

    @abstractmethod
    def choose(self, header: Header, subject: str) -> Columns:
        """Pick the columns to read, or refuse the header of the table that `subject` names."""

    def locate(self, rows: list[list[str]]) -> Start:
        """Find the first of the rows that fit best."""
        starts = (Start(self.fit(Header(row)), number) for number, row in enumerate(rows or [[]]))
        return max(starts, key=lambda start: start.fit)
