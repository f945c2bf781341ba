"""The class with which users declare a plug-in."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from math import isfinite
from numbers import Integral, Real
from typing import Any

from evocore.errors import InputError
from evocore.plugins.gathering import Definition, gather, read_definition
from evocore.plugins.rules import check_hooks, check_name
from evocore.plugins.source import PluginSource


class Plugin:
    """A mechanism of your own, which Numba compiles into the engine's loop.

    Mark functions as hooks with `each_generation`, `fitness` and `metric`. Then pass the plug-in,
    or the path of its file, as `plugin=` to `run`, `sweep` or any other study.

    Parameters
    ----------
    **defaults : int or float
        The plug-in's parameters, with their default values. An `int` declares a whole number, and
        a `float` a decimal one. They can be set and swept like built-in parameters, and hooks read
        them from `world.setting`.

    Examples
    --------
    >>> plugin = evocore.Plugin(oversight=0.0)
    >>> @plugin.fitness
    ... def overseen(model, world):
    ...     return model.fitness + world.setting.oversight * model.true_value
    >>> result = evocore.sweep(plugin=plugin, oversight=[0, 0.5, 1])
    """

    def __init__(self, **defaults: float) -> None:
        self._defaults = {name: _checked_default(name, value) for name, value in defaults.items()}
        self._hooks: dict[str, tuple[str, Definition]] = {}

    def each_generation[Function: Callable[..., Any]](self, hook: Function) -> Function:
        """Call a function before every generation is scored. Several are called in order.

        Parameters
        ----------
        hook : callable
            `hook(world)`. It may edit `world.value`, `world.signal`, `world.state` and the rates
            in `world.setting`. Edits last for the rest of the run.

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> plugin = evocore.Plugin()
        >>> @plugin.each_generation
        ... def improve(world):
        ...     world.signal += 0.01 * (world.value - world.signal)
        """
        return self._add_hook("each_generation", hook, "world")

    def fitness[Function: Callable[..., Any]](self, hook: Function) -> Function:
        """Select models by a function's result. The metric `fitness` stays the test's score.

        Parameters
        ----------
        hook : callable
            `hook(model, world)`, which returns one number. A plug-in can have one such hook.

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> plugin = evocore.Plugin()
        >>> @plugin.fitness
        ... def noisy(model, world):
        ...     return model.fitness + 0.1 * world.normal()
        """
        return self._add_hook("fitness", hook, "model", "world")

    def metric[Function: Callable[..., Any]](self, hook: Function) -> Function:
        """Record a function's mean over models, as a metric with the function's name.

        Parameters
        ----------
        hook : callable
            `hook(model, world)`, which returns one number. The first paragraph of its docstring
            describes the metric in reports.

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> plugin = evocore.Plugin()
        >>> @plugin.metric
        ... def worst_belief(model, world):
        ...     return world.value[model.beliefs].min()
        """
        return self._add_hook("metric", hook, "model", "world")

    def source(self, name: str = "plug-in", debug: bool = False) -> PluginSource:
        """Write out the hooks, with every function and constant that they use as it is now.

        Parameters
        ----------
        name : str
            What messages call the plug-in.
        debug : bool
            Whether the hooks are to run as plain Python.

        Returns
        -------
        PluginSource
            Its `text` is the module that a result stores.
        """
        text, origins = gather(self._defaults, self._hooks)
        source = PluginSource(name, text, origins, debug)
        check_hooks(source)
        return source

    def _add_hook[Function](self, kind: str, hook: Function, *arguments: str) -> Function:
        new = read_definition(hook)
        name = new.function.__name__
        # Annotations may name types that only a type checker imports.
        signature = inspect.signature(new.function, annotation_format=Format.STRING)
        if not len(signature.parameters) == new.function.__code__.co_argcount == len(arguments):
            raise InputError(f"The hook {name} must take ({', '.join(arguments)}).")
        if kind == "metric":
            check_name("metric", name, self._defaults)
        # A notebook cell that is run again counts as another file, and replaces its hooks.
        old_kind, old = self._hooks.get(name, (kind, new))
        if old_kind != kind or (old.origin.file == new.origin.file and old.origin != new.origin):
            raise InputError(f"The plug-in has two hooks called {name}. Rename one.")
        self._hooks[name] = kind, new
        return hook


def _checked_default(name: str, value: Any) -> float:
    check_name("parameter", name, ())
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise InputError(
            f"The plug-in's parameter {name} = {value!r:.60} is not allowed: it must be a finite "
            "number. For a switch, use 0 and 1."
        )
    return int(value) if isinstance(value, Integral) else float(value)
