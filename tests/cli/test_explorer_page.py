"""The explorer as its users meet it: one server, and its page in Chromium."""

import io
import select
import shlex
import signal
import socket
import stat
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from socketserver import ThreadingTCPServer
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import evocore
from browser import CHROMIUM, FLAGS
from commandline import command_line  # noqa: F401

MARKUP = "<img src=x onerror=alert(1)>$$x$$</script>"
SETTING = f"""
runs = 4
population = 30
generations = 10
beliefs = 200
mutation_rate = 0.01
[clusters.'{MARKUP}']
share = 1.0
"""
PLUGIN = """
import evocore
print("This must not come before the address.")
plugin = evocore.Plugin(divisor=4)
@plugin.metric
def pool(model, world):
    if world.setting.divisor < 0:
        print("looping", flush=True)
    while world.setting.divisor < 0:
        pass
    return 1 / world.setting.divisor
"""
HEAVY = {"generations": "100000000", "record_every": "100000"}
PATIENCE = 120_000
"""Milliseconds for any wait. Only a failure takes that long."""


@contextmanager
def serving(*arguments, browser=False):
    command = [sys.executable, "-m", "evocore_cli", "explore", *arguments]
    command += [] if browser else ["--no-browser"]
    command += ["--threads", "1"]  # A heavy setting leaves the browser a core.
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            address = process.stdout.readline().decode().strip()
            assert address, process.stderr.read()
            yield process, address
        finally:
            process.kill()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    (path := tmp_path_factory.mktemp("explorer") / "mine.toml").write_text(SETTING)
    with serving(str(path)) as (_, address):
        yield address


@pytest.fixture(scope="module")
def chromium():
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as driver:
        context = driver.chromium.launch(
            executable_path=CHROMIUM,
            args=FLAGS,
            ignore_default_args=["--disable-back-forward-cache"],
        ).new_context()
        context.set_default_timeout(PATIENCE)
        yield context


@contextmanager
def opened(chromium, address, width=1280):
    """A tab, which must meet no error and ask no other host."""
    page, faults, requests = chromium.new_page(), [], []
    page.set_viewport_size({"width": width, "height": 700})
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    yield answered(page)
    page.close()
    assert faults == []
    assert [it for it in requests if not it.startswith((address, "data:", "blob:"))] == []


@pytest.fixture(scope="module")
def tab(chromium, address):
    with opened(chromium, address) as page:
        yield page


@pytest.fixture
def page(tab):
    tab.evaluate("state = fresh(); choose(state.current)")
    return answered(tab)


def answered(page):
    page.wait_for_function("serial && document.body.dataset.answered == serial")
    return page


def enter(page, key, text):
    page.evaluate("key => controls.get(key).closest('details')?.setAttribute('open', '')", key)
    page.fill(f"#set-{key}", text)
    page.press(f"#set-{key}", "Enter")


def curves(page, plot="true_value"):
    """The means that a plot's lines hold, from back to front."""
    return page.evaluate(
        """name => Bokeh.documents[0].get_model_by_name(name).renderers
            .filter(it => it.glyph.type == "Line").map(it => [...it.data_source.data.mean])""",
        plot,
    )


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return Path(download.value.path()).read_text()


def test_the_keyboard_moves_the_plots_and_the_command_gives_their_rows(page, cli):
    page.focus("#set-beta")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert answered(page).input_value("#set-beta") == "7"
    line = shlex.split(page.inner_text("#command"))
    assert cli(shlex.join([*line[1:], "--out", "again", "--no-plot"])).status == 0
    result = evocore.load("again")
    assert result.experiment.scenarios[0].parameters.beta == 7
    assert curves(page) == [[], result.summary(trajectories=True).true_value_mean.tolist()]
    assert curves(page, "causes")[4][-1] == pytest.approx(
        result.runs.true_value_by_selection.mean()
    )
    rows = pd.read_csv(io.StringIO(downloaded(page, "runs.csv")))
    pd.testing.assert_frame_equal(rows, result.runs, check_dtype=False)
    Path("setting.toml").write_text(downloaded(page, "setting.toml"))
    assert evocore.plan("run", ["setting.toml"]).digest == result.experiment.digest


def test_a_pinned_setting_stays_and_a_blind_test_shows_the_hidden_share(page):
    _, before = curves(page)
    page.press("#pin", "Enter")
    enter(page, "coverage", "0.5")
    pinned, current = curves(answered(page))
    assert pinned == before != current
    assert "coverage 1 → 0.5" in page.inner_text("#differences")
    assert page.input_value("#other") == "hidden_share"
    page.press("#restore", "Enter")
    assert curves(answered(page)) == [before, before]


def test_an_invalid_value_is_explained_beside_its_control(page):
    enter(page, "rho", MARKUP)
    assert MARKUP in answered(page).inner_text("#set-rho-note")
    assert page.get_attribute("#set-rho", "aria-invalid") == "true"
    enter(page, "rho", "0.1")
    assert answered(page).inner_text("#set-rho-note") == page.inner_text("#status") == ""
    assert page.inner_text("#clusters") == MARKUP
    assert page.locator("img").count() == 0


def test_a_sweep_is_plotted(page):
    page.select_option("#sweep-key", "rho")
    page.fill("#sweep-levels", "0,0.5,1")
    page.press("#sweep-levels", "Enter")
    expect(page.locator("#sweep-command")).to_contain_text("--rho 0,0.5,1")
    assert curves(page, "sweep")[0][1] == pytest.approx(curves(page)[1][-1])


def test_a_heavy_setting_shows_progress_leaves_a_narrow_tab_free_and_is_superseded(
    page, chromium, address
):
    with opened(chromium, address, width=360) as other:
        page.evaluate("changes => choose({ ...state.current, changes })", HEAVY)
        page.wait_for_function("$('progress').value > 0 && !$('progress').hidden")
        other.click("[data-lesson='2']")
        assert "cannot see" in answered(other).inner_text("#story")
        assert other.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.is_visible("#progress")
    enter(page, "generations", "12")
    assert "By generation 11," in answered(page).inner_text("#story")
    assert page.input_value("#set-coverage") == "1" and page.is_hidden("#progress")


def assert_own_results(page, runs):
    """The page's command and its download both have this many runs."""
    assert f"--runs {runs} " in answered(page).inner_text("#command")
    assert len(pd.read_csv(io.StringIO(downloaded(page, "runs.csv")))) == runs


def test_two_tabs_keep_their_own_results_after_back_and_reload(chromium, address):
    with opened(chromium, address) as first, opened(chromium, address) as second:
        enter(first, "runs", "2")
        enter(second, "runs", "3")
        first.wait_for_function("location.hash.includes('runs')")
        first.goto(address + "page/page.css")
        first.go_back()
        assert_own_results(first, 2)
        assert_own_results(second, 3)
        first.reload()
        assert_own_results(first, 2)
        with first.expect_event("load"):
            first.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', {persisted: true}))")
        assert_own_results(first, 2)


def test_the_page_holds_no_session_that_a_stored_copy_could_share_or_outlive(address):
    status, page = fetch(address)
    assert status == 200 and fetch(address)[1] == page


@contextmanager
def forwarded(port):
    """Another local port that leads to this one, as `ssh -L` makes."""

    def relay(near, *_):
        with socket.create_connection(("127.0.0.1", port)) as far, suppress(OSError):
            while data := (source := select.select([near, far], [], [])[0][0]).recv(65536):
                (far if source is near else near).sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), relay) as tunnel:
        tunnel.daemon_threads = True
        threading.Thread(target=tunnel.serve_forever, daemon=True).start()
        yield tunnel.server_address[1]
        tunnel.shutdown()


def test_a_forwarded_port_works_and_no_cookie_or_referer_carries_the_secret(chromium, address):
    parts, referers = urlsplit(address), []
    with (
        forwarded(parts.port) as port,
        opened(chromium, f"http://localhost:{port}{parts.path}") as page,
    ):
        page.on("request", lambda request: referers.append(request.headers.get("referer")))
        page.reload()
        assert_own_results(page, 4)
    assert referers and not any(referers)
    assert chromium.cookies() == []


def fetch(url, method="GET", headers=None):
    """The status and the text of the server's answer."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    connection.request(method, parts.path, headers=headers or {})
    response = connection.getresponse()
    answer = response.status, response.read().decode()
    connection.close()
    return answer


def test_nothing_is_served_without_the_secret(page, address):
    secret = urlsplit(address).path.strip("/")
    table = page.get_by_role("link", name="pool.csv").get_attribute("href")
    assert fetch(address + table)[0] == 200
    answers = {
        fetch(address.replace(f"{secret}/", guess) + path, method)
        for guess in ("", f"{secret[:-1]}/", f"{secret[:-1]}x/")
        for path in ("", "ws", "metadata", "autoload.js", "page/page.js", table)
        for method in ("GET", "POST")
    }
    ((status, text),) = answers
    assert status == 403 and secret[:8] not in text and "onerror" not in text


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/page/page.js", {}, 200),
        ("", {}, 301),
        ("/", {"Host": "elsewhere.example"}, 403),
        ("/page/page.js", {"Host": "elsewhere.example"}, 403),
        ("/", {"Origin": "http://elsewhere.example"}, 403),
        ("/ws", {"Origin": "http://127.0.0.1:1", "Upgrade": "websocket"}, 403),
        ("/page/../menu.py", {}, 403),
        ("/data/unknown/runs.csv", {}, 404),
    ],
)
def test_only_its_own_page_is_answered(address, path, headers, status):
    assert urlsplit(address).hostname == "127.0.0.1"
    assert fetch(address.removesuffix("/") + path, headers=headers)[0] == status


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGINT to send")
def test_the_browser_is_given_a_private_file_and_not_the_secret(chromium, address, monkeypatch):
    monkeypatch.setenv("BROWSER", "echo %s")
    with serving("--runs", "2", browser=True) as (process, own_address):
        argument = process.stdout.readline().decode().strip()
        secret = urlsplit(own_address).path.strip("/")
        assert secret not in argument and secret not in address
        folder = Path.from_uri(argument).parent
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        page = chromium.new_page()
        page.goto(argument, wait_until="commit")
        page.wait_for_url(own_address + "*")
        assert_own_results(page, 2)
        page.close()
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE / 1000) == 0
        assert not folder.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGINT to send")
def test_a_plugin_is_drawn_its_mistakes_are_explained_and_ctrl_c_ends_its_endless_loop(
    chromium, tmp_path
):
    (tmp_path / "mine.toml").write_text(SETTING)
    (tmp_path / "plug.py").write_text(PLUGIN)
    flags = "--plugin", tmp_path / "plug.py", "--debug-plugin"
    with serving(tmp_path / "mine.toml", *flags) as (process, address):
        page = chromium.new_page()
        page.goto(address)
        assert curves(answered(page), "own-0") == [[], [0.25] * 10]
        enter(page, "divisor", "0")
        assert "The hook pool failed" in answered(page).inner_text("#set-divisor-note")
        enter(page, "divisor", "-1")
        assert b"looping\n" in iter(process.stdout.readline, b"")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE / 1000) == 0
        assert b"Traceback" not in process.stderr.read()
        expect(page.locator("#status")).to_contain_text("connection is lost")
        page.close()
