"""Regenerate gallery.md and its figures by running the commands that the page shows.

Every number comes from those runs, and each conclusion is checked against them with `expect`.
"""

import shlex
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from matplotlib.figure import Figure
from PIL import Image
from scipy import stats

import evocore
from evocore import Result, theory
from evocore.figures.canvas import png
from evocore.figures.marks import GUIDE

DOCS = Path(__file__).resolve().parents[1]
INTRODUCTION = """\
# Gallery

One research question for each extension of [the model](model.md), and three for real ratings.
Parameters that a command leaves out have their defaults. Numbers are means over runs in the final
generation, ± half the 95% interval, rounded up. They describe this model at these settings only.
`python docs/generators/gallery.py` reruns the commands and rewrites this page and its figures.
"""


@dataclass(frozen=True)
class Mean:
    value: float
    margin: float

    def __gt__(self, other: "Mean") -> bool:
        """Clearly greater: the intervals do not overlap."""
        return self.value - self.margin > other.value + other.margin

    def __format__(self, digits: str) -> str:
        form = digits or ".3f"
        scale = 10 ** int(form[1:-1])
        margin = ceil(self.margin * scale) / scale
        return f"{self.value:z{form}}\xa0±\xa0{margin:{form}}".replace("-", "−")


def mean(result: Result, metric: str, **cell: float | str) -> Mean:
    table = result.summary(metric)
    for key, level in cell.items():
        table = table[table[key] == level]
    value = table[f"{metric}_mean"].item()
    return Mean(value, table[f"{metric}_ci_high"].item() - value)


def gain(result: Result, cell: dict[str, Any], **other: float | str) -> Mean:
    """True value in a cell minus that in the cell with `other`, from paired runs."""
    runs = result.runs
    ours, theirs = (
        runs[(runs[list(each)] == list(each.values())).all(axis=1)]["true_value"].to_numpy()
        for each in (cell, cell | other)
    )
    low, high = stats.ttest_rel(ours, theirs).confidence_interval()
    return Mean((low + high) / 2, (high - low) / 2)


def expect(*claims: bool) -> None:
    if not all(claims):
        raise RuntimeError(f"The runs no longer support the finding's wording: {claims}.")


Answer = Callable[..., tuple[Figure, str]]


@dataclass(frozen=True)
class Study:
    title: str
    question: str
    commands: tuple[str, ...]
    answer: Answer
    """From the commands' results to the figure and the finding."""
    background: str = ""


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


JUDGES = ("ChatGPT", "Beluga-13B", "OrcaPlatypus", "Mistral-7B", "Llama-13B")
PAIR, PANEL = "ChatGPT+OrcaPlatypus", "+".join(JUDGES)
NOTHING = Mean(0, 0)
HANNA = """\
The last three studies use HANNA's ratings of 1,056 stories, by people and by five language models.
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


def perform(command: str, folder: str) -> Result:
    arguments = [*shlex.split(command)[1:], "--out", folder, "--no-plot", "--quiet"]
    program = [sys.executable, "-m", "evocore_cli"]
    subprocess.run([*program, *arguments], check=True, stdout=subprocess.DEVNULL)
    return Result.read(folder)


def section(study: Study) -> str:
    """Run a study, save its figure and return its part of the page."""
    image = f"gallery/{study.answer.__name__.replace('_', '-')}.png"
    with TemporaryDirectory() as scratch, chdir(scratch):
        shutil.copytree(DOCS / "data", "docs/data")
        results = [perform(command, str(number)) for number, command in enumerate(study.commands)]
        figure, finding = study.answer(*results)
    Image.open(BytesIO(png(figure, dpi=110))).convert("RGB").quantize(128).save(DOCS / image)
    parts = [
        f"## {study.title}",
        study.background,
        f"**{study.question}**",
        "\n".join(["<!-- not run -->", "```bash", *study.commands, "```"]),
        f"![{study.title}: the result of the first command]({image})",
        textwrap.fill(finding.replace(" = ", "\xa0=\xa0"), 100, break_on_hyphens=False),
    ]
    return "\n\n".join(filter(None, parts)).replace("\xa0", " ") + "\n"


def main() -> None:
    (DOCS / "gallery").mkdir(exist_ok=True)
    page = "\n".join([INTRODUCTION, *map(section, STUDIES)])
    (DOCS / "gallery.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
