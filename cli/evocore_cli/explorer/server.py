"""Serves the explorer on this machine, to whoever knows the printed address.

Every path begins with a secret. A cookie would not do: browsers send it to a host's other ports.
"""

import asyncio
import errno
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from bokeh.document import Document
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPHeaders, HTTPServerRequest
from tornado.ioloop import IOLoop
from tornado.iostream import StreamClosedError
from tornado.netutil import bind_sockets
from tornado.web import HTTPError, OutputTransform, RequestHandler, StaticFileHandler, addslash

import evocore
from evocore_cli.explorer import export, page
from evocore_cli.explorer.menu import Menu, read_menu
from evocore_cli.explorer.tab import Tab
from evocore_cli.terminal import say

ADDRESS = "127.0.0.1"
OPENING = {"mutation_rate": "0.01"}
"""Without mutation, all is over within a few generations."""
_HOSTS = (ADDRESS, "localhost")
"""The names that a browser may use, with any port, since a forwarded port has its own number."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
        "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "no-referrer",
}
_REFUSAL = """Open the whole address that evocore explore printed. It is new at every start.

To restore an older bookmark's setting, add its part from # onwards to that address, in a new tab.
"""


def serve(
    scenario: str | None = None,
    *,
    port: int = 0,
    browser: bool = True,
    threads: int | None = None,
    **keywords: Any,
) -> None:
    """Serve the page until Ctrl-C. `keywords` are those of `evocore.run`, and port 0 is any."""
    with redirect_stdout(sys.stderr):  # Whatever a plug-in prints, the address comes first.
        menu = read_menu(scenario, keywords, threads)
    with _listen(port) as listener:
        # The kernels load, or compile, before any page waits for them.
        evocore.run(runs=2, generations=2)
        html = page.render(menu, {} if scenario or keywords else OPENING)
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(_Site(menu, html), listener, browser))


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise evocore.InputError(f"--port {port} is not allowed: it must be from 0 to 65535.")
    try:
        return bind_sockets(port, ADDRESS, socket.AF_INET)[0]
    except OSError as error:
        cause = "another program is using it" if error.errno == errno.EADDRINUSE else error.strerror
        raise evocore.InputError(
            f"Cannot listen on port {port}: {cause}. Choose another, or leave out --port."
        ) from None


async def _serve(site: _Site, listener: socket.socket, browser: bool) -> None:
    http = HTTPServer(site)
    http.add_sockets([listener])
    server = BaseServer(IOLoop.current(), site, http)
    server.start()
    address = f"http://{ADDRESS}:{listener.getsockname()[1]}{site.prefix}/"
    print(address, flush=True)
    say("The explorer is at this address, which holds its password. Ctrl-C stops it.")
    try:
        with _open_browser(address) if browser else nullcontext():
            await asyncio.Event().wait()
    finally:
        for tab in site.tabs.values():
            tab.close()
        server.stop()


@contextmanager
def _open_browser(address: str) -> Iterator[None]:
    """Open a private file that leads to the address. Any account could read a command line."""
    with TemporaryDirectory(prefix="evocore-explorer-") as folder:
        redirect = Path(folder, "open.html")
        redirect.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">')
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[redirect.as_uri()], daemon=True).start()
        yield


class _Site(BokehTornado):
    """Bokeh's server, with the explorer's page and downloads, all below a secret prefix."""

    def __init__(self, menu: Menu, html: str) -> None:
        self._menu = menu
        self.tabs: dict[str, Tab] = {}
        """The open pages, by the ID of their session."""
        super().__init__(
            self._open_tab,
            prefix=secrets.token_hex(24),
            extra_websocket_origins=[f"{host}:*" for host in _HOSTS],
            extra_patterns=[
                (r"/page/(.*)", StaticFileHandler, {"path": Path(__file__).with_name("static")}),
                (r"/data/([\w.-]+)/(\w+)\.csv", _Download, {"tabs": self.tabs}),
            ],
            check_unused_sessions_milliseconds=2000,
            # A page that takes longer than this to connect loses its session.
            unused_session_lifetime_milliseconds=120_000,
            transforms=[_AddHeaders],
        )
        # This takes the place of Bokeh's own page, which has a session written into it.
        self.add_handlers(".*", [(f"{self.prefix}/?", _Page, {"html": html})])

    def _open_tab(self, document: Document) -> None:
        assert document.session_context is not None
        self.tabs[document.session_context.id] = Tab(document, self._menu)
        document.on_session_destroyed(lambda session: self.tabs.pop(session.id).close())

    def find_handler(self, request: HTTPServerRequest, **keywords: Any) -> Any:
        """Refuse any request that lacks the secret, or that comes from another site."""
        origin = f"http://{request.host.lower()}"
        prefix = request.path[: len(self.prefix)]
        if (
            secrets.compare_digest(prefix.encode(), self.prefix.encode())
            and request.host_name in _HOSTS
            and request.headers.get("Origin", origin) == origin
        ):
            return super().find_handler(request, **keywords)
        return self.get_handler_delegate(request, _Refusal)

    def log_request(self, handler: RequestHandler) -> None:
        pass


class _AddHeaders(OutputTransform):
    """Tells the browser to store nothing, to contact no other host and to pass on no address."""

    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> tuple[int, HTTPHeaders, bytes]:
        headers.update(_HEADERS)
        return status_code, headers, chunk


class _Refusal(RequestHandler):
    """The same few words for every refused request."""

    def prepare(self) -> None:
        self.set_status(403)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(_REFUSAL)


class _Page(RequestHandler):
    """The page holds no session. Each load asks for one, so a restored copy gets its own too."""

    application: _Site

    def initialize(self, html: str) -> None:
        self._html = html

    @addslash
    def get(self) -> None:
        self.write(self._html)

    async def post(self) -> None:
        """Start a session, and tell page.js how to connect to it and which plots it has."""
        site = self.application
        session = await site.create_session(site.applications["/"], cast(Any, self.request))
        names = [root.name for root in session.document.roots]
        self.write({"id": session.id, "token": session.token, "names": names})


class _Download(RequestHandler):
    """A table of what a tab shows."""

    def initialize(self, tabs: dict[str, Tab]) -> None:
        self._tabs = tabs

    async def get(self, tab: str, name: str) -> None:
        role, table = ("sweep", "runs") if name == "sweep" else ("current", name)
        shown = self._tabs[tab].shown.get(role) if tab in self._tabs else None
        if shown is None or table not in ("summary", *shown.result.tables):
            raise HTTPError(404)
        self.set_header("Content-Type", "text/csv; charset=utf-8")
        parts = iter(await asyncio.to_thread(export.csv, shown.result, table))
        with suppress(StreamClosedError):
            while part := await asyncio.to_thread(next, parts, ""):
                self.write(part)
                await self.flush()
