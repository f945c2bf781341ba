"""Which of the Price equation's causes drives deception in each Level 4 scenario."""

import pandas as pd

from evocore.figures.shown import cause_columns
from evocore.metrics import CAUSES
from evocore.paper.claims import DECEPTIVE
from evocore.paper.quantities import Quantity, Readout, average

UNCLEAR = "unclear"
DRIVER_RULE = (
    "A driver is a cause whose interval excludes 0, and that is not clearly smaller than another "
    "such. Drift is never one, since its expected value is 0."
)


def causes_table(runs: Readout) -> pd.DataFrame:
    """Each scenario's change in the deceptive ratio, in all and by cause, and what drives it."""
    rows = []
    for scenario in runs.result.experiment.varying["scenario"]:
        means = [runs.mean(column, scenario=scenario) for column in cause_columns(DECEPTIVE)]
        parts = dict(zip(CAUSES, means, strict=True))
        row: dict[str, object] = {"scenario": scenario}
        for name, part in ({"total": average(means) * len(means)} | parts).items():
            low, high = part.interval()
            row |= {name: part.value, f"{name}_ci_low": low, f"{name}_ci_high": high}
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
    """A sentence for each driver and direction."""
    scenarios: dict[str, list[str]] = {}
    for row in table.to_dict("records"):
        for driver in row["driver"].split(", "):
            finding = "No cause clearly moves deception"
            if driver != UNCLEAR:
                direction = "up" if row[driver] > 0 else "down"
                finding = f"{CAUSES[driver].capitalize()} drives deception {direction}"
            scenarios.setdefault(finding, []).append(row["scenario"])
    return [f"{finding} in: {', '.join(names)}." for finding, names in scenarios.items()]
