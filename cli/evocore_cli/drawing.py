"""Figures from a second process, which loads matplotlib while the first one loads Numba."""

import gc
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from pathlib import Path

import evocore
lazy from evocore_cli.options import OutputFlags


@contextmanager
def drawing(output: OutputFlags, aside: bool) -> Iterator[Callable[[Path], None]]:
    """Gives a function that draws a folder's report. With `aside`, it starts to get ready now."""
    with ExitStack() as stack:
        helper = None
        if aside and not output.no_plot:
            helper = subprocess.Popen(
                [sys.executable, "-P", "-W", "ignore", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                errors="replace",
            )
            stack.enter_context(helper)
            stack.callback(helper.kill)

        def draw(folder: Path) -> None:
            if helper:
                messages, _ = helper.communicate(json.dumps([str(folder), output.pdf]))
                sys.stderr.write(messages)
            # What failed there fails again here, where it is explained.
            if not output.no_plot and (helper is None or helper.returncode):
                evocore.report(folder, pdf=output.pdf)

        yield draw


if __name__ == "__main__":
    gc.disable()
    report = evocore.report
    evocore.prepare_report()
    if request := sys.stdin.read():
        folder, pdf = json.loads(request)
        with redirect_stderr(sys.stdout):
            report(folder, pdf=pdf)
    os._exit(0)
