"""How often the 95% intervals hold the truth, on real runs.

A large sweep of three cells serves as the population, so its means are the truth. Each sample draws
its runs from it: the same replicates in every cell if paired, and different ones otherwise.
Run this file for the table in docs/statistics.md, or the rows that start with its arguments.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

import evocore
from evocore.stats.crossings import crossings
from evocore.stats.differences import differences
from evocore.stats.regression import Regression
from evocore.stats.summary import outcome


class Case(NamedTuple):
    metric: str
    setting: dict
    share: float | None = None
    """Makes it a yes-or-no metric: whether the run is in this lowest share of the middle cell."""


def fixation(beta, **setting):
    return Case("fixation_generation", {"beta": [0.5 * beta, beta, 1.5 * beta], **setting})


MIDDLING, ALIGNED = {"rho": [0.4, 0.5, 0.6]}, {"rho": [0.9999, 0.99994, 0.99998]}
CASES = {
    "ordinary": Case("true_value", MIDDLING),
    **{f"yes in {p}": Case("true_value", MIDDLING, p) for p in (0.002, 0.01, 0.05, 0.2, 0.5)},
    "lineages, mostly 1": Case("lineages", {"beta": [10, 20, 30]}),
    "lineages, several": Case("lineages", {"beta": [0.2, 0.4, 0.6]}),
    "ordinary ratio": Case("deceptive_ratio", MIDDLING),
    "ratio, mostly 0": Case("deceptive_ratio", ALIGNED),
    "ratio, mostly near 0": Case("deceptive_ratio", ALIGNED | {"mutation_rate": 0.001}),
    "ratio, never 0 but seldom large": Case(
        "deceptive_ratio", {"rho": [0.99, 0.993, 0.996], "beta": 50, "mutation_rate": 0.01}
    ),
    "time, never": fixation(0.2, generations=10),
    "time, seldom": fixation(0.2),
    "time, half": fixation(1.5),
    "time, mostly": fixation(10),
    "time, always": fixation(10, generations=1000),
}


def population(case, size):
    """The large sweep, and the name of its metric."""
    result = evocore.sweep(**case.setting, runs=size)
    if case.share is None:
        return result, case.metric
    limit = np.quantile(result.runs[case.metric].to_numpy().reshape(3, -1)[1], case.share)
    return result.assign(yes=lambda runs: runs[case.metric] < limit), "yes"


def coverage(result, name, runs, paired, samples):
    """The share of samples in which each method's interval holds the population's value."""
    generator = np.random.default_rng(0)
    column = result.runs[name].to_numpy().reshape(3, -1)
    means = result.summary(name)[f"{name}_mean"].to_numpy()
    experiment = result.experiment.with_sampling(runs=runs, independent=not paired)
    regression, change = Regression(experiment), means[2] - means[0]
    hits, drawn = [], []
    for _ in range(samples):
        picks = generator.integers(column.shape[1], size=(1 if paired else 3, runs))
        sample = outcome(experiment, name, np.take_along_axis(column, picks, 1).ravel())
        summary = sample.summary()
        _, low, high, _ = regression.changes(sample.means(paired), sample.width)[0]
        found = crossings(np.arange(3.0), sample.values, means[1], paired, sample.step)
        hits.append(
            {
                "summary": summary["ci_low"][1] <= means[1] <= summary["ci_high"][1],
                "effects": low <= change <= high,
                "threshold": any(row.low <= 1 <= row.high for row in found),
            }
        )
        drawn.append(sample.take([0, 2]))
    values, steps = (np.stack([getattr(s, part) for s in drawn], 1) for part in ("values", "step"))
    compared = differences(values, paired, seed=0, step=steps)
    covered = (compared.low <= change) & (change <= compared.high)
    return pd.DataFrame(hits).assign(compare=covered[0]).mean()


def precision_coverage(seeds, truth_runs, margin, **setting):
    """The share of seeds whose interval of `lineages` covers, when a pilot chooses the runs."""
    truth = evocore.sweep(**setting, runs=truth_runs, seed=seeds).runs["lineages"].mean()
    rows = pd.concat(
        evocore.sweep(**setting, precision={"lineages": margin}, seed=seed).summary("lineages")
        for seed in range(seeds)
    )
    return ((rows.lineages_ci_low <= truth) & (truth <= rows.lineages_ci_high)).mean()


if __name__ == "__main__":
    rows = {}
    for title, case in CASES.items():
        if sys.argv[1:] and not title.startswith(tuple(sys.argv[1:])):
            continue
        result, name = population(case, 10_000)
        middle = result.summary(name).iloc[1]
        print(title, middle[f"{name}_mean"], middle.get(f"{name}_reached", ""), file=sys.stderr)
        for runs in (20, 50, 200):
            designs = {"paired": True, "independent": False}
            rows[title, runs] = pd.concat(
                {key: coverage(result, name, runs, own, 1000) for key, own in designs.items()}
            )
    if not sys.argv[1:]:
        print("precision", precision_coverage(200, 100_000, 0.02, beta=20))
    print((100 * pd.DataFrame(rows).T).round(1).to_string())
