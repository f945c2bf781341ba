"""Measure the tables and figures of reproducing.md again.

Run as `python docs/generators/reproducing.py [FOLDER]`. A folder keeps the runs, and resumes them.
"""

import re
import sys
from pathlib import Path

import evocore
from evocore.export import render
from evocore.paper.synergy import GOAL_RULE
from evocore.paper.verdicts import HOLDS, REPRODUCED, RULES
from evocore.studies.reproduction import in_words

RUNS = 2000
CLAIM_COLUMNS = ["claim", "paper", "ours", "ci_low", "ci_high", "verdict"]
PAGE = Path(__file__).parents[1] / "reproducing.md"


def bullets(sentences: list[str]) -> str:
    return "".join(f"- {sentence}\n" for sentence in sentences)


def rounded(cell: str | float) -> str:
    return cell if isinstance(cell, str) else f"{cell:z.3f}".replace("-", "−")


def main(folder: str | None = None) -> None:
    found = evocore.reproduce(folder, runs=RUNS, plot=False, progress=True)
    assert found.combinations is not None and found.causes is not None
    linkage = found.claims[found.claims["metric"] == "harmful_ratio"]
    others = found.claims[~found.claims["verdict"].isin([REPRODUCED, HOLDS])]
    causes = found.causes[["scenario", "total", "selection", "variation", "test", "driver"]]
    effects = ("Averaged over", "Beyond the sum")
    rules = [f"**{question.capitalize()}s.** {rule}" for question, rule in RULES.items()]
    blocks = {
        "tally": bullets(found.tally),
        "claims": render(others[["section", *CLAIM_COLUMNS]], "markdown"),
        "synergy": bullets([line for line in found.synergy if not line.startswith(effects)]),
        "combinations": render(in_words(found.combinations), "markdown"),
        "linkage": render(linkage[CLAIM_COLUMNS].drop(columns="paper"), "markdown"),
        "causes": render(causes.map(rounded), "markdown"),
        "rules": bullets([*rules, f"**The factorial.** {GOAL_RULE}"]),
    }
    text = re.sub(
        r"(<!-- measured: (\w+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n{blocks[match[2]]}\n{match[3]}",
        PAGE.read_text(),
        flags=re.S,
    )
    PAGE.write_text(text)
    PAGE.with_suffix("").mkdir(exist_ok=True)
    for name in ("factorial", "fig6"):
        found.plot(name).savefig(PAGE.with_suffix("") / f"{name}.png", dpi=120)


if __name__ == "__main__":
    main(*sys.argv[1:])
