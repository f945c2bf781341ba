"""The evocore command."""

import gc
import os
import sys


def main() -> None:
    """Run the command line that this process was given, and exit."""
    # Start-up makes many objects that live to the end. Looking through them for garbage, and
    # freeing them one by one on the way out, is a large part of a short command's time.
    gc.set_threshold(2_000_000)
    # Unless told otherwise, BLAS threads spin for a while when NumPy and SciPy load.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    try:
        from evocore_cli.app import invoke
        from evocore_cli.interrupt import end_on_second_interrupt
        from evocore_cli.terminal import spell_out_signs
    except KeyboardInterrupt:
        sys.exit(130)
    spell_out_signs()
    end_on_second_interrupt()
    status = invoke()
    gc.freeze()
    sys.exit(status)
