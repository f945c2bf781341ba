"""Jobs in memory: batching, budgets, the machine's limits and progress."""

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evocore
from evocore.execution import executor, progress, resources
from evocore.execution.batches import Schedule
from evocore.experiment.experiment import Batch
from running import SMALL, SWEEP, Recorder, assert_same, hurry

RAGGED = SWEEP | {"generations": [1, 4, 7], "trajectories": True, "record_every": 3}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def spans(stop):
    return st.lists(st.integers(0, stop), min_size=2, max_size=2).map(lambda it: range(*sorted(it)))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.builds(Batch, spans(14), spans(12)), max_size=6), st.data())
def test_each_missing_run_is_scheduled_exactly_once(stored, data):
    schedule = Schedule(evocore.plan("sweep", ["level0", "level4"], beta="1:7:1", runs=9))
    visits = np.zeros((14, 9), int)
    for batch in stored:
        schedule.remove(batch)
        visits[tuple(slice(side.start, side.stop) for side in batch)] = 1
    assert schedule.size == (visits == 0).sum()
    while schedule.pending:
        size = data.draw(st.integers(1, 70))
        batch = schedule.take(size, data.draw(st.integers(1, 5)))
        assert 0 < batch.size <= size
        assert batch.cells[0] // 7 == batch.cells[-1] // 7
        visits[np.ix_(*batch)] += 1
    assert (visits == 1).all()


@pytest.mark.parametrize("batch_bytes", [1, 2_000, 12_000])
@pytest.mark.parametrize(
    "experiment",
    [
        evocore.plan("sweep", **RAGGED),
        evocore.plan("run", preset="level4-combined", runs=5, **SMALL),
        evocore.plan("compare", [{"generations": 3}, "level4"], trajectories=True, runs=3),
    ],
    ids=["sweep", "run", "compare"],
)
def test_rows_do_not_depend_on_batching(experiment, batch_bytes, monkeypatch):
    whole = evocore.execute(experiment)
    hurry(monkeypatch, batch_bytes)
    assert_same(evocore.execute(experiment), whole)


def test_a_job_that_fits_is_one_batch_and_is_neither_copied_nor_written(monkeypatch, tmp_path):
    outputs, receive = [], executor.Job.receive
    monkeypatch.setattr(executor.Job, "receive", lambda *it: (outputs.append(it[2]), receive(*it)))
    monkeypatch.chdir(tmp_path)
    result = evocore.sweep(**SMALL, beta="1:50", rho="0:1")
    assert len(outputs) == 1
    assert result.tables["runs"]["fitness"] is outputs[0].tables["runs"]["fitness"]
    assert (result.computed, result.folder) == (27_500, None)
    assert not list(tmp_path.iterdir())


def test_python_threads_can_run_jobs_at_once(tmp_path):
    def job(number):
        return evocore.sweep(**SWEEP, out=tmp_path / str(number), threads=1 + number % 2)

    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(job, range(4)):
            assert_same(result, evocore.sweep(**SWEEP))


@pytest.mark.parametrize(
    ("option", "value"),
    [("threads", bad) for bad in (0, -1, 1.5, True, "two")]
    + [("progress", "yes"), ("client", 8786), ("client", "")],
)
def test_bad_options_are_refused_before_anything_is_written(option, value, tmp_path):
    with pytest.raises(evocore.InputError, match=f"{option} = {value!r} is not allowed"):
        evocore.run(**SMALL, out=tmp_path / "out", **{option: value})
    assert not list(tmp_path.iterdir())


def test_threads_are_capped_by_the_cores():
    experiment = evocore.plan()
    assert evocore.estimate(experiment, np.int64(1)).threads == 1
    assert evocore.estimate(experiment, 10_000).threads == resources.cores()


def test_a_job_that_cannot_fit_is_refused_without_loading_numba(tmp_path):
    code = f"""
import sys, evocore
huge = dict(population=1e9, beliefs=1e6, beliefs_per_model=1e5, mutation_rate=0.5)
for keywords in (huge, dict(runs=1e9, generations=1e9)):
    try:
        evocore.run(out={str(tmp_path / "out")!r}, **keywords)
    except evocore.InputError as error:
        print(error)
    assert not evocore.estimate(evocore.plan("run", **keywords)).fits
assert "numba" not in sys.modules
"""
    one_run, rows = python(code).stdout.splitlines()
    assert "needs about" in one_run and "Lower population" in one_run
    assert "1,000,000,000 runs" in rows and "record_every" in rows
    assert not list(tmp_path.iterdir())


def test_batches_shrink_to_the_memory_that_is_left(monkeypatch):
    experiment = evocore.plan("sweep", **RAGGED)
    needs, roomy = resources.Footprint.of(experiment), evocore.execute(experiment)
    available = int((needs.minimum + 20 * needs.run) / resources.USABLE)
    monkeypatch.setattr(resources, "available_memory", lambda: available)
    monkeypatch.setattr(resources, "TRIVIAL_BYTES", 0)
    allotted = resources.allot(experiment, threads=2)
    assert allotted.batch <= 5
    assert needs.tables + allotted.workspaces + allotted.batch * needs.run <= available
    assert evocore.estimate(experiment).fits
    assert_same(evocore.execute(experiment), roomy)


def test_a_million_runs_take_little_memory_beyond_their_table(tmp_path):
    code = f"""
import evocore
tiny = dict(population=2, generations=2, beliefs=4, beliefs_per_model=1, questions=1)
evocore.sweep(out={str(tmp_path / "warm")!r}, **tiny)
before = evocore.peak_memory()
result = evocore.sweep(out={str(tmp_path / "out")!r}, beta="1:1000:1", runs=1000, **tiny)
print(evocore.peak_memory() - before, sum(each.nbytes for each in result.tables["runs"].values()))
"""
    grown, table = map(int, python(code).stdout.split())
    assert table / 2 < grown < table + 100e6


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {
                "job/memory.max": "9000",
                "job/memory.current": "5000",
                "job/memory.stat": "anon 2000\nactive_file 1000\ninactive_file 2000",
                "job/step/memory.max": "max",
                "job/cpu.max": "250000 100000",
                "job/step/cpu.max": "max 100000",
            },
        ),
        (
            "4:memory:/not/mounted/here\n1:cpu,cpuacct:/job",
            {
                "memory/memory.limit_in_bytes": "9000",
                "memory/memory.usage_in_bytes": "5000",
                "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 3000",
                "cpu,cpuacct/job/cpu.cfs_quota_us": "300000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_the_limits_of_control_groups_count(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "membership")
    assert resources.available_memory() == 7000
    monkeypatch.setattr(resources, "_cpu_quotas", resources._cpu_quotas.__wrapped__)
    for allowed, expected in ((8, 3), (1, 1)):
        monkeypatch.setattr("os.sched_getaffinity", lambda _, n=allowed: range(n), raising=False)
        assert resources.cores() == expected


def test_a_machine_without_control_groups_has_no_such_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "absent")
    assert resources.available_memory() > 10**7


def test_sizes_read_well():
    sizes = [evocore.format_bytes(size) for size in (12, 999_600, 1.5e9, 2.5e16, 8e19)]
    assert sizes == ["12 bytes", "1 MB", "1.5 GB", "25 PB", "8e+04 PB"]


def test_progress_rises_to_the_total(monkeypatch):
    hurry(monkeypatch)
    evocore.sweep(**SWEEP, progress=(recorder := Recorder()))
    assert len(recorder.updates) > 3
    assert recorder.updates == sorted(recorder.updates)
    assert recorder.updates[-1] == 36


@pytest.mark.parametrize(("option", "heard"), [(None, True), (True, True), (False, False)])
def test_the_first_compile_is_announced_on_stderr(option, heard, monkeypatch, capsys):
    monkeypatch.setattr(executor, "_will_compile", lambda: True)
    evocore.run(**SMALL, runs=1, progress=option)
    printed = capsys.readouterr()
    assert ("Compiling the kernels" in printed.err, printed.out) == (heard, "")


@pytest.mark.parametrize("terminal", [True, False])
def test_the_bar_gives_the_time_left_at_the_pace_of_new_runs(terminal, monkeypatch):
    screen, clock = io.StringIO(), iter([0.0, 10.0])
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    with evocore.ProgressBar("[red]x") as bar:
        bar.update(500, 1000)
        bar.update(550, 1000)
    shown = screen.getvalue()
    assert "[red]x" in shown and "55%, 550 of 1,000 runs, 0:01:30 left" in shown
    assert ("\x1b" in shown) == terminal


def test_progress_can_end_a_job_within_a_generation():
    plugin = evocore.Plugin()

    @plugin.each_generation
    def endless(world):
        while world.generation == 0:
            pass

    class Impatient(Recorder):
        def update(self, done, total):
            super().update(done, total)
            if len(self.updates) > 3:
                raise TimeoutError

    with pytest.raises(TimeoutError):
        evocore.run(plugin=plugin, debug_plugin=True, progress=Impatient(), **SMALL)
