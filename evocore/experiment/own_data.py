"""A scenario's data files, read as its column parameters ask."""

from os import PathLike
from typing import Any

from evocore.errors import InputError
from evocore.experiment.configuration import Layer
from evocore.files import user_path
from evocore.inputs import read_data
from evocore.inputs.data import ActivationMatrix, BeliefTable, Data
from evocore.inputs.headers import Selection
from evocore.parameters import PARAMETERS
lazy from evocore.inputs.activation import matched


def listed(given: Any) -> Any:
    """One source of data, or a list of them."""
    if isinstance(given, str) and "," in given and not user_path(given).exists():
        given = given.split(",")
    return list(given) if isinstance(given, list | tuple) and given else given


def name_of(key: str, source: Any) -> str:
    if isinstance(source, str | PathLike):
        return user_path(source).name
    unnamed = "table" if key == "beliefs_file" else "matrix"
    return source.name if isinstance(source, Data) else unnamed


class Reader:
    """Reads each source once for all the scenarios that ask the same of it."""

    def __init__(self) -> None:
        self._read: dict[tuple[Any, ...], tuple[Any, Any]] = {}

    def load(self, values: Layer) -> Layer:
        """These values with data in place of its sources, and the columns that were found."""
        values = dict(values)
        for key in PARAMETERS.keys() & values.keys():
            if isinstance(values[key], tuple) and not PARAMETERS[key].sweepable:
                if len(set(values[key])) > 1:
                    raise InputError(f"{key} takes one value. To try several, give scenarios.", key)
                values[key] = values[key][0]
        table = None
        if "beliefs_file" in values:
            table, selection = self._table(values)
            values |= {"beliefs_file": table} | selection._asdict()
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

    def _table(self, values: Layer) -> tuple[BeliefTable, Selection]:
        source = values["beliefs_file"]
        known = source.selection if isinstance(source, BeliefTable) else None
        asked = {key: values[key] for key in Selection._fields if key in values}
        selection = (known or Selection())._replace(**asked)
        if selection != known:
            source = self._once("beliefs_file", source, **selection._asdict())
        return source, source.selection

    def _once(self, key: str, source: Any, **options: Any) -> Any:
        identity = (key, source if isinstance(source, str) else id(source), *options.values())
        if identity not in self._read:
            # The source is kept, so that no other object can take its `id`.
            self._read[identity] = source, read_data(key, source, **options)
        return self._read[identity][1]
