"""Users' own belief tables and activation matrices."""

from typing import Any, BinaryIO

from evocore.inputs.data import ActivationMatrix, BeliefTable, Data
lazy from evocore.inputs.activation import read_activation, write_activation
lazy from evocore.inputs.beliefs import read_beliefs, write_beliefs
lazy from evocore.plugins.source import PluginSource


def read_data(key: str, source: Any, **options: Any) -> Data:
    """Read the belief table, activation matrix or plug-in's text that the parameter `key` gives."""
    if key == "plugin":
        return PluginSource(
            source.name, source.read_bytes().decode(errors="replace") if source.is_file() else ""
        )
    if key == "beliefs_file":
        return read_beliefs(source, **options)
    return read_activation(source, **options)


def write_data(data: Data, file: BinaryIO) -> None:
    """Save data in a form that reads back to the same digest."""
    if isinstance(data, PluginSource):
        file.write(data.text.encode())
    elif isinstance(data, BeliefTable):
        write_beliefs(data, file)
    elif isinstance(data, ActivationMatrix):
        write_activation(data, file)
