"""The class with which users declare a plug-in."""

import inspect
from collections.abc import Callable
from math import isfinite
from numbers import Integral, Real
from typing import Any

from evocore.errors import InputError
from evocore.plugins.gathering import Definition, gather, written
from evocore.plugins.rules import check_hooks, check_name
from evocore.plugins.source import PluginSource

type Hook = Callable[..., Any]


class Plugin:
    """A mechanism of your own, which is compiled into the engine's loop.

    Its keywords are its parameters, with their defaults. `Plugin(every=10, share=0.05)` has a whole
    number and a decimal one. Hooks read them from `world.setting`.
    """

    def __init__(self, **defaults: float) -> None:
        self._defaults = {name: _default(name, value) for name, value in defaults.items()}
        self._hooks: dict[str, tuple[str, Definition]] = {}

    def each_generation[Function: Hook](self, hook: Function) -> Function:
        """Call `hook(world)` before every generation is scored. It may edit the world."""
        return self._add("each_generation", hook, "world")

    def fitness[Function: Hook](self, hook: Function) -> Function:
        """Let selection see `hook(model, world)` in place of the model's F."""
        return self._add("fitness", hook, "model", "world")

    def metric[Function: Hook](self, hook: Function) -> Function:
        """Report the mean over models of `hook(model, world)`, under the function's name."""
        return self._add("metric", hook, "model", "world")

    def _add[Function: Hook](self, kind: str, hook: Function, *arguments: str) -> Function:
        new = written(hook)
        name = new.function.__name__
        every = len(inspect.signature(new.function).parameters)
        if not every == new.function.__code__.co_argcount == len(arguments):
            raise InputError(f"The hook {name} must take ({', '.join(arguments)}).")
        if kind == "metric":
            check_name("metric", name, self._defaults)
        # A notebook cell that is run again replaces its hooks.
        if (old := self._hooks.get(name)) and (
            old[0] != kind
            or (old[1].origin.file == new.origin.file and old[1].origin != new.origin)
        ):
            raise InputError(f"The plug-in has two hooks called {name}. Rename one.")
        self._hooks[name] = kind, new
        return hook

    def source(self, name: str = "plug-in", debug: bool = False) -> PluginSource:
        """The hooks as they stand now, with every function and constant that they use."""
        text, origins = gather(self._defaults, self._hooks)
        check_hooks(source := PluginSource(name, text, origins, debug))
        return source


def _default(name: str, value: Any) -> float:
    check_name("parameter", name, ())
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise InputError(
            f"The plug-in's parameter {name} = {value!r:.60} is not allowed: it must be a finite "
            "number. For a switch, use 0 and 1."
        )
    return int(value) if isinstance(value, Integral) else float(value)
