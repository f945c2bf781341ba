"""Help for the tests of jobs and folders. As a script, a job that waits to be stopped."""

import json
import sys
import time

import numpy as np
import pytest

import evocore
from evocore.execution import batches, executor, job, resources

SMALL = {"population": 20, "generations": 8, "beliefs": 60, "beliefs_per_model": 5, "questions": 10}
SWEEP = SMALL | {"beta": [0, 2, 8], "rho": [0, 0.5], "mutation_rate": 0.05, "runs": 6}


def assert_same(one, other):
    """The same tables, columns, types and bits."""
    assert sorted(one.tables) == sorted(other.tables)
    for table, ours in one.tables.items():
        theirs = other.tables[table]
        assert sorted(ours) == sorted(theirs)
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name], name, strict=name != "cluster")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def hurry(patch, batch_bytes=500):
    """Cut a small job as finely as a night's job is cut: many batches, each saved at once."""
    patch.setattr(resources, "BATCH_BYTES", batch_bytes)
    patch.setattr(job, "UNSAVED_SECONDS", 0)
    patch.setattr(batches, "STEP_SECONDS", 0.001)
    patch.setattr(batches, "WORK_PER_PAUSE", 0)
    patch.setattr(executor, "WORK_PER_PAUSE", 0)
    patch.setattr(executor, "CHECKPOINT_SECONDS", 0)


class Recorder:
    """Follows a job, and calls `action` once when it passes a share of its runs."""

    def __init__(self, share=2.0, action=None):
        self.share, self.action = share, action
        self.updates, self.messages = [], []

    def update(self, done, total):
        self.updates.append(done)
        if done >= self.share * total:
            self.share = 2.0
            self.action()

    def say(self, message):
        self.messages.append(message)

    def heard(self, words):
        return any(words in message for message in self.messages)


def interrupt(command, share=0.5, **keywords):
    def press_ctrl_c():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        command(progress=Recorder(share, press_ctrl_c), **keywords)


class _Announcer(Recorder):
    def update(self, done, total):
        print(done / total, flush=True)
        while done >= 0.9 * total:
            time.sleep(0.05)


if __name__ == "__main__":
    command, keywords, checkpoint_seconds = map(json.loads, sys.argv[1:])
    hurry(pytest.MonkeyPatch(), 6000)
    executor.CHECKPOINT_SECONDS = checkpoint_seconds
    if command == "run":
        # A pause after every generation, so that no clock decides where the run can be stopped.
        batches.STEP_SECONDS = 0
    getattr(evocore, command)(progress=_Announcer(), **keywords)
