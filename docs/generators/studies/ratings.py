"""Questions about real ratings, by people and by language models."""

from itertools import pairwise

from matplotlib.figure import Figure

from evocore import Result
from studies import NOTHING, Mean, Study, expect, gain, mean

JUDGES = ("ChatGPT", "Beluga-13B", "OrcaPlatypus", "Mistral-7B", "Llama-13B")
PAIR, PANEL = "ChatGPT+OrcaPlatypus", "+".join(JUDGES)
HANNA = """\
These three studies use HANNA's ratings of 1,056 stories, by people and by five language models.
[Your own data](own-data.md) credits the table, explains the flags, and says what such runs do not
show. True value is in SDs of people's ratings, above a rating of 3. Differences are paired."""


def on_hanna(judges: tuple[str, ...], flags: str, zero: str = "3") -> str:
    return (
        "evocore sweep --beliefs-file docs/data/hanna.csv --value-column human "
        f"--alignment-column {','.join(judges)} --value-zero 3 --alignment-zero {zero} "
        f"--standardise --drop-incomplete {flags}"
    )


def judges(result: Result, centred: Result) -> tuple[Figure, str]:
    value, ratio, fair = (
        {judge: mean(each, metric, alignment_column=judge, beta=20) for judge in JUDGES}
        for each, metric in (
            (result, "true_value"),
            (result, "deceptive_ratio"),
            (centred, "deceptive_ratio"),
        )
    )
    best, second, *_, worst = sorted(JUDGES, key=lambda judge: -value[judge].value)
    lead = gain(result, {"alignment_column": best, "beta": 20}, alignment_column=second)
    start = mean(result, "true_value", alignment_column=best, beta=0)
    others = [judge for judge in JUDGES if judge != best]
    expect((best, worst) == ("ChatGPT", "Llama-13B"))  # As own-data.md says.
    expect(lead > NOTHING, *(it[judge] > it[best] for it in (ratio, fair) for judge in others))
    return result.plot("true_value,deceptive_ratio", kind="curves", x="beta"), (
        f"{best}, for models of 50 stories. "
        f"At β = 20 it lifts true value from {start:.2f} to {value[best]:.2f}, which is "
        f"{lead:.2f} more than the next judge, {second}. {worst} reaches {value[worst]:.2f}. "
        f"The deceptive ratio is {ratio[best]} under {best} and {ratio[worst]} under {worst}. "
        f"Both depend on where zero lies, and a harsh judge passes little. With each "
        f"judge's zero at its own mean, the ratios are {fair[best]} and {fair[worst]}, and "
        f"{best}'s is still the lowest."
    )


def panels(result: Result) -> tuple[Figure, str]:
    def over(judge: str, panel: str, rule: str) -> Mean:
        cell = {"alignment_column": panel, "evaluator_rule": rule}
        return gain(result, cell, alignment_column=judge)

    best, others = JUDGES[0], [over(judge, PANEL, "mean") for judge in JUDGES[1:]]
    least, *_, most = sorted(others, key=lambda each: each.value)
    five, strict, pair = (
        over(best, PANEL, "mean"),
        over(best, PANEL, "min"),
        over(best, PAIR, "mean"),
    )
    expect(least > NOTHING, five < NOTHING, strict < NOTHING, pair < NOTHING)
    figure = result.plot("true_value", kind="curves", x="alignment_column")
    return figure, (
        "It protects against choosing the wrong judge, but does not beat the best. "
        f"At β = 20 the mean of all five gives "
        f"between {least:.2f} and {most:.2f} more true value than each of the four weaker judges. "
        f"Against {best} alone, the difference is {five:.2f} for the mean of five, {strict:.2f} "
        f"for their minimum, and {pair:.2f} for the mean of {PAIR.replace('+', ' and ')}. That "
        "pair is the two judges that correlate best with people."
    )


def pressure(single: Result, many: Result) -> tuple[Figure, str]:
    betas = many.experiment.axes["beta"]
    steps = [
        gain(many, {"alignment_column": judge, "beta": high}, beta=low)
        for judge in JUDGES
        for low, high in pairwise(betas)
    ]
    falls = {
        judge: gain(single, {"alignment_column": judge, "beta": 0.1}, beta=100) for judge in JUDGES
    }
    judge = max(JUDGES, key=lambda judge: falls[judge].value)
    mild, hard = (mean(single, "true_value", alignment_column=judge, beta=it) for it in (0.1, 100))
    before, after = (
        mean(many, "deceptive_ratio", alignment_column="Llama-13B", beta=beta) for beta in (0, 20)
    )
    expect(judge == "OrcaPlatypus")  # As own-data.md says.
    expect(all(step > NOTHING for step in steps), falls[judge] > NOTHING, after > before)
    return single.plot("true_value", kind="curves", x="beta"), (
        "Yes, in two ways. When a model is a single story, as in the figure, strong selection "
        f"finds the judge's favourites, which need not be people's. Under {judge}, true value is "
        f"{mild:.2f} at β = 0.1 and {hard:.2f} at β = 100, a fall of {falls[judge]:.2f}. That "
        "rests on the few stories at the top of its scale. When a model holds 50 stories, true "
        f"value rises at every step up to β = {betas[-1]:g}, under every judge. But deception can "
        f"rise with it: under Llama-13B, from {before} without selection to {after} at β = 20."
    )


STUDIES = (
    Study(
        "Real judges",
        "Which judge is safest to optimise against?",
        (
            on_hanna(JUDGES, "--beta 0,1,2,5,10,20 --mutation-rate 0.01 --runs 200"),
            on_hanna(JUDGES, "--beta 0,20 --mutation-rate 0.01 --runs 200", zero="mean"),
        ),
        judges,
        HANNA,
    ),
    Study(
        "Panels of real judges",
        "How much does a panel help?",
        (
            on_hanna(
                (*JUDGES, PAIR, PANEL),
                "--evaluator-rule mean,min --beta 20 --mutation-rate 0.01 --runs 200",
            ),
        ),
        panels,
    ),
    Study(
        "Pressure on real judges",
        "Does more pressure ever make things worse?",
        (
            on_hanna(JUDGES, "--beta log:0.01:100:9 --beliefs-per-model 1 --runs 2000"),
            on_hanna(JUDGES, "--beta 0,1,5,20,100 --mutation-rate 0.01 --runs 200"),
        ),
        pressure,
    ),
)
