"""How long the explorer's plots take to follow a slider, in headless Chromium.

python bench/explorer.py [SCENARIO and flags of `evocore explore`]

The clock runs from the key press until the frame after the last plot was painted.
"""

import shutil
import signal
import subprocess
import sys
from statistics import median

from playwright.sync_api import Page, sync_playwright
from width import heading, row

MOVES = 12
CLOCK = """() => {
  let painted = 0, framed = 0;
  for (const view of Bokeh.index.roots) view.repainted?.connect(() => {
    painted = performance.now();
    requestAnimationFrame(() => { framed = performance.now(); });
  });
  window.followed = () => new Promise(done => addEventListener("keydown", async ({ timeStamp }) => {
    const isOver = () => document.body.dataset.shown == serial && painted > timeStamp
      && framed >= painted && performance.now() - framed > 200;
    do await new Promise(later => setTimeout(later, 100)); while (!isOver());
    done(framed - timeStamp);
  }, { once: true }));
}"""
SLIDERS = ("beta", "rho", "mutation_rate")


def milliseconds(page: Page, key: str) -> list[float]:
    """Every move is to a setting that the explorer does not have at hand."""
    slider, times = page.locator(f"[data-key={key}] [type=range]"), []
    for move in range(MOVES):
        page.evaluate("() => { window.time = followed(); }")
        slider.press("ArrowLeft" if move % 6 < 3 else "ArrowRight")
        times.append(page.evaluate("time"))
    return times


def main() -> None:
    command = [sys.executable, "-m", "evocore_cli", "explore", "--no-browser", *sys.argv[1:]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            with sync_playwright() as driver:
                browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                page.goto(server.stdout.readline().strip())
                page.wait_for_selector("body[data-shown]")
                page.evaluate(CLOCK)
                heading("Slider", "Fastest, ms", "Median", "Slowest")
                for key in SLIDERS:
                    if pinned := key == SLIDERS[-1]:
                        page.click("#pin")
                    times = milliseconds(page, key)
                    name = key + ", with a pinned setting" * pinned
                    row(name, *(f"{pick(times):.0f}" for pick in (min, median, max)))
        finally:
            server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
