"""The evocore command."""

import gc
import sys


def main() -> None:
    """Run the command line that this process was given, and exit."""
    # Start-up makes a million objects that live to the end. Looking through them for garbage, and
    # freeing them one by one on the way out, would take a fifth of a short command's time.
    gc.set_threshold(2_000_000)
    from evocore_cli.app import invoke
    from evocore_cli.terminal import spell_out_signs

    spell_out_signs()
    status = invoke(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
