"""The commands, their help, and the exit status of each way that they can end."""

import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand

import evocore
from evocore.studies import STUDIES
from evocore_cli import commands, explorer
from evocore_cli.interrupt import INTERRUPTED
from evocore_cli.terminal import say

OTHER_COMMANDS = {
    "explore": explorer.explore,
    "report": commands.report,
    "presets": commands.presets,
}
"""Those that are no studies."""


class TopicCommand(TyperCommand):
    """Refuses a flag that is given twice, and lists flags by topic at any terminal width."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not option.multiple and not ctx.resilient_parsing:
                raise evocore.InputError(
                    f"{option.opts[0]} is given twice. Give it once; "
                    "to sweep several values, separate them with commas."
                )
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        topics: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, TyperArgument):
                topics["Arguments"].append((option.metavar or "", option.help or ""))
            elif record := option.get_help_record(ctx):
                topic = getattr(option, "rich_help_panel", None) or "Options"
                topics.setdefault(topic, []).append(record)
        for topic in filter(topics.get, topics):
            with formatter.section(topic):
                formatter.write_dl(topics[topic])


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"evocore {evocore.__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """Simulate how alignment tests select beliefs in populations of AI models.

    \b
    Start with:  evocore sweep --beta 1:50 --rho 0:1
    """


def build(first: Sequence[str] = ()) -> Any:
    """The parser. If `first` names a command, the others are left out to save their time."""
    app = typer.Typer(
        callback=_about,
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings={
            "help_option_names": ["-h", "--help"],
            "max_content_width": 110,
            # Tables and TOML files spell --mutation-rate with an underscore.
            "token_normalize_func": lambda name: name.replace("_", "-"),
        },
    )
    names = [*STUDIES, *OTHER_COMMANDS]
    for name in [name for name in names if name in first] or names:
        app.command(name, cls=TopicCommand)(
            OTHER_COMMANDS.get(name) or commands.study_command(name)
        )
    return typer.main.get_command(app)


def invoke(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status.

    By default it is that of this process, in which Typer expands wildcards on Windows.
    """
    try:
        build((sys.argv[1:] if arguments is None else arguments)[:1]).main(arguments, "evocore")
    except SystemExit as end:
        status = int(end.code or 0)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except evocore.InputError as error:
        say(f"Error: {error}")
        status = 2
    except (evocore.JobError, OSError) as error:
        say(f"Error: {error}")
        status = 1
    except MemoryError:
        say("Error: Out of memory. Free some, or use fewer --threads, and run the command again.")
        status = 1
    if status == INTERRUPTED:
        say("Interrupted. Run the same command to finish.")
    return status
