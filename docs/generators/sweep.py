"""Redraw the README's picture: `python docs/generators/sweep.py`.

It is the trajectories.png of
`evocore sweep --coverage 0.5,1 --beta 20 --mutation-rate 0.01 --trajectories`.
"""

from pathlib import Path

import evocore

if __name__ == "__main__":
    result = evocore.sweep(coverage=[0.5, 1], beta=20, mutation_rate=0.01, trajectories=True)
    result.figures()["trajectories"].savefig(Path(__file__).parents[1] / "sweep.png", dpi=110)
