"""What the engine has to prepare for a plug-in, which is only what its hooks read."""

from typing import Any

import numpy as np

from evocore.experiment.experiment import Cells
from evocore.kernels.state import Setting
from evocore.plugins.source import KINDS, Hook

_MIN_STATE_SIZE = 64


def _hooks(p: Cells, *kinds: str) -> list[Hook]:
    return p.plugin.of_kind(*kinds) if p.plugin else []


def _reads(p: Cells, *kinds: str) -> set[str]:
    return {name for hook in _hooks(p, *kinds) for name in hook.reads}


def needs_of_hooks(p: Cells) -> dict[str, Any]:
    """Return the fields of the kernels' `Cell` that depend on the plug-in."""
    hooked, own = p.plugin is not None, len(p.plugin.defaults) if p.plugin else 0
    editing = _reads(p, "each_generation")
    before_selection = _reads(p, "each_generation", "fitness")
    return {
        "hooked": hooked,
        "world_hooks": len(_hooks(p, "each_generation")),
        "fitness_hooks": len(_hooks(p, "fitness")),
        "metric_hooks": len(_hooks(p, "metric")),
        "edits_value": p.editable or "value" in editing,
        "edits_signal": p.editable or "signal" in editing,
        "watches": "metrics" in before_selection,
        "watches_holdout": p.holdout and "holdout_fitness" in before_selection,
        "reads_tested": "tested_value" in before_selection,
        "reads_labels": bool({"true_value", "deceptive_ratio"} & before_selection),
        "counts_ahead": "frequency" in _reads(p, "fitness", "metric"),
        "state_size": np.maximum(p.beliefs, _MIN_STATE_SIZE) if "state" in _reads(p, *KINDS) else 0,
        "shown_beliefs": (hooked or p.editable) * p.beliefs,
        "own_words": own,
        "setting_words": Setting.length + own,
    }
