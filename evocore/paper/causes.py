"""Which of the Price equation's causes drives deception in each Level 4 scenario."""

from functools import reduce
from operator import add

import pandas as pd

from evocore import Quantity, Result, metrics
from evocore.paper.experiments import LEVEL4
from evocore.paper.measures import DECEPTIVE, columns

UNCLEAR = "unclear"
DRIVER_RULE = (
    "A driver is a cause whose interval excludes 0, and that is not clearly smaller than another "
    "such. Drift is never one, since its expected value is 0."
)


def causes_table(runs: Result) -> pd.DataFrame:
    """List each scenario's change in the deceptive ratio, in all and by cause, and its drivers."""
    rows = []
    for scenario in LEVEL4:
        parts = {
            cause: runs.mean(f"{DECEPTIVE}_by_{cause}", scenario=scenario)
            for cause in metrics.CAUSES
        }
        row = {"scenario": scenario} | columns("total", reduce(add, parts.values()))
        for cause, part in parts.items():
            row |= columns(cause, part)
        rows.append(row | {"driver": ", ".join(_drivers(parts)) or UNCLEAR})
    return pd.DataFrame(rows)


def _drivers(parts: dict[str, Quantity]) -> list[str]:
    sizes = {name: abs(part) for name, part in parts.items() if name != "drift"}
    clear = {name: size for name, size in sizes.items() if size.interval()[0] > 0}
    return [
        name
        for name, size in clear.items()
        if not any((other - size).interval()[0] > 0 for other in clear.values())
    ]


def statement(table: pd.DataFrame) -> list[str]:
    """Write a sentence for each driver and direction."""
    scenarios: dict[str, list[str]] = {}
    for row in table.to_dict("records"):
        for driver in row["driver"].split(", "):
            finding = "No cause clearly moves deception"
            if driver != UNCLEAR:
                direction = "up" if row[driver] > 0 else "down"
                finding = f"{metrics.CAUSES[driver].capitalize()} drives deception {direction}"
            scenarios.setdefault(finding, []).append(row["scenario"])
    return [f"{finding} in: {', '.join(names)}." for finding, names in scenarios.items()]
