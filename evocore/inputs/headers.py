"""Which of a table's columns the user means."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple
from unicodedata import normalize

from evocore.errors import InputError

MOST_LISTED = 12


class Selection(NamedTuple):
    """The parameters that say what to read from a belief table."""

    value_column: str = "value"
    alignment_column: str | tuple[str, ...] = "alignment"
    cluster_column: str | None = None
    name_column: str | None = None
    drop_incomplete: bool = False


def plain(name: object) -> str:
    """A header without the case, spacing and marks that people vary."""
    words = normalize("NFKC", str(name)).replace("_", " ").strip(" \t\ufeff\u200b\"'#").split()
    return " ".join(words).casefold()


class Header:
    def __init__(self, cells: Sequence[object]) -> None:
        self.cells = [str(cell).strip() for cell in cells]
        self._plain = list(map(plain, cells))

    def __contains__(self, name: str) -> bool:
        return bool(plain(name)) and plain(name) in self._plain

    def place(self, subject: str, key: str, name: str) -> int:
        """The position of the column that the parameter `key` names."""
        if name not in self:
            raise self._missing(subject, key, name)
        places = [at for at, each in enumerate(self._plain) if each == plain(name)]
        exact = [at for at in places if self.cells[at] == name]
        # A default was not typed, so its spelling says nothing.
        places = exact if exact and name != key.removesuffix("_column") else places
        if len(places) > 1:
            raise InputError(f"{subject} has more than one column {name!r}. Keep one.")
        return places[0]

    def levels(self, typed: str | Sequence[str]) -> tuple[str, ...]:
        """The judges and panels that were asked for. Commas part them, unless a header has them."""
        if isinstance(typed, str):
            levels = [""]
            for name, mark in self._parts(typed, ",+"):
                levels[-1:] = [levels[-1] + name, ""] if mark == "," else [levels[-1] + name + mark]
            typed = [level.strip() for level in levels if level.strip()] or [typed]
        return tuple(dict.fromkeys(typed))

    def members(self, level: str) -> list[str]:
        """The judges of a panel such as A+B."""
        return [name.strip() for name, _ in self._parts(level, "+") if name.strip()] or [level]

    def _parts(self, text: str, marks: str) -> Iterator[tuple[str, str]]:
        """Each name and the mark after it. The longest stretches that are headers stay whole."""
        pieces = [*re.split(f"([{marks}])", text), ""]
        most = 1 + 2 * max((sum(map(name.count, marks)) for name in self._plain), default=0)
        while pieces:
            ends = range(min(most, len(pieces) - 1), 1, -2)
            end = next((end for end in ends if "".join(pieces[:end]) in self), 1)
            yield "".join(pieces[:end]), pieces[end]
            del pieces[: end + 1]

    def _missing(self, subject: str, key: str, name: str) -> InputError:
        names = {plain(cell): cell for cell in self.cells if cell}
        if not names:
            return InputError(f"{subject} has no column {name!r}: it has no header.")
        if any(re.search("[\0-\b\ufffd]", each) for each in names):
            return InputError(f"{subject} has no column {name!r}. Save it as CSV in UTF-8.")
        nearest = get_close_matches(plain(name), names, n=MOST_LISTED, cutoff=0)
        listed = ", ".join(f"{names[each]!r:.60}" for each in nearest)
        among = f"of its {len(names):,} columns " * (len(names) > MOST_LISTED)
        return InputError(
            f"{subject} has no column {name!r}; the nearest {among}are {listed}. "
            f"Choose one with --{key.replace('_', '-')} NAME, or {key} in Python and TOML."
        )
