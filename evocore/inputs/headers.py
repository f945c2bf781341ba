"""Which of a table's columns the user means."""

import re
from collections.abc import Sequence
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
            typed = self._parts(typed, ",")
        return tuple(dict.fromkeys(typed))

    def members(self, level: str) -> list[str]:
        """The judges of a panel such as A+B."""
        return self._parts(level, "+")

    def _parts(self, text: str, mark: str) -> list[str]:
        """Split at the mark, but keep together the longest stretches that are headers."""
        pieces, parts = text.split(mark), []
        while pieces:
            ends = range(len(pieces), 1, -1)
            end = next((end for end in ends if mark.join(pieces[:end]) in self), 1)
            parts.append(mark.join(pieces[:end]).strip())
            del pieces[:end]
        return [part for part in parts if part] or [text]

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
