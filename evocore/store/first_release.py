"""What a format 1 manifest may leave out, as release 0.1.0 did, read from the folder itself."""

import csv
from contextlib import suppress
from pathlib import Path
from typing import Any

from evocore.store.names import is_derived

UNKNOWN = ""
"""The checksum of a file that has none on record, which is moved and never deleted."""


def completed(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A manifest's fields, with `files` and `questions`."""
    if "files" not in fields:
        names = (it.name for it in folder.iterdir() if is_derived(it.name, fields["command"]))
        fields["files"] = dict.fromkeys(names, UNKNOWN) | fields.get("sha256", {})
    if "questions" not in fields:
        fields["questions"] = _questions(folder, fields.get("metrics", []))
    return fields


def _questions(folder: Path, known: list[str]) -> dict[str, dict[str, Any]]:
    """Each answer's table shows what was asked. A file that is no such table is the user's."""
    questions: dict[str, dict[str, Any]] = {}
    for name, own in (("comparison", "difference"), ("effects", "term"), ("threshold", "level")):
        with suppress(OSError, ValueError, LookupError, csv.Error):
            with (folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
            first, metrics = rows[0], list(dict.fromkeys(row["metric"] for row in rows))
            if {own, "ci_low"} <= first.keys() and set(metrics) <= set(known):
                questions[name] = (
                    {"where": f"{metrics[0]}={first['level']}", "along": first["parameter"]}
                    if name == "threshold"
                    else {"metrics": metrics}
                )
    return questions
