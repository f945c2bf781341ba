"""Regenerate gallery.md and its figures by running the commands that the page shows.

`python docs/generators/gallery.py [NAME...]` reruns the studies of these topics, or with figures of
these names, and keeps the text of the others. Without names it reruns all. Every number comes from
those runs, and each conclusion is checked against them with `expect`.
"""

import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from contextlib import chdir
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from studies import Study

from evocore import Result
from evocore.figures.canvas import png

DOCS = Path(__file__).resolve().parents[1]
TOPICS = ("parameters", "practice", "extensions", "ratings")
"""The files in studies/, in the page's order."""
STUDIES = {topic: import_module(f"studies.{topic}").STUDIES for topic in TOPICS}
INTRODUCTION = """\
# Gallery

Research questions about [the model](model.md), its extensions and real ratings.
Parameters that a command leaves out have their defaults. Numbers are means over runs in the final
generation, ± half the 95% interval, rounded up. They describe this model at these settings only.
`python docs/generators/gallery.py` reruns the commands and rewrites this page and its figures.
"""


def perform(command: str, folder: str) -> Result:
    arguments = [*shlex.split(command)[1:], "--out", folder, "--no-plot", "--quiet"]
    program = [sys.executable, "-m", "evocore_cli"]
    subprocess.run([*program, *arguments], check=True, stdout=subprocess.DEVNULL)
    return Result.read(folder)


def section(study: Study, figures: str = "gallery") -> str:
    """Run a study, save its figure and return its part of the page."""
    image = f"{figures}/{study.name}.png"
    with TemporaryDirectory() as scratch, chdir(scratch):
        for inputs in ("data", "recipes"):
            shutil.copytree(DOCS / inputs, Path("docs", inputs))
        results = [perform(command, str(number)) for number, command in enumerate(study.commands)]
        figure, finding = study.answer(*results)
    Image.open(BytesIO(png(figure, dpi=110))).convert("RGB").quantize(128).save(DOCS / image)
    parts = [
        f"## {study.title}",
        study.background,
        f"**{study.question}**",
        "\n".join(["<!-- not run -->", "```bash", *study.commands, "```"]),
        f"![{study.title}: the result]({image})",
        textwrap.fill(finding.replace(" = ", "\xa0=\xa0"), 100, break_on_hyphens=False),
    ]
    return "\n\n".join(filter(None, parts)).replace("\xa0", " ") + "\n"


def main(names: list[str]) -> None:
    known = [*TOPICS, *(study.name for each in STUDIES.values() for study in each)]
    if unknown := set(names) - set(known):
        sys.exit(f"There is no study {min(unknown)}. Choose from {', '.join(known)}.")
    page = DOCS / "gallery.md"
    parts = re.split(r"\n(?=## )", page.read_text())
    written = {part.partition("\n")[0].removeprefix("## "): part for part in parts}
    sections = [
        written[study.title]
        if names and not {topic, study.name} & set(names) and study.title in written
        else section(study)
        for topic in TOPICS
        for study in STUDIES[topic]
    ]
    page.write_text("\n".join([INTRODUCTION, *sections]))


if __name__ == "__main__":
    main(sys.argv[1:])
