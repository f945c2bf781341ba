"""A second Ctrl-C ends the process."""

import os
import signal
import socket
import threading

INTERRUPTED = 130
_SHOW_CURSOR = b"\x1b[?25h\n"


def end_on_second_interrupt() -> None:
    """Python runs a handler only once native code returns, so a thread counts the signals."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())

    def listen() -> None:
        for _ in range(2):
            while reader.recv(1)[0] != signal.SIGINT:
                pass
        if os.isatty(2):  # A progress bar hides it.
            os.write(2, _SHOW_CURSOR)
        os._exit(INTERRUPTED)

    threading.Thread(target=listen, name="evocore-interrupt", daemon=True).start()
