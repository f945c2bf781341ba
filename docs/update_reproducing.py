"""Measure the tables and figures of reproducing.md again.

Run as `python docs/update_reproducing.py [FOLDER]`. A folder keeps the runs, and resumes them.
"""

import re
import sys
from pathlib import Path

import evocore
from evocore.analysis.export import render
from evocore.figures.canvas import save
from evocore.paper import reading
from evocore.paper.synergy import GOAL_RULE
from evocore.paper.verdicts import HOLDS, REPRODUCED, RULES

RUNS = 2000
PAGE = Path(__file__).with_name("reproducing.md")


def bullets(sentences: list[str]) -> str:
    return "".join(f"- {sentence}\n" for sentence in sentences)


def main(folder: str | None = None) -> None:
    found = evocore.reproduce(folder, runs=RUNS, plot=False, progress=True)
    assert found.combinations is not None and found.factorial is not None
    others = found.claims[~found.claims["verdict"].isin([REPRODUCED, HOLDS])]
    rules = [f"**{question.capitalize()}s.** {rule}" for question, rule in RULES.items()]
    blocks = {
        "tally": bullets(found.tally),
        "claims": render(reading.claims(others), "markdown"),
        "synergy": bullets(found.synergy),
        "combinations": render(reading.combinations(found.combinations), "markdown"),
        "effects": render(reading.factorial(found.factorial.table), "markdown"),
        "rules": bullets([*rules, f"**The factorial.** {GOAL_RULE}"]),
    }
    text = re.sub(
        r"(<!-- measured: (\w+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n{blocks[match[2]]}\n{match[3]}",
        PAGE.read_text(encoding="utf-8"),
        flags=re.S,
    )
    PAGE.write_text(text, encoding="utf-8")
    PAGE.with_suffix("").mkdir(exist_ok=True)
    for name in ("factorial", "fig6"):
        save(found.plot(name), PAGE.with_suffix("") / f"{name}.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
