"""Serves the explorer to this machine's own browser, and to nothing else."""

import asyncio
import errno
import secrets
import socket
import sys
import threading
import webbrowser
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from bokeh.application import Application
from bokeh.application.handlers.function import FunctionHandler
from bokeh.document import Document
from bokeh.resources import Resources
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPHeaders, HTTPServerRequest
from tornado.ioloop import IOLoop
from tornado.iostream import StreamClosedError
from tornado.netutil import bind_sockets
from tornado.web import ErrorHandler, HTTPError, OutputTransform, RequestHandler, StaticFileHandler

import evocore
from evocore_cli.explorer import page, takeaway
from evocore_cli.explorer.menu import Menu, read_menu
from evocore_cli.explorer.tab import Tab
from evocore_cli.terminal import say

ADDRESS = "127.0.0.1"
OPENING = {"mutation_rate": "0.01"}
"""Without mutation, all is over within a few generations."""
_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)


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
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(menu, {} if scenario or keywords else OPENING, listener, browser))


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


async def _serve(
    menu: Menu, opening: dict[str, str], listener: socket.socket, browser: bool
) -> None:
    tabs: dict[str, Tab] = {}
    template, port = page.template(menu, opening), listener.getsockname()[1]

    def open_tab(document: Document) -> None:
        name = secrets.token_urlsafe()
        tabs[name], document.template = Tab(document, menu), template
        document.title, document.template_variables["tab"] = "evocore explorer", name
        document.on_session_destroyed(lambda _: tabs.pop(name).close())

    site = _Site(
        Application(FunctionHandler(open_tab)),
        extra_websocket_origins=[f"{ADDRESS}:{port}", f"localhost:{port}"],
        extra_patterns=[
            (r"/page/(.*)", StaticFileHandler, {"path": Path(__file__).with_name("static")}),
            (r"/data/([\w-]+)/(\w+)\.csv", _Download, {"tabs": tabs}),
        ],
        check_unused_sessions_milliseconds=2000,
        # A page that connects later than this loses its downloads.
        unused_session_lifetime_milliseconds=120_000,
        transforms=[_Policy],
    )
    http = HTTPServer(site)
    http.add_sockets([listener])
    server = BaseServer(IOLoop.current(), site, http)
    server.start()
    print(address := f"http://{ADDRESS}:{port}/", flush=True)
    say("The explorer is at this address. Ctrl-C stops it.")
    if browser:
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    try:
        await asyncio.Event().wait()
    finally:
        for tab in tabs.values():
            tab.close()
        server.stop()


class _Site(BokehTornado):
    """Bokeh checks only a WebSocket's origin, which leaves its pages open to DNS rebinding."""

    def find_handler(self, request: HTTPServerRequest, **keywords: Any) -> Any:
        headers, host = request.headers, request.host.lower()
        embedded = headers.get("Sec-Fetch-Dest", "document") != "document"
        if (
            (host if ":" in host else f"{host}:80") not in self.websocket_origins
            or headers.get("Origin", f"http://{host}") != f"http://{host}"
            or (embedded and headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"))
        ):
            return self.get_handler_delegate(request, ErrorHandler, {"status_code": 403})
        return super().find_handler(request, **keywords)

    def resources(self, absolute_url: Any = None) -> Resources:
        """Always this server's own copy, whatever Bokeh's settings say."""
        return Resources("server", root_url="/", components=["bokeh"], log_level="warn")

    def log_request(self, handler: RequestHandler) -> None:
        pass


class _Policy(OutputTransform):
    """Has the browser refuse every other host, and any frame around the page."""

    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> tuple[int, HTTPHeaders, bytes]:
        headers["Content-Security-Policy"] = _POLICY
        return status_code, headers, chunk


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
        self.set_header("Cache-Control", "no-store")
        parts = iter(await asyncio.to_thread(takeaway.csv, shown.result, table))
        with suppress(StreamClosedError):
            while part := await asyncio.to_thread(next, parts, ""):
                self.write(part)
                await self.flush()
