"""Opens a page in headless Chromium, and says what a reader would see."""

import html
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
PROBE = """<script>addEventListener("load", () => {
  const all = selector => [...document.querySelectorAll(selector)];
  document.title = JSON.stringify({
    text: document.body.innerText,
    headings: all("h2").map(each => each.innerText),
    tags: [...new Set(all("body *:not(script)").map(each => each.localName))],
    scripts: all("script").length - 1,
    images: all("img").length,
    broken: all("img").filter(each => !each.naturalWidth || !each.alt).length,
    outside: all("[src], [href]").map(each => each.getAttribute("src") ?? each.getAttribute("href"))
      .filter(address => !/^(data:|#)/.test(address)),
    overflow: document.documentElement.scrollWidth > document.documentElement.clientWidth,
  });
})</script>"""


def rendered(page, width=1200):
    """Facts about a copy of the page, alone in an empty folder. Skips without Chromium."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = Path(folder, "page.html")
        copy.write_bytes(Path(page).read_bytes() + PROBE.encode())
        root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        own = [f"--user-data-dir={folder}/profile", f"--window-size={width},900", "--dump-dom"]
        dom = subprocess.run(
            [CHROMIUM, *FLAGS, *root, *own, copy.as_uri()],
            capture_output=True,
            encoding="utf-8",
            check=True,
            timeout=120,
        ).stdout
    return json.loads(html.unescape(re.search(r"<title>(.*?)</title>", dom, re.S)[1]))
