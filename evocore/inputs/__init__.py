"""Users' own belief tables and activation matrices."""

from typing import Any, BinaryIO

from evocore.inputs.data import ActivationMatrix, BeliefTable, Data


def read_data(key: str, source: Any, **options: Any) -> Data:
    """The data for `beliefs_file` or `activation_file`. Each reader loads large libraries."""
    if key == "beliefs_file":
        from evocore.inputs.beliefs import read_beliefs

        return read_beliefs(source, **options)
    from evocore.inputs.activation import read_activation

    return read_activation(source, **options)


def write_data(data: Data, file: BinaryIO) -> None:
    """Save data in a form that reads back to the same digest."""
    from evocore.inputs.activation import write_activation
    from evocore.inputs.beliefs import write_beliefs

    if isinstance(data, BeliefTable):
        write_beliefs(data, file)
    elif isinstance(data, ActivationMatrix):
        write_activation(data, file)
