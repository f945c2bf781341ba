"""SIGTERM, as batch systems send it before they kill a job."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Terminated(SystemExit):
    pass


@contextmanager
def orderly_termination() -> Iterator[None]:
    """Let SIGTERM end the process as usual, but only once the block has saved its work."""

    def unwind(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        raise _Terminated(128 + number)

    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        signal.raise_signal(signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
