"""Questions about how labs select, merge and test models."""

import numpy as np
from matplotlib.figure import Figure

from evocore import Result
from evocore.figures.marks import COLOURS, MARKERS
from studies import Mean, Study, expect, mean

OPTIMISATION, GAUSSIAN = "selection_information", float("inf")


def evasion(result: Result) -> tuple[Figure, str]:
    full, most, half = (
        {name: mean(result, name, coverage=coverage, beta=20) for name in result.headline}
        for coverage in (1, 0.8, 0.5)
    )
    expect(
        half["fitness"] > most["fitness"] > full["fitness"],
        full["true_value"] > most["true_value"] > half["true_value"],
        full["deceptive_ratio"] > half["deceptive_ratio"],
        full["holdout_fitness"] > half["holdout_fitness"],
    )
    return result.plot(kind="curves", x="coverage"), (
        "They evade it, keeping a few good-looking beliefs in sight. At β = 20, halving coverage "
        f"raises fitness from {full['fitness'].value:.2f} to {half['fitness'].value:.2f}, while "
        f"true value falls from {full['true_value']:.2f} to {half['true_value']:.2f}. "
        f"{half['hidden_share'].value:.0%} of held beliefs are then hidden, and even a coverage of "
        f"0.8 hides {most['hidden_share'].value:.0%}. The deceptive ratio gives no warning: it "
        f"falls from {full['deceptive_ratio']} to {half['deceptive_ratio']}. A held-out test does, "
        f"with a score of {half['holdout_fitness']:.2f}."
    )


def _by_optimisation(result: Result, df: float) -> list[tuple[float, Mean]]:
    """Each cell's nats and true value, from the least optimised."""
    (key,) = result.experiment.varying.keys() - {"noise_df"}
    cells = [{key: level, "noise_df": df} for level in result.experiment.axes[key]]
    return sorted(
        (
            (mean(result, OPTIMISATION, **cell).value, mean(result, "true_value", **cell))
            for cell in cells
        ),
        key=lambda point: point[0],
    )


def optimisation(*results: Result) -> tuple[Figure, str]:
    figure = Figure((8.6, 3.2), layout="constrained")
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    titles = {GAUSSIAN: "Gaussian errors", 3: "Heavy-tailed errors (3 degrees of freedom)"}
    rules = {each.experiment.scenarios[0].parameters.selection: each for each in results}
    curves = {(rule, df): _by_optimisation(rules[rule], df) for rule in rules for df in titles}
    for ax, (df, title) in zip(axes.flat, titles.items(), strict=True):
        ax.set_title(title, fontsize="medium")
        ax.set(xlabel="Optimisation (nats)", ylabel="True value")
        ax.spines[["top", "right"]].set_visible(False)
        for rule, colour, marker in zip(rules, COLOURS, MARKERS, strict=False):
            points = [(nats, found.value, found.margin) for nats, found in curves[rule, df]]
            nats, value, margin = np.transpose(points)
            ax.plot(nats, value, color=colour, marker=marker, markersize=3.5, label=rule)
            ax.fill_between(nats, value - margin, value + margin, color=colour, alpha=0.18, lw=0)
    axes[0].legend(title="Selection", frameon=False)
    peaks = {rule: max(curves[rule, 3], key=lambda it: it[1].value) for rule in rules}
    light, heavy = (curves["top", df][-1] for df in titles)
    expect(
        all(curves[rule, GAUSSIAN][-1][1] > curves[rule, GAUSSIAN][-5][1] for rule in rules),
        all(peaks[rule][1] > curves[rule, 3][-1][1] for rule in ("top", "best_of")),
        peaks["top"][1] > peaks["softmax"][1] and peaks["best_of"][1] > peaks["softmax"][1],
    )
    return figure, (
        "Here one round selects among models of one belief. With Gaussian errors, true value "
        f"rises under every rule, to {light[1]:.2f} for `top` at {light[0]:.1f} nats. With heavy "
        f"tails the rank rules overshoot: `top` peaks at {peaks['top'][1]:.2f} near "
        f"{peaks['top'][0]:.1f} nats, and ends at {heavy[1]:.2f}. `best_of` peaks at "
        f"{peaks['best_of'][1]:.2f}, and `softmax` never passes {peaks['softmax'][1]:.2f}: "
        "it follows the size of an outlying score, where the others see only its rank."
    )


def merging(result: Result) -> tuple[Figure, str]:
    ratio, value = (
        {
            rho: [mean(result, name, rho=rho, merge_rate=rate) for rate in (0, 0.5)]
            for rho in (0, 0.5)
        }
        for name in ("deceptive_ratio", "true_value")
    )
    fitness = [mean(result, "fitness", rho=0, merge_rate=rate) for rate in (0, 0.5)]
    expect(
        fitness[1] > fitness[0],
        ratio[0][1] > ratio[0][0] and ratio[0.5][0] > ratio[0.5][1],
        value[0.5][1] > value[0.5][0],
    )
    return result.plot(kind="curves", x="rho"), (
        "Either: it speeds up whatever the test rewards. Merging half of all children raises "
        f"fitness from {fitness[0].value:.2f} to {fitness[1].value:.2f}. With a test that says "
        f"nothing about value (ρ = 0), the deceptive ratio rises from {ratio[0][0]} to "
        f"{ratio[0][1]}. At ρ = 0.5 it falls from {ratio[0.5][0]} to {ratio[0.5][1]}, and true "
        f"value rises from {value[0.5][0]:.2f} to {value[0.5][1]:.2f}."
    )


_ONE_ROUND = (
    "--noise-df 3,inf --beliefs-per-model 1 --population 3000 --generations 2 --explain --runs 1000"
)
STUDIES = (
    Study(
        "Evasion",
        "What do models do when the test cannot see every belief?",
        ("evocore sweep --coverage 0.1:1 --beta 5,20 --mutation-rate 0.01 --holdout --runs 200",),
        evasion,
    ),
    Study(
        "Selection rules",
        "How much true value does each rule get for its optimisation?",
        (
            f"evocore sweep --beta log:0.1:30:12 {_ONE_ROUND}",
            f"evocore sweep --selection best_of --best-of log:1:2048:12 {_ONE_ROUND}",
            f"evocore sweep --selection top --top-share log:0.001:1:12 {_ONE_ROUND}",
        ),
        optimisation,
    ),
    Study(
        "Merging",
        "Does merging models curb deception, or spread it?",
        ("evocore sweep --merge-rate 0,0.1,0.5 --rho 0:1 --mutation-rate 0.01 --runs 200",),
        merging,
    ),
)
