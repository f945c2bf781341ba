"""The questions of a folder from release 0.1.0, whose manifest did not record them."""

import csv
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from evocore.store.manifest import NO_CHECKSUM, Manifest

_OWN_COLUMNS = {"comparison": "difference", "effects": "term", "threshold": "level"}
"""The answers that 0.1.0 could store, each with a column that only its table has."""


def with_old_questions(folder: Path, manifest: Manifest) -> Manifest:
    """Add the question that each old answer's table shows. Other tables are the user's."""
    questions: dict[str, dict[str, Any]] = {}
    for name, column in _OWN_COLUMNS.items():
        if manifest.files.get(f"{name}.csv") != NO_CHECKSUM:
            continue
        with suppress(OSError, ValueError, LookupError, csv.Error):
            with (folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
            first, metrics = rows[0], list(dict.fromkeys(row["metric"] for row in rows))
            if {column, "ci_low"} <= first.keys() and set(metrics) <= set(manifest.metrics):
                questions[name] = (
                    {"where": f"{metrics[0]}={first['level']}", "along": first["parameter"]}
                    if name == "threshold"
                    else {"metrics": metrics}
                )
    return replace(manifest, questions=questions | manifest.questions)
