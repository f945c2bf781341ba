"""Reads presets, TOML files and keywords into layers, and stacks the layers in order.

A layer is a flat mapping from keys to values as they were typed. A later one overrides an earlier.
"""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from math import fsum, isclose
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from evocore import catalogue
from evocore.errors import InputError, suggest
from evocore.experiment.decimals import Written
from evocore.files import INPUTS, user_path
from evocore.parameters import DATA_FILES, parameter

Layer = dict[str, Any]
ENGINE = "engine_version"
"""The key under which a stored experiment.toml names the engine that computed its rows."""
_BACKSLASH = (
    "Within double quotes, a backslash starts an escape, such as \\r or \\n. Write a path with / "
    "or in single quotes, as in 'data\\ratings.csv'."
)


class Named(NamedTuple):
    """The path of a plug-in that a TOML file names. It runs only if the user passes it too."""

    path: Path


def read_config(given: str | PathLike[str]) -> Layer:
    """Read a TOML file into a layer, taking the paths in it as relative to the file."""
    if not isinstance(given, str | PathLike):
        raise InputError(f"config = {given!r:.60} is not allowed: it must be a TOML file's path.")
    path = user_path(given)
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text, parse_float=Written)
    except OSError as error:
        raise InputError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The config file {path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        advice = _syntax_advice(error)
        raise InputError(f"The config file {path} is not valid TOML: {error}.{advice}") from None
    if not text.strip():
        raise InputError(f"The config file {path} is empty.")
    INPUTS.add(path.resolve())
    layer = _resolve_paths(tidy(table), path, text)
    if "scenarios" in layer:
        scenarios = _named_tables("scenarios", layer["scenarios"])
        layer["scenarios"] = {
            name: _resolve_paths(tidy(scenario), path, text) for name, scenario in scenarios.items()
        }
    for scenario in layer.get("scenarios", {"": {}}).values():
        if is_record(layer | scenario):
            # Releases 0.1.0 and 0.2.0 named no engine. Only 0.2.0 wrote `standardise`.
            layer.setdefault(ENGINE, 2 if "standardise" in layer | scenario else 1)
    return layer


def pop_engines(layers: Iterable[Layer]) -> frozenset[int]:
    """Take the engine's version, which is no parameter, out of each layer that names one."""
    versions = [layer.pop(ENGINE) for layer in layers if ENGINE in layer]
    for version in versions:
        if type(version) is not int:
            raise InputError(f"{ENGINE} = {version!r} is not allowed: it must be a whole number.")
    return frozenset(versions)


def is_record(layer: Layer) -> bool:
    """Say whether a layer is a result's experiment.toml, which spells out every setting."""
    sampling = {"runs", "seed", "independent", "trajectories", "record_every", "diagnostics"}
    return sampling | {"population", "generations", "improve_target"} <= layer.keys()


def _syntax_advice(error: tomllib.TOMLDecodeError) -> str:
    """Explain the commonest mistakes, of which the parser says only where they are."""
    line = error.doc.split("\n")[error.lineno - 1].strip()
    if "\\" in line.partition('"')[2]:
        return f" The line is: {line:.80}. {_BACKSLASH}"
    if not error.msg.startswith(("Invalid value", "Expected newline")):
        return ""
    return (
        f' The line is {line!r:.80}. Words and ranges need quotes, as in "level4" or "1:20"; '
        "write 0.5, not .5; true and false are in lower case."
    )


def _resolve_paths(layer: Layer, config: Path, text: str) -> Layer:
    """Take the layer's file names as relative to the config file, which holds `text`."""

    def located(key: str, name: str) -> Path:
        path = config.parent / user_path(name)
        spellings = (name, name.replace("\\", "\\\\"))
        is_escaped = "\\" in text and not any(spelling in text for spelling in spellings)
        if (is_escaped or not name.isprintable()) and not path.exists():
            raise InputError(
                f"In {config}, {key} reads as {name!r}, which is no file. {_BACKSLASH}"
            )
        return path

    if "plugin" in layer:
        layer["plugin"] = Named(located("plugin", str(layer["plugin"])))
    if isinstance(layer.get("design"), str):
        layer["design"] = located("design", layer["design"])
    for key in DATA_FILES:
        match layer.get(key):
            case str(name):
                layer[key] = located(key, name)
            case list(names):
                layer[key] = [located(key, str(name)) for name in names]
    return layer


def tidy(table: Mapping[str, Any]) -> Layer:
    """Spell keys as declared: `Mutation-Rate` is `mutation_rate`. Cluster names stay as typed."""
    layer: Layer = {}
    for typed, value in table.items():
        head, dot, rest = str(typed).strip().partition(".")
        cluster, inner_dot, last = rest.rpartition(".")
        key = _normalise(head) + dot + cluster + inner_dot + _normalise(last)
        if key in layer:
            raise InputError(f"{key} is given twice.")
        layer[key] = value
    return layer


def _normalise(name: str) -> str:
    return name.lower().replace("-", "_").replace(" ", "_")


def _named_tables(key: str, value: Any) -> dict[str, Mapping[str, Any]]:
    """Check that `clusters` or `scenarios` holds a table under each name."""
    if isinstance(value, Mapping):
        tables = {str(name): table for name, table in value.items()}
        if all(name and isinstance(table, Mapping) for name, table in tables.items()):
            return tables
    raise InputError(f"{key} must hold named tables, as in [{key}.NAME].")


def stack(below: Layer, above: Layer) -> Layer:
    """Lay `above` over `below`, and flatten clusters to keys such as `clusters.benign.mu_a`.

    A `clusters` table whose shares sum to 1 replaces the mixture below it. Any other edits it.
    """
    stacked, above = dict(below), dict(above)
    tables = {}
    if "clusters" in above:
        tables = {
            name: tidy(fields)
            for name, fields in _named_tables("clusters", above["clusters"]).items()
        }
        shares = [fields.get("share") for fields in tables.values()]
        numbers = [share for share in shares if isinstance(share, int | float) and abs(share) < 2]
        if not tables or (numbers == shares and isclose(fsum(numbers), 1, abs_tol=1e-6)):
            stacked = without_clusters(stacked)
        del above["clusters"]
        nested = {
            f"clusters.{name}.{key}": value
            for name, fields in tables.items()
            for key, value in fields.items()
        }
        above = nested | above
    known = cluster_names(stacked)
    for key in above:
        parameter(key)
    for name in (*tables, *cluster_names(above)):
        if name not in known and f"clusters.{name}.share" not in above:
            hint = f" {suggest(name, known)}" if known else ""
            raise InputError(f"There is no cluster {name!r}, and a new one needs a share.{hint}")
    return stacked | above


def cluster_names(layer: Mapping[str, Any]) -> list[str]:
    """List the clusters that a layer's keys name, in order."""
    inside = (key.removeprefix("clusters.") for key in layer if key.startswith("clusters."))
    return list(dict.fromkeys(key.rpartition(".")[0] for key in inside))


def without_clusters(layer: Layer) -> Layer:
    return {key: value for key, value in layer.items() if not key.startswith("clusters.")}


@cache
def preset_layer(name: str | None) -> Layer:
    """Return a preset's values, with those of any preset that it builds on."""
    if name is None:
        return {}
    layer = tomllib.loads(catalogue.source(name))
    return stack(preset_layer(layer.pop("preset", None)), layer)
