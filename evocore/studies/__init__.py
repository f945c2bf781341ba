"""The registry of studies.

A study is one module with a function of the study's name, marked with `@study`. Its line below
makes it a command, a function of `evocore`, a section of reports and a question that folders keep.
"""

from importlib import import_module

lazy from evocore.studies.study import Study, study_of

STUDIES = {
    "sweep": "evocore.studies.sweep",
    "run": "evocore.studies.run",
    "compare": "evocore.studies.comparison",
    "sensitivity": "evocore.studies.sensitivity",
    "effects": "evocore.studies.effects",
    "threshold": "evocore.studies.threshold",
    "trace": "evocore.studies.trace",
    "reproduce": "evocore.studies.reproduce",
    "bench": "evocore.studies.bench",
}
"""Each study's module, in the order of `evocore --help` and of a report's sections."""


def find_study(name: str) -> Study:
    """Return the study of this name, which must be in the registry."""
    return study_of(getattr(import_module(STUDIES[name]), name))
