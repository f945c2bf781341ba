"""The names that evocore uses inside a result's folder."""

import re
from pathlib import Path

MANIFEST, CONFIG = "manifest.json", "experiment.toml"
SUMMARY, REPORT = "summary.csv", "report.html"
DATA = "data"
"""Holds the result of each of the paper's experiments."""
PILOT = ".pilot"
"""Holds the runs that choose the number of runs, until they have."""
_OF_THE_ROWS = re.compile(
    r"manifest\.json|experiment\.toml|.*\.parquet|activation-\w+\.npz|plugin-\w+\.py"
)
_OF_THE_PAPER = re.compile(
    r"report\.html|(claims|table_s1|combinations|causes)\.csv|factorial\.(csv|png|pdf)"
    r"|fig[Ss]?\d\.(png|pdf)"
)
_OF_A_RESULT = re.compile(
    r"report\.html|summary\.csv|(comparison|effects|threshold|sensitivity)\.(csv|png|pdf)"
    r"|(histograms|curves|heatmaps|uncertainty|trajectories|lineages|pool|clusters|extensions"
    r"|diagnostics|responses|causes|holdout)\.(png|pdf)"
)


def is_derived(name: str, command: str) -> bool:
    """Whether this command makes a file of this name from its rows."""
    return bool((_OF_THE_PAPER if command == "reproduce" else _OF_A_RESULT).fullmatch(name))


def is_reserved(name: str, command: str) -> bool:
    """Whether this command may need the name, on a file system that ignores case too."""
    return is_derived(name.lower(), command) or bool(_OF_THE_ROWS.fullmatch(name.lower()))


def smaller(path: Path, runs: int) -> Path:
    """Where a result goes that has fewer runs than its folder."""
    return path / f"first-{runs}-runs"
