"""Redraw the Muller plot of the manual: `python docs/generators/tracing.py`."""

from pathlib import Path

import evocore

if __name__ == "__main__":
    figure = evocore.trace(mutation_rate=0.002, replicate=3).plot(size=(8, 3.6), caption=False)
    figure.savefig(Path(__file__).parents[1] / "muller.png", dpi=90)
