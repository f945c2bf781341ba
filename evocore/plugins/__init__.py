"""Plug-ins: users' own mechanisms, from a Python file to hooks that the kernels call.

`loading` runs the file, which makes a `plugin.Plugin`. `gathering` writes that out as one text, a
`source.PluginSource`, which `rules` checks and `scenarios` gives to an experiment. `needs` tells
the engine what the hooks read, `compiling` compiles them, and `running` connects them to a run.
Only those last two import Numba.
"""
