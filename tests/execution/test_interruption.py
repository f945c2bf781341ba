"""Jobs that are killed, run out of disk or meet damage end with the rows of an unbroken one."""

import errno
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

import evocore
import running
from evocore import InputError, JobError
from evocore.execution import batches, executor, resources
from evocore.store import shards
from running import SMALL, SWEEP, Recorder, assert_same, hurry, interrupt

LONG = SWEEP | {"runs": 40, "trajectories": True}
HUGE = {"population": 4000, "generations": 150, "mutation_rate": 0.01, "runs": 1}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@contextmanager
def started(command, keywords, out, share, checkpoint_seconds=0):
    """Another process, once it has done this share of the job."""
    arguments = map(json.dumps, (command, keywords | {"out": str(out)}, checkpoint_seconds))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, running.__file__, *arguments], **pipes) as process:
        try:
            assert any(float(line) >= share for line in process.stdout), process.stderr.read()
            yield process
        finally:
            process.kill()


def assert_incomplete(out):
    with pytest.raises(InputError, match="incomplete"):
        evocore.load(out)
    assert not (out / "runs.parquet").exists()


def test_a_sweep_survives_being_killed_at_random_moments(out):
    rng = random.Random(0)
    for share, stop in zip(sorted(rng.sample(range(5, 80), 4)), "kktk", strict=True):
        with started("sweep", LONG, out, share / 100) as process:
            time.sleep(rng.uniform(0, 0.01))
            process.kill() if stop == "k" else process.terminate()
            process.wait()
        assert_incomplete(out)
    resumed = evocore.sweep(**LONG, out=out, progress=(recorder := Recorder()))
    assert recorder.heard("Resuming") and not recorder.heard("damaged")
    # A kill can cost the batch in progress and the one that is being written.
    batch = 6000 // resources.Footprint.of(resumed.experiment).run
    assert resumed.computed <= resumed.experiment.run_count * (100 - share) / 100 + 2 * batch
    assert_same(evocore.load(out), evocore.sweep(**LONG))
    names = {path.name for path in out.iterdir()} - {".lock"}
    assert names == {
        *("manifest.json", "experiment.toml", "summary.csv"),
        *("runs.parquet", "trajectories.parquet"),
    }


def test_one_huge_run_goes_on_from_its_checkpoint(out):
    with started("run", HUGE, out, 0.4):
        assert_incomplete(out)
    resumed = evocore.run(**HUGE, out=out, threads=1, progress=(recorder := Recorder()))
    assert recorder.heard("checkpoint") and not recorder.heard("damaged")
    assert_same(resumed, evocore.run(**HUGE))


def test_ctrl_c_saves_a_checkpoint_that_was_not_yet_due(out, monkeypatch):
    monkeypatch.setattr(batches, "STEP_SECONDS", 0)
    monkeypatch.setattr(executor, "CHECKPOINT_SECONDS", 1e9)
    monkeypatch.setattr(shards, "MAPPED_BYTES", 1000)
    interrupt(evocore.run, 0.6, **HUGE, out=out)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    with monkeypatch.context() as patch, pytest.raises(JobError, match="Resume with more memory"):
        patch.setattr(resources, "USABLE", 1e9)
        patch.setattr(resources, "available_memory", lambda: 1000)
        evocore.run(**HUGE, out=out)
    resumed = evocore.run(**HUGE, out=out, progress=(recorder := Recorder()))
    assert recorder.updates[0] >= 0.6
    assert_same(resumed, evocore.run(**HUGE))


@pytest.mark.skipif(sys.platform == "win32", reason="There, terminating a process is killing it.")
def test_sigterm_saves_a_checkpoint_and_still_ends_the_process(out):
    with started("run", HUGE, out, 0.5, checkpoint_seconds=1e9) as process:
        process.terminate()
        assert process.wait() == -signal.SIGTERM
        assert process.stderr.read() == ""
    resumed = evocore.run(**HUGE, out=out, progress=(recorder := Recorder()))
    assert recorder.heard("checkpoint")
    assert_same(resumed, evocore.run(**HUGE))


@pytest.mark.skipif(sys.platform == "win32", reason="A test cannot press Ctrl-C there.")
def test_ctrl_c_ends_the_command_with_status_130(out):
    command = [sys.executable, "-c", "import evocore_cli; evocore_cli.main()", "sweep"]
    command += ["--mutation-rate", "0.01", "--runs", "1e6", "--threads", "1", "--out", str(out)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and not list(out.glob("shards/*.rows")):
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            _, messages = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130 and "Traceback" not in messages and "leaked" not in messages
    assert_incomplete(out)
    few = {"mutation_rate": 0.01, "runs": 10}
    assert evocore.sweep(**few, out=out).computed == 0
    assert_same(evocore.load(out), evocore.sweep(**few))


STUCK = """
import ctypes, evocore.studies.study, evocore_cli

def execute(*_, **__):
    lock = ctypes.create_string_buffer(256)
    ctypes.CDLL(None).pthread_mutex_lock(lock)
    print("stuck", flush=True)
    ctypes.CDLL(None).pthread_mutex_lock(lock)

evocore.studies.study.execute = execute
evocore_cli.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It relies on a zeroed mutex being valid.")
def test_a_second_ctrl_c_ends_a_command_that_is_stuck_in_native_code(tmp_path):
    command = [sys.executable, "-c", STUCK, "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        try:
            assert process.stdout.readline() == b"stuck\n"
            for _ in range(2):
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.5)
                process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()


def test_a_second_process_is_refused_while_the_first_lives(out):
    with started("sweep", LONG, out, 0.1), pytest.raises(InputError, match="in use"):
        evocore.sweep(**LONG, out=out)
    assert_same(evocore.sweep(**LONG, out=out), evocore.sweep(**LONG))


def test_writes_that_really_fail_lose_nothing(out, monkeypatch):
    """The system refuses files past a size: in turn the manifest, a shard and a final table."""
    resource = pytest.importorskip("resource")
    hurry(monkeypatch, 20_000)
    # On a slow machine a checkpoint, which is larger than any of them, would fail first.
    monkeypatch.setattr(executor, "CHECKPOINT_SECONDS", 1e9)
    expected, usual = evocore.sweep(**LONG), resource.getrlimit(resource.RLIMIT_FSIZE)
    for size, victim in [(100, "manifest.json"), (8000, "shards"), (40_000, ".parquet")]:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
        try:
            with pytest.raises(JobError, match=f"Cannot write .*{victim}.*too large"):
                evocore.sweep(**LONG, out=out, progress=False)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        with pytest.raises(InputError):
            evocore.load(out)
        assert not list(out.rglob("*.partial"))
    assert evocore.sweep(**LONG, out=out).computed == 0
    assert_same(evocore.load(out), expected)


def test_raising_runs_is_safe_whichever_write_is_the_last(tmp_path, monkeypatch):
    hurry(monkeypatch, 2000)
    old = evocore.run(**SMALL, runs=3, out=tmp_path / "old")
    new = evocore.run(**SMALL, runs=6)
    for allowed in itertools.count():
        out, writes = shutil.copytree(old.folder, tmp_path / str(allowed)), itertools.count()

        def fill_up(_, allowed=allowed, writes=writes):
            if next(writes) >= allowed:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch, suppress(JobError):
            patch.setattr(os, "fsync", fill_up)
            evocore.run(**SMALL, runs=6, out=out)
            break
        with suppress(InputError):
            assert_same(evocore.load(out), old)
        assert evocore.run(**SMALL, runs=6, out=out).computed <= 3
        assert_same(evocore.load(out), new)
    assert allowed > 10


def test_any_damage_to_a_shard_is_found_or_harmless(tmp_path, monkeypatch):
    hurry(monkeypatch)
    expected, rng = evocore.sweep(**SWEEP), random.Random(0)
    for seed in (0, 1):
        interrupt(evocore.sweep, 1, **SWEEP, seed=seed, out=tmp_path / f"seed-{seed}")
    found = 0
    for trial in range(8):
        out = shutil.copytree(tmp_path / "seed-0", tmp_path / str(trial))
        paths = sorted(out.glob("shards/*.rows"))
        sound = [path.read_bytes() for path in paths]
        for path, data in zip(paths, map(bytearray, sound), strict=True):
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
            foreign = (tmp_path / "seed-1" / "shards" / path.name).read_bytes()
            harms = [b"", data[:-30], foreign, sound[paths.index(path) - 1]]
            path.write_bytes(harms[trial] if trial < len(harms) else data)
        resumed = evocore.sweep(**SWEEP, out=out, progress=(recorder := Recorder()))
        assert_same(resumed, expected)
        found += recorder.heard("damaged")
        assert resumed.computed == 36 or trial >= 4
    assert found == 8


def test_only_the_damaged_shard_is_computed_again(out, monkeypatch):
    hurry(monkeypatch, 1)
    interrupt(evocore.sweep, 1, **SWEEP, out=out)
    min(out.glob("shards/*.rows")).write_text("damaged")
    assert evocore.sweep(**SWEEP, out=out).computed == 1


def test_a_damaged_checkpoint_starts_its_run_again(out, monkeypatch):
    with monkeypatch.context() as patch:
        hurry(patch)
        patch.setattr(batches, "STEP_SECONDS", 0)
        interrupt(evocore.run, 0.2, **HUGE, out=out)
    (checkpoint,) = out.glob("shards/*.checkpoint")
    data = bytearray(checkpoint.read_bytes())
    data[len(data) // 2] ^= 1
    checkpoint.write_bytes(data)
    resumed = evocore.run(**HUGE, out=out, progress=(recorder := Recorder()))
    assert recorder.heard("damaged")
    assert_same(resumed, evocore.run(**HUGE))
