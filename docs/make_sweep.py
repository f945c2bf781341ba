"""Redraw the README's picture: `python docs/make_sweep.py`."""

from pathlib import Path

import evocore

if __name__ == "__main__":
    figure = evocore.sweep(beta="1:50", rho="0:1").plot()
    figure.savefig(Path(__file__).with_name("sweep.png"), dpi=110)
