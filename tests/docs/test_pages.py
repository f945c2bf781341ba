"""The manual's commands and snippets run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import evocore
from evocore_cli.app import invoke

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


def text_of(page):
    return (ROOT / page).read_text()


def prose_of(page):
    return BLOCK.sub("", text_of(page))


def steps_of(page):
    """The blocks that a reader would run or save, as (note, language, text)."""
    return [
        (note, language, text)
        for note, language, text in BLOCK.findall(text_of(page))
        if note != "not run"
        and (
            note.startswith("file: ")
            or language == "python"
            or (language == "bash" and text.startswith("evocore"))
        )
    ]


def run_command(line):
    program, *arguments = shlex.split(line, comments=True)
    assert Path(program).name == "evocore", line
    assert invoke(arguments) == 0, line


@pytest.mark.parametrize("page", list(filter(steps_of, PAGES)), ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "docs" / "data", "docs/data")
    names = {}
    for note, language, text in steps_of(page):
        if note.startswith("file: "):
            Path(note.removeprefix("file: ")).write_text(text)
        elif language == "python":
            exec(compile(text, f"<{page.name}>", "exec"), names)
        else:
            for line in text.splitlines():
                run_command(line)


def test_the_readme_s_first_command_leaves_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_command(BLOCK.search(text_of("README.md"))[3].rpartition("&&")[2])
    (folder,) = Path("results").iterdir()
    assert len(evocore.load(folder).runs) == 550 * 50
    assert {"summary.csv", "curves.png", "report.html"} <= {f.name for f in folder.iterdir()}


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*?\]\((.*?)\)", text_of("README.md"), re.M))
    assert listed == {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}


def test_the_python_page_names_the_whole_api():
    assert set(evocore.__all__) <= set(re.findall(r"`(\w+)", text_of("docs/python.md")))


def test_the_worked_example_still_applies():
    blocks = BLOCK.findall(text_of("docs/architecture.md"))
    patches = [text.splitlines(keepends=True) for _, kind, text in blocks if kind == "diff"]
    assert patches
    for header, *lines in patches:
        before = "".join(line[1:] for line in lines if line[0] != "+")
        assert text_of(header.split()[1]).count(before) == 1, before


def test_the_changelog_has_this_version_and_the_citation_the_last_release():
    versions = re.findall(r"^## (.*)", text_of("CHANGELOG.md"), re.M)
    assert versions[0] == evocore.__version__
    released = next(version for version in versions if "dev" not in version)
    assert f"\nversion: {released}\n" in text_of("CITATION.cff")
