"""The reproduction's tables as text for a page: rounded, with each interval beside its estimate."""

import numpy as np
import pandas as pd

from evocore.figures.tables import MISSING, number
from evocore.metrics import CAUSES, HEADLINE
from evocore.paper.synergy import GOAL, INGREDIENTS, words


def claims(table: pd.DataFrame) -> pd.DataFrame:
    paper = [_unbroken(each if isinstance(each, str) else number(each)) for each in table["paper"]]
    return table[["section", "claim"]].assign(
        paper=paper,
        **{"ours (95% interval)": _with_interval(table, "ours")},
        verdict=table["verdict"].map(_unbroken),
    )


def combinations(table: pd.DataFrame) -> pd.DataFrame:
    changes = {words(name): _with_interval(table, name, f"{name}_ci_") for name in GOAL}
    return table[["combination"]].assign(**changes, **{"meets the goal": table["meets_goal"]})


def causes(table: pd.DataFrame) -> pd.DataFrame:
    parts = {name: _with_interval(table, name, f"{name}_ci_") for name in ("total", *CAUSES)}
    return table[["scenario"]].assign(**parts, driver=table["driver"])


def factorial(table: pd.DataFrame) -> pd.DataFrame:
    terms = [
        " × ".join(INGREDIENTS[key].removeprefix("the ") for key in term.split(":"))
        for term in table["term"].unique()
    ]
    effects = {
        words(name): _with_interval(table[table["metric"] == name], "estimate")
        for name in (*HEADLINE, "tested_value")
    }
    return pd.DataFrame({"term": terms, **effects})


def table_s1(table: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "scenario": table["scenario"],
        "metric": table["metric"].map(words),
        "difference (95% interval)": _with_interval(table, "difference"),
        "adjusted p": [f"{p:.3f}" if p >= 0.001 else "< 0.001" for p in table["p_adjusted"]],
        "paper's difference": [
            "" if np.isnan(each) else _unbroken(f"{each:.3f}") for each in table["paper_difference"]
        ],
        "paper's adjusted p": table["paper_p_adjusted"],
    }
    return pd.DataFrame(columns)


def _with_interval(table: pd.DataFrame, column: str, prefix: str = "ci_") -> list[str]:
    def text(value: float, low: float, high: float) -> str:
        if np.isnan(low):
            return MISSING if np.isnan(value) else _unbroken(f"{value:.3f}")
        digits = 1 if high - low > 0.5 else 3 if high - low > 0.002 or high == low else 4
        return _unbroken(f"{value:z.{digits}f} ({low:.{digits}f}, {high:.{digits}f})")

    return list(
        map(text, table[column], table[f"{prefix}low"], table[f"{prefix}high"], strict=True)
    )


def _unbroken(text: str) -> str:
    """Stays on one line in a narrow column, and has a real minus sign."""
    return text.replace("-", "−").replace(" ", "\N{NO-BREAK SPACE}")
