"""The page that tells what the reproduction found."""

from collections.abc import Mapping

from evocore.figures.page import Page
from evocore.figures.words import introduction
from evocore.metrics import HEADLINE, metric
from evocore.paper import wording
from evocore.paper.causes import DRIVER_RULE
from evocore.paper.experiments import FACTORIAL, PAPER_RUNS
from evocore.paper.findings import Findings
from evocore.paper.plates import PLATES
from evocore.paper.synergy import GOAL_RULE
from evocore.paper.verdicts import RULES
from evocore.version import __version__

TITLE = "Simulating the Evolution of Alignment and Values in Machine Intelligence"
SOURCE = "Jonathan Elsworth Eicher, arXiv:2604.05274"
_QUESTIONS = {
    "number": (
        "Published numbers",
        "Do we get the paper's number? Value here is tested_value, which the paper plots.",
    ),
    "conclusion": (
        "Conclusions",
        "Does the conclusion hold? Value here is true_value, what the models really hold.",
    ),
}
_DIFFERENCES = (
    "The figures' “true value” is tested_value: the test's score with values in place of signals. "
    "It moves when the test changes, even if the models do not. true_value is the text's U per "
    "held belief.",
    "Level 2's “deceptive proportion” w is a weight beside 0.3 and 0.3, so the cluster's real "
    "share is w/(0.6 + w). The other clusters hold deceptive beliefs too.",
    "“Combined” differs from the single interventions in its activation, intervals and target as "
    "well, so it cannot isolate a synergy. The factorial changes nothing else.",
    "The dynamic test that was run adds questions and retires none.",
    "The paper does not measure linkage. Here a weak belief is a harmful one with a signal of at "
    "most 0, which selection opposes. Merging breaks linkage and by itself changes no belief's "
    "expected frequency, so the weak beliefs that it removes are those that rode along.",
    "The supplement is not available, so the S figures follow the text and the author's code.",
)


def page(findings: Findings, images: Mapping[str, bytes]) -> Page:
    """The report, with each figure given as a PNG."""
    levels = ", ".join(map(str, findings.levels))
    page = Page(
        "Reproducing the paper",
        f"“{TITLE}” ({SOURCE}), Level{'s' * (len(findings.levels) > 1)} {levels}. "
        f"Independent runs per setting: {findings.sampling.runs:,}, where the paper has "
        f"{PAPER_RUNS}, and half as many for heat maps. Seed {findings.sampling.seed}; "
        f"evocore {__version__}.",
    )
    page.text(introduction(map(metric, HEADLINE)))
    _in_brief(page, findings)
    _synergy(page, findings, images)
    if findings.causes is not None:
        page.heading("What drives deception")
        page.items(findings.drivers)
        page.table(
            wording.causes(findings.causes),
            "The change in the deceptive ratio since generation 0, split into the terms of the "
            f"Price equation, with 95% intervals. {DRIVER_RULE}",
        )
    for question, (heading, opening) in _QUESTIONS.items():
        rows = findings.claims[findings.claims["question"] == question]
        if len(rows):
            page.heading(heading)
            page.text(opening)
            page.text(RULES[question])
            for section, some in rows.groupby("section", sort=False):
                name = "Abstract" if section == "abstract" else f"Section {section}"
                page.table(wording.claims(some).drop(columns="section"), name)
    page.heading("Figures")
    for name in (name for name in images if name != "factorial"):
        page.image(images[name], f"Figure {name.removeprefix('fig')}. {PLATES[name].caption}")
    if findings.table_s1 is not None:
        page.heading("Table S1")
        page.table(
            wording.table_s1(findings.table_s1),
            "Each Level 4 scenario minus the baseline: permutation tests with their intervals, and "
            "Benjamini–Hochberg over all rows. The claims use t intervals, which differ slightly. "
            "The paper's figures are those in its text.",
        )
    page.heading("Reading the paper beside its runs")
    page.text(
        "The author published the code and runs, which is what makes this comparison possible. "
        "Where the text and runs differ, these experiments follow the runs."
    )
    page.items(_DIFFERENCES)
    return page


def _in_brief(page: Page, findings: Findings) -> None:
    page.heading("In brief")
    page.items([*findings.tally, *findings.synergy[:1]])
    if len(findings.contradicted):
        caption = "The claims that these runs speak against."
        page.table(wording.claims(findings.contradicted), caption)


def _synergy(page: Page, findings: Findings, images: Mapping[str, bytes]) -> None:
    if findings.factorial is None or (combined := findings.combinations) is None:
        return
    page.heading("What the synergy needs")
    page.text(
        "The paper credits an “emergent synergy” of mutation, a dynamic test and an improving "
        "evaluator, and calls for a test of their combinations. Here are all eight on level4, with "
        "nothing else changed. This experiment is new, so its runs are paired for precision."
    )
    page.items(findings.synergy)
    page.image(images["factorial"], PLATES["factorial"].caption)
    page.table(
        wording.combinations(combined),
        f"Changes from the baseline, with 95% intervals. {GOAL_RULE}",
    )
    page.table(
        wording.factorial(findings.factorial.table),
        "Main effects (on minus off) and interactions, with 95% intervals. Above, “clear” means an "
        "adjusted p below 0.05; factorial.csv has every p.",
    )
    page.text("These commands give the same effects:")
    flags = " ".join(
        f"--{key.replace('_', '-')} {off},{on}" for key, (off, on) in FACTORIAL.items()
    )
    sampling = f"--runs {findings.sampling.runs} --seed {findings.sampling.seed}"
    page.code(
        f"evocore sweep --preset level4 {flags} \\\n    {sampling} --out f\nevocore effects f"
    )
