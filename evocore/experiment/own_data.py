"""Reads the data files that a scenario's parameters name."""

from os import PathLike
from typing import Any

from evocore.experiment.configuration import Layer
from evocore.files import user_path
from evocore.inputs import read_data
from evocore.inputs.data import ActivationMatrix, BeliefTable, Data
from evocore.inputs.headers import Selection
lazy from evocore.inputs.activation import matched


def listed(given: Any) -> Any:
    """Return a list if several sources of data were given, and otherwise the one source."""
    if isinstance(given, str) and "," in given and not user_path(given).exists():
        given = given.split(",")
    return list(given) if isinstance(given, list | tuple) and given else given


def name_of(key: str, source: Any) -> str:
    """Name a source of data, for the scenario that is made from it."""
    if isinstance(source, str | PathLike):
        return user_path(source).name
    unnamed = "table" if key == "beliefs_file" else "matrix"
    return source.name if isinstance(source, Data) else unnamed


class Reader:
    """Reads each source only once for all the scenarios that read it in the same way."""

    def __init__(self) -> None:
        self._read: dict[tuple[Any, ...], tuple[Any, Any]] = {}

    def load(self, values: Layer) -> Layer:
        """Replace each source of data by its contents, and fill in the columns that were used."""
        values = dict(values)
        table = None
        if "beliefs_file" in values:
            table = self._table(values)
            values |= {"beliefs_file": table} | table.selection._asdict()
        if "activation_file" in values:
            matrix = values["activation_file"]
            if not isinstance(matrix, ActivationMatrix):
                matrix = self._once(
                    "activation_file", matrix, name_column=values.get("name_column")
                )
            if table:
                matrix = matched(table, matrix)
            values["activation_file"] = matrix
        return values

    def _table(self, values: Layer) -> Any:
        source = values["beliefs_file"]
        known = source.selection if isinstance(source, BeliefTable) else None
        asked = {key: values[key] for key in Selection._fields if key in values}
        selection = (known or Selection())._replace(**asked)
        if selection != known:
            source = self._once("beliefs_file", source, **selection._asdict())
        return source

    def _once(self, key: str, source: Any, **options: Any) -> Any:
        identity = (key, source if isinstance(source, str) else id(source), *options.values())
        if identity not in self._read:
            # The source is kept, so that no other object can take its `id`.
            self._read[identity] = source, read_data(key, source, **options)
        return self._read[identity][1]
