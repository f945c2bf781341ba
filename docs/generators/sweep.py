"""Redraw the README's picture: `python docs/generators/sweep.py`."""

from pathlib import Path

import evocore

if __name__ == "__main__":
    figure = evocore.sweep(beta="1:50", rho="0:1").plot()
    figure.savefig(Path(__file__).parents[1] / "sweep.png", dpi=110)
