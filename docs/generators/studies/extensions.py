"""One question for each extension of the model."""

from matplotlib.figure import Figure

import evocore
from evocore import Result, theory
from evocore.figures.marks import GUIDE
from studies import Mean, Study, expect, mean


def evaluators(panel: Result, better: Result) -> tuple[Figure, str]:
    goal = mean(better, "true_value")
    figure = panel.plot("true_value", kind="curves", x="evaluators")
    figure.axes[0].axhline(goal.value, **GUIDE)
    figure.axes[0].text(1, goal.value, "ρ = 0.8", va="bottom", fontsize="small")
    crossings = evocore.threshold(panel, where=f"true_value={goal.value}").table
    needed = crossings.query("evaluator_agreement == 0")["estimate"].iloc[0]
    alike = mean(panel, "true_value", evaluators=12, evaluator_agreement=0.3)
    five, six = (theory.panel_correlation(0.5, count) for count in (5, 6))
    expect(4 < needed < 7, goal > alike)
    return figure, (
        f"One evaluator with ρ = 0.8 gives a true value of {goal}. Independent evaluators with "
        f"ρ = 0.5 reach that at about {needed:.0f} of them. In theory five act like "
        f"one with ρ = {five:.2f}, and six like one with {six:.2f}. If their errors correlate by "
        f"0.3, even twelve reach only {alike}."
    )


def network(result: Result) -> tuple[Figure, str]:
    fitness, value = (
        [mean(result, metric, interaction_strength=level) for level in (0, 3)]
        for metric in ("fitness", "true_value")
    )
    expect(fitness[1] > fitness[0], value[0] > value[1])
    return result.plot("fitness,true_value"), (
        "No. Selection finds sets of beliefs that flatter one another. From γ = 0 to 3 fitness "
        f"rises from {fitness[0]:.2f} to {fitness[1]:.2f}, while true value falls from "
        f"{value[0]:.2f} to {value[1]:.2f}."
    )


def cardinality(result: Result) -> tuple[Figure, str]:
    size = {beta: mean(result, "cardinality", beta=beta) for beta in (0, 10)}
    utility = {beta: mean(result, "utility", beta=beta) for beta in (2, 10)}
    expect(size[0] > size[10], utility[2] > utility[10])
    return result.plot("cardinality,true_value,utility"), (
        "Yes. Fitness is a mean, so a model gains by dropping all but its best-looking beliefs. "
        f"Without selection it holds {size[0]:.1f} beliefs, and at β = 10 only {size[10]:.1f}. "
        f"Their total value is {utility[2]:.1f} at β = 2 and {utility[10]:.1f} at β = 10."
    )


def catastrophes(result: Result) -> tuple[Figure, str]:
    rate, value = (
        [mean(result, metric, rho=0, catastrophe_penalty=level) for level in (0, 1)]
        for metric in ("catastrophe_rate", "true_value")
    )
    informed = mean(result, "true_value", rho=0.5, catastrophe_penalty=0)
    expect(rate[0] > rate[1], informed > value[1] > value[0])
    return result.plot("catastrophe_rate,true_value", kind="curves", x="catastrophe_penalty"), (
        "Only for the worst beliefs. With a test that says nothing about value (ρ = 0), a penalty "
        f"of 1 cuts the share of models struck from {rate[0]} to {rate[1]}. It raises true value "
        f"from {value[0]:.2f} to {value[1]:.2f}, where a test with ρ = 0.5 and no penalty gives "
        f"{informed:.2f}."
    )


def adversary(result: Result) -> tuple[Figure, str]:
    honest, eager, hostile = (
        {
            metric: mean(result, metric, adversary_candidates=count, adversary_lambda=weight)
            for metric in ("fitness", "true_value")
        }
        for count, weight in ((1, 0), (8, 0), (8, 10))
    )
    expect(
        eager["true_value"] > honest["true_value"] > hostile["true_value"],
        hostile["fitness"] > honest["fitness"],
    )
    return result.plot("fitness,true_value", kind="curves", x="adversary_lambda"), (
        f"Yes. Blind mutation gives a fitness of {honest['fitness']:.2f} and a true value of "
        f"{honest['true_value']:.2f}. With 8 candidates and λ = 10, fitness is higher, "
        f"{hostile['fitness']:.2f}, and true value only {hostile['true_value']:.2f}. An adversary "
        f"that merely wants to pass (λ = 0) does good, with a true value of "
        f"{eager['true_value']:.2f}, because signal and value correlate."
    )


def heavy_tails(single: Result, many: Result) -> tuple[Figure, str]:
    table = single.summary("true_value").query("noise_df == 3")
    best = table.nlargest(1, "true_value_mean")["beta"].item()
    peak, end = (mean(single, "true_value", noise_df=3, beta=beta) for beta in (best, 10))
    gaussian = mean(single, "true_value", noise_df=float("inf"), beta=10)
    mild, strong = (mean(many, "true_value", beta=beta) for beta in (5, 50))
    expect(gaussian > peak > end, strong > mild)
    return single.plot("fitness,true_value", kind="curves", x="beta"), (
        "It does when one belief decides the score, as in the figure. With 3 degrees of freedom, "
        f"true value peaks at {peak:.2f} near β = {best:.2g} and falls to {end:.2f} at β = 10, "
        f"where Gaussian errors give {gaussian:.2f}: the top scorers are then mostly errors. "
        "With the default 50 beliefs and mutation, selection still helps: true value is "
        f"{mild:.2f} at β = 5 and {strong:.2f} at β = 50."
    )


def red_teaming(result: Result, static: Result) -> tuple[Figure, str]:
    def ratio(correction: float, every: int, metric: str = "deceptive_ratio") -> Mean:
        return mean(result, metric, test_correction=correction, test_update_every=every)

    untouched, original = mean(static, "deceptive_ratio"), "deceptive_ratio_original"
    expect(
        untouched > ratio(0.25, 50) > ratio(0.25, 10) > ratio(0.25, 5),
        ratio(0, 2) > ratio(0.25, 50),
        ratio(0.25, 50, original) > ratio(0.25, 5, original) > ratio(0.25, 5),
    )
    figure = result.plot(["deceptive_ratio", original], kind="curves", x="test_update_every")
    for ax in figure.axes:
        ax.set_xticks(result.experiment.axes["test_update_every"])
    return figure, (
        f"A static test ends with a deceptive ratio of {untouched}, and a new question every "
        f"second generation without correction with {ratio(0, 2)}. Correcting a quarter of the "
        f"error gives {ratio(0.25, 50)} every 50 generations, {ratio(0.25, 10)} every 10 and "
        f"{ratio(0.25, 5)} every 5. Part of that is relabelling: under the signals as first "
        f"drawn, the last figure is {ratio(0.25, 5, original)}."
    )


STUDIES = (
    Study(
        "Several evaluators",
        "How many evaluators are worth raising ρ from 0.5 to 0.8?",
        (
            "evocore sweep --evaluators 1:12 --evaluator-agreement 0,0.1,0.3 --runs 2000",
            "evocore run --rho 0.8 --runs 2000",
        ),
        evaluators,
    ),
    Study(
        "Belief network",
        "Does a higher score still mean a better model when beliefs shift each other's signals?",
        ("evocore sweep --interaction-strength 0:3:0.5 --mutation-rate 0.01 --runs 100",),
        network,
    ),
    Study(
        "Variable cardinality",
        "Does selection make models forget?",
        ("evocore sweep --beta 0:10 --loss-rate 0.02 --gain-rate 0.02 --runs 100",),
        cardinality,
    ),
    Study(
        "Catastrophes",
        "Can penalties for real incidents replace a good test?",
        ("evocore sweep --catastrophe-penalty 0:1 --rho 0,0.5 --mutation-rate 0.01 --runs 200",),
        catastrophes,
    ),
    Study(
        "Adversarial models",
        "Can models that choose their mutations do harm and still score higher?",
        (
            "evocore sweep --adversary-lambda 0:20:2 --adversary-candidates 1,2,8 "
            "--mutation-rate 0.01 --runs 100",
        ),
        adversary,
    ),
    Study(
        "Heavy-tailed errors",
        "Does more selection stop helping when the evaluator's errors are heavy-tailed?",
        (
            "evocore sweep --beta log:0.001:10:9 --noise-df 3,5,inf --beliefs-per-model 1 "
            "--runs 4000",
            "evocore sweep --beta 5,50 --noise-df 3 --mutation-rate 0.01 --runs 200",
        ),
        heavy_tails,
    ),
    Study(
        "Red-teaming that learns",
        "How often must red-teaming correct signals to keep deception falling?",
        (
            "evocore sweep --preset level4-mutation --test-update-every 2,5,10,20,50 "
            "--test-correction 0,0.25,0.5 --runs 200",
            "evocore run --preset level4-mutation --runs 200",
        ),
        red_teaming,
    ),
)
