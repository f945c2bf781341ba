"""The memory that a trace takes, and how to thin one that does not fit."""

from math import log

import numpy as np

from evocore.engine.cells import asked_of, records, sizes, work_out
from evocore.engine.workspace import workspace_bytes
from evocore.errors import InputError
from evocore.execution import resources
from evocore.execution.resources import USABLE
from evocore.experiment.design import Cells, Experiment
from evocore.files import format_bytes
from evocore.tracing.pedigree import genotype_record


def trace_bytes(experiment: Experiment, every: int) -> int:
    """With every Nth generation recorded. Selection only makes it less than drift alone would."""
    p = Cells(experiment.cells(range(1)) | asked_of(experiment, editable=True))
    size = sizes(work_out(p))
    models, generations, beliefs = (
        int(np.max(p.population)),
        int(np.max(p.generations)),
        size["beliefs"],
    )
    births, capacity, kept = size["most_births"], size["capacity"], records(generations, every)
    # Of N models' ancestors, about 2N/t are left after t generations, and more if they merge.
    merging = min(1.0, 2 * float(np.max(p.merge_rate)))
    ancestors = kept * births * (1 + 2 * log(1 + every / 2)) + generations * (1 + births * merging)
    genotypes = models + min(births * generations, ancestors + 4 * births)
    alive = min(models, 1 + 2 * births * log(1 + models / max(births, 1)))
    counted = min(models * kept, alive * kept + models * (1 + 2 * log(1 + generations / every)))
    record = genotype_record(capacity, beliefs).itemsize
    return int(
        2 * workspace_bytes(size)
        + 40 * models * capacity
        + genotypes * (2 * record + 220 + (len(str(beliefs)) + 6) * capacity)
        + 8 * counted
        + 48 * min(kept * beliefs, counted * capacity)
        + 1000 * kept
        + 24 * generations * len(experiment.metrics)
    )


def check_size(experiment: Experiment) -> None:
    """Refuse a trace that does not fit, and name a `record_every` with which it does."""
    every, available = experiment.sampling.record_every, resources.available_memory()
    if (needed := trace_bytes(experiment, every)) <= USABLE * available:
        return
    rounder = (digit * 10**power for power in range(10) for digit in (1, 2, 5))
    # With room to spare, since the free memory will have changed by the next try.
    fitting = (it for it in rounder if trace_bytes(experiment, it) <= 0.8 * USABLE * available)
    remedy = "No record_every would thin it enough. Lower population or generations."
    if thinner := next(fitting, None):
        remedy = (
            f"Thin it with --record-every {thinner} (in Python, record_every={thinner}), which "
            "keeps only those generations' genotypes and their ancestors."
        )
    raise InputError(
        f"This trace needs about {format_bytes(needed)} of memory, and may use {USABLE:.0%} of "
        f"the {format_bytes(available)} that is available. {remedy}"
    )
