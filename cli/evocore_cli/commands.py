"""The commands. Each calls the public function of its name, and prints what that returns."""

import inspect
import re
import tomllib
from collections.abc import Callable
from typing import Annotated, Any

import typer

import evocore
from evocore_cli.flags import (
    SHARED,
    as_parameter,
    complete_preset,
    flags_of,
    keywords_of,
    with_flags,
)
from evocore_cli.terminal import say, show, show_file, show_json, show_json_rows, show_table


def study_command(name: str) -> Callable[..., None]:
    """Make the command of a study in the registry."""
    function = getattr(evocore, name)
    takes = inspect.signature(function).parameters

    def command(
        sources: Any = None, json: bool = False, format: str | None = None, **flags: Any
    ) -> None:
        if format is not None:
            evocore.export.check_format(format)
        if json and format:
            raise evocore.InputError("Give --json or --format, not both.")
        # Unlike its function, a command stores, draws and shows progress by default.
        quiet, plot = flags.pop("quiet"), not flags.pop("no_plot")
        keywords = {"out": True, "plot": plot, "progress": not quiet} | keywords_of(flags)
        answer = function(*([sources] if isinstance(sources, str) else sources or ()), **keywords)
        _print(name, answer, json, format)
        if keywords.get("dry_run"):
            return
        if answer.folder is None:
            say("Nothing was saved: the folder holds more runs. Give another --out for these.")
        elif not quiet:
            has_page = plot and (answer.folder / "report.html").exists()
            page = "; open report.html for the figures" if has_page else ""
            say(f"Saved in {answer.folder}{page}.")

    printing = ("json", "format") if "export" in takes else ("json",)
    command.__name__, command.__doc__ = name, _help(function)
    return with_flags(
        command, [*flags_of(function), *(as_parameter(key, SHARED[key]) for key in printing)]
    )


def _help(function: Callable[..., Any]) -> str:
    """Take a command's help from its function's docstring: the description, and a `$` example."""
    text = inspect.getdoc(function) or ""
    description = text.partition("\nParameters\n")[0].replace("\n\n  ", "\n\n\b\n  ")
    return description + "".join(
        f"\n\b\nExample:  {line}\n" for line in re.findall(r"(?m)^\$ (.*)", text)
    )


def _print(name: str, answer: Any, json: bool, format: Any) -> None:
    has_rows = hasattr(answer, "rows")
    if json and has_rows:
        show_json_rows({"command": name} | answer.facts(), answer.rows("json"))
    elif json:
        show_json({"command": name} | answer.facts())
    elif format and has_rows:
        for text in evocore.export.stream(answer.rows(format), format):
            show_file(text)
    else:
        overview = answer.overview()
        if overview.title:
            show(overview.title, "bold")
        for finding in overview.findings:
            sentences, _, command = finding.partition("\n")
            show(f"- {sentences}")
            if command:
                # A command that was broken into lines could not be pasted.
                show(f"  {command}", wrap=False)
        if overview.findings:
            show("")
        if overview.columns:
            show_table(overview.columns, overview.keys)
        show(overview.note)
        _print_speed(answer.facts())


def _print_speed(facts: dict[str, Any]) -> None:
    def rate(key: str) -> str:
        return f"{float(f'{facts[key]:.3g}'):,.12g}"

    if facts.get("runs_per_second"):
        show(
            f"Throughput: {rate('runs_per_second')} runs/s, {rate('model_generations_per_second')} "
            f"model-generations/s ({facts['computed']:,} in {facts['seconds']:.3g} s)."
        )
    if "peak_memory_bytes" in facts:
        show(f"Peak memory: {evocore.format_bytes(facts['peak_memory_bytes'])}.")


def _report(folder: str, json: bool, **flags: Any) -> None:
    """Redraw the figures and the HTML page of a stored result.

    Prints the path of the page, which is self-contained. With --only or --out, it is of a copy.
    """
    page = evocore.report(folder, **keywords_of(flags))
    if json:
        show_json({"command": "report", "folder": page.parent, "report": page})
    else:
        show(str(page))


_FOLDER = Annotated[str, typer.Argument(metavar="DIR", help="The folder of a finished result.")]
report = with_flags(
    _report,
    [
        as_parameter("folder", _FOLDER, required=True),
        *(as_parameter(key, SHARED[key]) for key in ("only", "out", "pdf", "json")),
    ],
)


def presets(
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", help="A preset to print.", autocompletion=complete_preset),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the presets, or print one as TOML to edit.

    \b
    Example:  evocore presets level4-combined > mine.toml
    """
    if name is None:
        known = evocore.presets()
        show_json(known) if json else show_table(
            {"preset": [*known], "description": [*known.values()]}
        )
    else:
        text = evocore.presets(name)
        show_json(tomllib.loads(text)) if json else show_file(text)
