"""From an experiment to its trace."""

import pandas as pd

from evocore.execution.progress import Progress
from evocore.execution.resources import usable_threads
from evocore.experiment.design import Experiment
from evocore.tracing import story, tables
from evocore.tracing.clades import clades
from evocore.tracing.following import Revisit, follow
from evocore.tracing.trace import Trace


def traced(
    experiment: Experiment, replicate: int, threads: int | None, progress: Progress
) -> Trace:
    threads = usable_threads(threads)
    run = follow(experiment, replicate, threads, progress)
    pedigree, pool = run.pedigree, experiment.scenarios[0].parameters.beliefs_file
    names = pool.names if pool else ()
    phylogeny = tables.phylogeny(pedigree)
    line = pedigree.line(favourite := tables.commonest(phylogeny))
    moments = Revisit(experiment, replicate, threads, run.end)
    descent = tables.named(tables.descent(pedigree, line, moments), names)
    deceptive = tables.named(tables.deceptive(run, favourite), names)

    counts, kinds = phylogeny["final_count"], phylogeny["same_as"]
    founders = pedigree.genotypes["founder"]
    sentences = (
        story.lineage(
            phylogeny, line[0], counts[founders == founders[favourite]].sum(), run.tables
        ),
        story.path(descent, counts[kinds == kinds[favourite]]),
        *story.change(run.tables),
        story.deception(deceptive),
    )
    return Trace(
        experiment,
        replicate,
        tables.named(pd.DataFrame(run.frequencies, copy=False), names),
        phylogeny,
        descent,
        deceptive,
        " ".join(sentences),
        run.tables,
        clades(pedigree, pedigree.genotypes["id"].searchsorted(deceptive["genotype"])),
    )
