"""Everything that is concluded from the paper's experiments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from evocore import Effects, Result, compare, effects
from evocore.paper import causes, synergy
from evocore.paper.claims import TABLE_S1, claims
from evocore.paper.measures import PUBLISHED
from evocore.paper.verdicts import DIFFERS, FAILS, HOLDS, claims_table

_PLURALS: dict[object, str] = {HOLDS: "hold", FAILS: "do not hold"}


@dataclass(eq=False, repr=False)
class Findings:
    """The paper's tables and verdicts. Those that need Level 4 are None, or empty, without it."""

    results: dict[str, Result]
    levels: tuple[int, ...]
    runs: int
    seed: int

    @cached_property
    def claims(self) -> pd.DataFrame:
        """claim, paper, ours, ci_low, ci_high and verdict; then question, metric and section."""
        return claims_table(claims(self.results, self.levels), self.runs)

    @property
    def contradicted(self) -> pd.DataFrame:
        """The claims that these runs speak against."""
        return self.claims[self.claims["verdict"].isin([DIFFERS, FAILS])]

    @property
    def tally(self) -> list[str]:
        """How many claims got each verdict, in a sentence for numbers and one for conclusions."""
        subjects: dict[object, str] = {"number": "Published numbers", "conclusion": "Conclusions"}
        sentences = []
        for question, verdicts in self.claims.groupby("question", sort=False)["verdict"]:
            counts = (
                f"{count} {_PLURALS.get(verdict, verdict) if count > 1 else verdict}"
                for verdict, count in verdicts.value_counts().items()
            )
            sentences.append(f"{subjects[question]} of the paper: {', '.join(counts)}.")
        return sentences

    @cached_property
    def table_s1(self) -> pd.DataFrame | None:
        """The paper's 18 permutation tests, beside the results that its text quotes."""
        if 4 not in self.levels:
            return None
        table = compare(self.results["level4"], metrics=PUBLISHED).table
        keys = zip(table["scenario"], table["metric"], strict=True)
        differences, p = zip(*(TABLE_S1.get(key, (np.nan, "")) for key in keys), strict=True)
        return table.assign(paper_difference=list(differences), paper_p_adjusted=list(p))

    @cached_property
    def factorial(self) -> Effects | None:
        """Main effects and interactions of the three ingredients of the paper's synergy."""
        return effects(self.results["factorial"]) if 4 in self.levels else None

    @cached_property
    def combinations(self) -> pd.DataFrame | None:
        """What each combination of the three changes, and whether it meets the paper's goal."""
        return synergy.combinations_table(self.results["factorial"]) if 4 in self.levels else None

    @cached_property
    def synergy(self) -> list[str]:
        """Which ingredients the "synergy" needs, in plain sentences."""
        return synergy.statement(self.factorial) if self.factorial else []

    @cached_property
    def causes(self) -> pd.DataFrame | None:
        """Each Level 4 scenario's change in the deceptive ratio, split into its four causes."""
        explained = self.results.get("level4-causes")
        return causes.causes_table(explained) if explained else None

    @property
    def drivers(self) -> list[str]:
        """Which cause drives deception in each Level 4 scenario, in plain sentences."""
        return [] if self.causes is None else causes.statement(self.causes)
