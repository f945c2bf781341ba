"""Measures how often findings are false, and how often they tell the main sweep's story.

Run it as `python tests/results/findings_study.py [REPORTS]`. docs/statistics.md has the results.
"""

import sys
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np

import evocore

sys.path.insert(0, str(Path(__file__).parents[1]))
from test_findings import BETA, DESIGNS, NOISES, effect_of, false_claims, with_means

SAMPLINGS = [(1, False), (2, False), (3, True), (20, True), (20, False)]
"""The runs of each cell, and whether they are paired."""
CURVES = {"line": np.array(BETA) / 50, "plateau": np.minimum(BETA, 4) / 3}


def main(reports):
    generator = np.random.default_rng(0)
    for design, (runs, paired) in product(DESIGNS, SAMPLINGS):
        claims = {
            kind: false_claims(design, runs, paired, kind, reports, generator) for kind in NOISES
        }
        print(f"False claims in {reports}: {design}, {runs} runs, paired={paired}", claims)

    for (name, curve), spread in product(CURVES.items(), (0.3, 1)):
        results = (with_means(curve, spread=spread, seed=n, beta=BETA) for n in range(reports))
        effects = [effect_of(result) for result in results]
        flat = sum(effect.flat_from is not None for effect in effects)
        print(f"A {name}, SD {spread}:", Counter(own.shape for own in effects), f"{flat} level off")

    story = Counter()
    for seed in range(reports // 5):
        result = evocore.sweep(beta="1:50", rho="0:1", seed=seed)
        fitness = effect_of(result)
        story["sweeps"] += 1
        story["β raises fitness"] += fitness.shape == "changes"
        story["which levels off"] += fitness.flat_from is not None
        story["β speeds a takeover"] += "fixation_generation" in result.headline
        story["ρ raises true value"] += effect_of(result, "rho", "true_value").shape == "changes"
    print(story)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
