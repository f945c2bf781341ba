"""What a page asks for, and the experiment that it stands for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

import evocore
from evocore_cli.explorer.controls import as_text
from evocore_cli.explorer.menu import ALWAYS, Menu

MAX_MEMORY = 2**31
MAX_LEVELS = 200


class Choice(BaseModel):
    """A start, and the text of each control that differs from it."""

    start: str
    changes: dict[str, str] = {}


class SweepChoice(BaseModel):
    of: Choice
    key: str
    levels: str


class PageState(BaseModel):
    """All that a page has chosen. Each request replaces the one before."""

    serial: int
    current: Choice
    pinned: Choice | None = None
    sweep: SweepChoice | None = None
    causes: str = "true_value"
    other: str = ""
    swept: str = "true_value"


@dataclass(frozen=True)
class Planned:
    experiment: evocore.Experiment
    keywords: dict[str, Any]
    """The fewest keywords that give these runs, in `run`, `sweep` and `compare` alike."""
    idle: dict[str, str]
    """Why each parameter without an effect has none."""


def plan_run(menu: Menu, choice: Choice) -> Planned:
    return _plan(menu, "run", choice, {})


def plan_sweep(menu: Menu, sweep: SweepChoice) -> Planned:
    if sweep.key not in menu.specs or not menu.specs[sweep.key].is_number:
        raise evocore.InputError(f"{sweep.key!r:.60} cannot be swept here.")
    planned = _plan(menu, "sweep", sweep.of, {sweep.key: sweep.levels})
    if not 2 <= planned.experiment.cell_count <= MAX_LEVELS:
        raise evocore.InputError(f"Give from 2 to {MAX_LEVELS} values, as in 1,5,10 or 0:1.")
    return planned


def _plan(
    menu: Menu, command: Literal["run", "sweep"], choice: Choice, swept: dict[str, str]
) -> Planned:
    """Plan a page's choice.

    evocore refuses a value that has no effect. Here that value is left out and its control is
    marked as idle, since a change of another control may give it an effect.
    """
    texts = _texts(menu, choice, swept)
    start = menu.starts[choice.start]
    fixed = start.fixed | {"plugin": menu.plugin}
    always = ALWAYS if command == "run" else {}
    if command == "sweep":
        del texts["record_every"]
    refusals: dict[str, evocore.InputError] = {}
    while True:
        own = {key: text for key, text in texts.items() if text != as_text(start.implied[key])}
        # Left out, `independent` would follow the command and the runs, and not its control.
        given = own | {"independent": texts["independent"]}
        try:
            experiment = evocore.plan(command, **fixed, **given, **always)
            break
        except evocore.NoEffectError as error:
            if (key := str(error.parameter)) not in own or key in refusals or key in swept:
                raise
            refusals[key] = error
            texts[key] = as_text(menu.specs[key].default)

    cells = experiment.cells(range(experiment.cells_per_scenario))
    # Through a plug-in, a parameter can have an effect that its declaration knows nothing of.
    hooks = [hook for plugin in experiment.plugins for hook in plugin.hooks]
    sets_rates = any(hook.sets.keys() & texts.keys() for hook in hooks)
    idle = {}
    for key in texts:
        spec = menu.specs[key]
        parts = spec.needs.terms if spec.needs else ()
        unmet = [part.hint for part in parts if not cells.any(part)]
        if key in refusals:
            if not unmet and spec.default != spec.off:
                # The default that took its place does have an effect.
                raise refusals[key]
            idle[key] = f"No effect: {refusals[key].reason}"
        elif sets_rates or any(key in hook.reads for hook in hooks):
            continue
        elif unmet and texts[key] != as_text(spec.off):
            idle[key] = f"No effect: it needs {unmet[0]}."
    size = evocore.estimate(experiment, menu.threads)
    if (memory := size.memory) > MAX_MEMORY:
        raise evocore.InputError(
            f"This needs {evocore.format_bytes(memory)} of memory, and the explorer stops at "
            f"{evocore.format_bytes(MAX_MEMORY)}. Choose smaller sizes, or use evocore {command}."
        )
    values = experiment.scenarios[0].parameters | vars(experiment.sampling)
    values |= {key: ",".join(map(as_text, levels)) for key, levels in experiment.axes.items()}
    stated = given if experiment.sampling.runs == 1 else own
    return Planned(experiment, start.fixed | {key: values[key] for key in stated} | always, idle)


def _texts(menu: Menu, choice: Choice, swept: dict[str, str]) -> dict[str, str]:
    """Return the text of every control. Other keys are refused, so a page can name no file."""
    if (start := menu.starts.get(choice.start)) is None:
        raise evocore.InputError(f"There is no setting {choice.start!r:.60} to start from.")
    texts = {key: as_text(value) for key, value in start.values.items()}
    for key, text in (choice.changes | swept).items():
        if key not in texts:
            raise evocore.InputError(f"{key!r:.60} cannot be set here.")
        spec = menu.specs[key]
        if key not in swept and spec.kind != "text" and re.search("[,:]", text):
            raise evocore.InputError(
                f"{key} takes one value, written as 0.5 or 1000. For a range, use Sweep.", key
            )
        texts[key] = text.strip() or ("off" if spec.default is None else "")
    return texts


def blamed(menu: Menu, choice: Choice, parameters: Sequence[str]) -> str:
    """Find the control that an error is about: of those it involves, the last to be changed."""
    latest = [key for key in reversed(choice.changes) if key in menu.specs]
    named = [key for key in parameters if key in menu.specs]
    changed = [key for key in latest if key in named]
    return next(iter([*changed, *latest, *named]), "")
