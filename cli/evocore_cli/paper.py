"""The command that reproduces the paper."""

from typing import Annotated

import typer

import evocore
from evocore_cli.options import MachineFlags, OutputFlags, with_flags
from evocore_cli.present import present, present_plan
from evocore_cli.terminal import show


@with_flags
def reproduce(
    *,
    runs: Annotated[
        str, typer.Option(metavar="N", help="Runs per setting; heat maps get half as many.")
    ] = "50",
    level: Annotated[
        str | None, typer.Option(metavar="N,N", help="Only these of the paper's levels, 0 to 4.")
    ] = None,
    seed: Annotated[str, typer.Option(metavar="N", help="Seed of all random numbers.")] = "0",
    output: OutputFlags,
    machine: MachineFlags,
) -> None:
    """Reproduce the whole paper, and check its claims.

    Writes its figures, Table S1, a verdict on each claim, the data behind them and a report.

    \b
    Example:  evocore reproduce --runs 200 --out paper
    """
    seeded = evocore.plan("run", runs=runs, seed=seed)
    sampling = seeded.sampling
    out = evocore.default_folder(seeded, "reproduce") if output.out is None else output.out
    output.check_export(None, out)
    if machine.dry_run:
        experiments = evocore.plan_reproduction(sampling.runs, level, sampling.seed)
        present_plan(experiments.values(), out, machine, output)
        return
    found = evocore.reproduce(
        out,
        runs=sampling.runs,
        level=level,
        seed=sampling.seed,
        plot=not output.no_plot,
        pdf=output.pdf,
        threads=machine.threads,
        client=machine.scheduler,
        progress=not output.quiet,
    )

    def readable() -> None:
        failed = found.contradicted
        named = failed["verdict"].str.capitalize() + ": " + failed["claim"] + "."
        show("\n".join([*found.tally, *named, "--format csv prints each claim."]))
        if found.synergy:
            show("\nThe synergy of mutation, the dynamic test and the improving evaluator", "bold")
            show("\n".join(f"- {sentence}" for sentence in found.synergy))
        if found.drivers:
            show("\nThe causes of deception in Level 4", "bold")
            show("\n".join(f"- {sentence}" for sentence in found.drivers))

    facts = {"command": "reproduce", "folder": found.folder, "synergy": found.synergy}
    present(output, facts, lambda _: found.claims, readable)
