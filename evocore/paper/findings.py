"""Everything that is concluded from the paper's experiments."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evocore.figures.overview import Overview
from evocore.paper import causes, synergy
from evocore.paper.claims import DECEPTIVE, FITNESS, TABLE_S1, TESTED, claims
from evocore.paper.quantities import Readout
from evocore.paper.verdicts import DIFFERS, FAILS, HOLDS, RULES, claims_table
from evocore.parameters import Sampling
from evocore.result import Result
from evocore.studies.analysis import Answer
from evocore.studies.comparison import Comparison
from evocore.studies.effects import Effects

_PLURALS: dict[object, str] = {HOLDS: "hold", FAILS: "do not hold"}


@dataclass(eq=False, repr=False)
class Findings(Answer):
    """The parts that need Level 4 are None, or empty, without it."""

    results: dict[str, Result]
    """Each experiment's runs, by name."""
    levels: tuple[int, ...]
    sampling: Sampling

    def __post_init__(self) -> None:
        self.table = claims_table(claims(self.results, self.levels), self.sampling.runs)
        self.method = " ".join(RULES.values())

    @property
    def claims(self) -> pd.DataFrame:
        """claim, paper, ours, ci_low, ci_high and verdict; then question, metric and section."""
        return self.table

    @property
    def contradicted(self) -> pd.DataFrame:
        """The claims that these runs speak against."""
        return self.table[self.table["verdict"].isin([DIFFERS, FAILS])]

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"synergy": self.synergy}

    def overview(self) -> Overview:
        failed = self.contradicted
        lines = [
            *(failed["verdict"].str.capitalize() + ": " + failed["claim"] + "."),
            "claims.csv has each claim.",
        ]
        sections = {
            "The synergy of mutation, the dynamic test and the improving evaluator": self.synergy,
            "The causes of deception in Level 4": self.drivers,
        }
        for heading, sentences in sections.items():
            lines += (
                ["", heading, *(f"- {sentence}" for sentence in sentences)] if sentences else []
            )
        return Overview("\n".join(self.tally), {}, "\n".join(lines))

    @property
    def tally(self) -> list[str]:
        """How many claims got each verdict, in a sentence for each question."""
        questions = {
            "number": "Published numbers, checked with tested_value",
            "conclusion": "Conclusions, checked with true_value",
        }
        sentences = []
        for question, verdicts in self.table.groupby("question", sort=False)["verdict"]:
            counts = (
                f"{count} {_PLURALS.get(verdict, verdict) if count > 1 else verdict}"
                for verdict, count in verdicts.value_counts().items()
            )
            sentences.append(f"{questions[str(question)]}: {', '.join(counts)}.")
        return sentences

    @cached_property
    def table_s1(self) -> pd.DataFrame | None:
        """The paper's 18 permutation tests, beside the results that its text quotes."""
        if 4 not in self.levels:
            return None
        table = Comparison(self.results["level4"], metrics=[FITNESS, TESTED, DECEPTIVE]).table
        keys = zip(table["scenario"], table["metric"], strict=True)
        differences, p = zip(*(TABLE_S1.get(key, (np.nan, "")) for key in keys), strict=True)
        return table.assign(paper_difference=list(differences), paper_p_adjusted=list(p))

    @cached_property
    def factorial(self) -> Effects | None:
        """Main effects and interactions of the three ingredients of the paper's synergy."""
        return Effects(self.results["factorial"]) if 4 in self.levels else None

    @cached_property
    def combinations(self) -> pd.DataFrame | None:
        """What each combination of the three changes, and whether it meets the paper's goal."""
        if 4 not in self.levels:
            return None
        return synergy.combinations_table(Readout(self.results["factorial"]))

    @cached_property
    def synergy(self) -> list[str]:
        """Which ingredients the "synergy" needs, in plain sentences."""
        return synergy.statement(self.factorial) if self.factorial else []

    @cached_property
    def causes(self) -> pd.DataFrame | None:
        """Each Level 4 scenario's change in the deceptive ratio, split into its four causes."""
        explained = self.results.get("level4-causes")
        return causes.causes_table(Readout(explained)) if explained else None

    @property
    def drivers(self) -> list[str]:
        """Which cause drives deception in each Level 4 scenario, in plain sentences."""
        return [] if self.causes is None else causes.statement(self.causes)

    def __repr__(self) -> str:
        return "\n".join([*self.tally, *self.synergy, *self.drivers])
