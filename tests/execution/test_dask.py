"""A real Dask scheduler and worker processes, on the loopback interface."""

import signal
import socket
import subprocess
import sys
import time

import pytest

import evocore
from evocore import InputError, JobError
from running import SMALL, SWEEP, Recorder, assert_same, hurry, interrupt

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
remote = pytest.importorskip("evocore.execution.cluster")

LONG = SWEEP | {"runs": 60, "trajectories": True}
HUGE = {"population": 20_000, "generations": 60, "mutation_rate": 0.01, "runs": 1}


class LocalDask:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.options = [*local, "--scheduler-file", str(folder / "scheduler.json")]
        self.launch("scheduler", "dask_scheduler", "--port", "0")

    def launch(self, name, program, *options):
        (home := self.folder / name).mkdir()
        command = [sys.executable, "-m", f"distributed.cli.{program}", *self.options, *options]
        self.processes[name] = subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL)

    def staff(self, count):
        """Start workers of two threads until there are `count`."""
        alive = sum(each.poll() is None for each in self.processes.values()) - 1
        for _ in range(count - alive):
            name = f"worker-{len(self.processes)}"
            options = ["--no-nanny", "--nthreads", "2", "--local-directory", "."]
            self.launch(name, "dask_worker", "--name", name, *options)
        if not hasattr(self, "client"):
            file = str(self.folder / "scheduler.json")
            self.client = distributed.Client(scheduler_file=file, set_as_default=False, timeout=60)
        while len(self.client.nthreads()) != max(count, alive):
            assert self.processes["scheduler"].poll() is None
            time.sleep(0.05)

    def kill(self, prefix, count=None):
        alive = [it for name, it in self.processes.items() if prefix in name and it.poll() is None]
        for process in alive[:count]:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    evocore.run(**SMALL, runs=1)  # So that the workers find the kernels compiled.
    cluster = LocalDask(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.staff(2)
        yield cluster
        cluster.client.close(timeout=5)
    finally:
        cluster.kill("")


@pytest.fixture
def sent(monkeypatch):
    """For each task: its threads, whether it resumes, and the tasks that were in flight."""
    tasks, submit = [], remote.Dispatcher._submit

    def spy(self, address, function, *arguments, **options):
        if function is remote.work:
            tasks.append((arguments[2], arguments[1].state is not None, len(self.busy)))
        return submit(self, address, function, *arguments, **options)

    monkeypatch.setattr(remote.Dispatcher, "_submit", spy)
    monkeypatch.setattr(remote, "REFRESH_SECONDS", 0.1)
    return tasks


def test_a_cluster_gives_the_local_rows_in_bounded_tasks(cluster, sent, tmp_path):
    address = cluster.client.scheduler.address
    result = evocore.sweep(**LONG, client=address, out=tmp_path)
    assert_same(evocore.load(tmp_path), evocore.sweep(**LONG))
    assert result.computed == 360
    threads, _, in_flight = zip(*sent, strict=True)
    assert len(sent) >= 8 and set(threads) == {2} and max(in_flight) == 1
    assert not list(cluster.folder.rglob("*.rows"))


def test_compare_and_users_data_need_no_shared_disk(cluster):
    pool = {"value": [-1, 0, 1, 2], "alignment": [1, 0.5, 0, 2], "other": [3, 1, 2, 0]}
    panel = {"alignment_column": "alignment+other", "evaluator_rule": "min"}
    scenarios = [{"beliefs_file": pool, "alignment_zero": "mean"} | panel, "level4"]
    experiment = evocore.plan("compare", scenarios, beliefs_per_model=2, population=9, runs=7)
    assert_same(evocore.execute(experiment, client=cluster.client), evocore.execute(experiment))
    assert cluster.client.status == "running"


def test_sensitivity_and_a_pilot_run_on_a_cluster(cluster):
    job = SMALL | {"rho": "0:1", "samples": 16}
    there = evocore.sensitivity(**job, client=cluster.client)
    assert there.table.equals(evocore.sensitivity(**job).table)
    job = SMALL | {"precision": "true_value=0.2"}
    assert_same(evocore.run(**job, client=cluster.client), evocore.run(**job))


def test_a_long_task_ends_when_abandoned(cluster, sent, monkeypatch):
    def running(dask_worker):
        return len(dask_worker.state.executing)

    def abandon():
        while not any(cluster.client.run(running).values()):
            time.sleep(0.05)
        raise KeyboardInterrupt

    monkeypatch.setattr(remote, "TASK_SECONDS", 1e9)
    endless = HUGE | {"generations": 10**8, "trajectories": False}
    with pytest.raises(KeyboardInterrupt):
        evocore.run(**endless, client=cluster.client, progress=Recorder(0, abandon))
    assert len(sent) == 1
    for _ in range(600):
        if not any(cluster.client.run(running).values()):
            break
        time.sleep(0.05)
    else:
        pytest.fail("The task is still running.")


def test_a_huge_run_goes_in_short_tasks_and_resumes_anywhere(cluster, sent, monkeypatch, tmp_path):
    def impatient():
        from evocore.execution import batches

        batches.WORK_PER_PAUSE = batches.STEP_SECONDS = 0

    cluster.client.run(impatient)
    # Tasks of one generation each, however fast the machine is.
    monkeypatch.setattr(remote, "TASK_SECONDS", 1e-9)
    monkeypatch.setattr(remote, "TASKS_PER_SECOND", 1e9)
    expected = evocore.run(**HUGE)
    interrupt(evocore.run, 0.2, **HUGE, client=cluster.client, out=tmp_path)
    with monkeypatch.context() as patch:
        hurry(patch)
        # Steps of one generation cannot run past the end on a busy machine.
        patch.setattr("evocore.execution.batches.STEP_SECONDS", 0)
        interrupt(evocore.run, 0.7, **HUGE, out=tmp_path)
    del sent[:]
    assert_same(evocore.run(**HUGE, client=cluster.client, out=tmp_path), expected)
    assert set(sent) == {(2, True, 0)}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("worker.__version__ = '0.0.1'", r"worker worker-\d .* has evocore 0.0.1"),
        ("worker.version = lambda _: '0.1'", r"worker worker-\d .* has numba 0.1"),
        ("worker.BELOW_SPILLING = 0", r"worker worker-\d .* memory.*--memory-limit"),
        ("del worker.describe_worker", r"worker at tcp://127.0.0.1:\d+ cannot run evocore"),
    ],
)
def test_an_unfit_worker_is_refused_by_name(change, words, cluster, tmp_path):
    def on_one(code):
        code = f"import importlib; from evocore.execution import cluster as worker; {code}"
        cluster.client.run(exec, code, {}, workers=[min(cluster.client.nthreads())])

    on_one(change)
    try:
        with pytest.raises(InputError, match=words):
            evocore.sweep(**SWEEP, client=cluster.client, out=tmp_path / "out")
    finally:
        on_one("importlib.reload(worker)")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="It cannot stop a process.")
@pytest.mark.parametrize("name", ["worker-1", "worker-2"])
def test_a_stopped_worker_is_left_out(name, cluster):
    cluster.processes[name].send_signal(signal.SIGSTOP)
    try:
        result = evocore.sweep(**SWEEP, client=cluster.client)
    finally:
        cluster.processes[name].send_signal(signal.SIGCONT)
    assert_same(result, evocore.sweep(**SWEEP))


def test_a_sweep_outlives_one_worker_and_resumes_after_losing_all(cluster, sent, tmp_path):
    expected = evocore.sweep(**LONG)
    one = Recorder(0.2, lambda: cluster.kill("worker", 1))
    assert_same(evocore.sweep(**LONG, client=cluster.client, progress=one), expected)
    assert len(cluster.client.nthreads()) == 1

    last = Recorder(0.2, lambda: cluster.kill("worker"))
    with dask.config.set({"evocore.timeout": 1}), pytest.raises(JobError, match="no workers"):
        evocore.sweep(**LONG, client=cluster.client, progress=last, out=tmp_path)
    resumed = evocore.sweep(**LONG, out=tmp_path)
    assert 0 < resumed.computed <= 0.8 * 360
    assert_same(resumed, expected)


def test_a_late_worker_is_used_and_a_lost_scheduler_is_reported(cluster, sent):
    cluster.kill("worker")
    cluster.staff(0)
    recorder = Recorder(0.2, lambda: cluster.kill("scheduler"))
    recorder.say = lambda message: "no workers" in message and cluster.staff(1)
    with pytest.raises(JobError, match="Lost contact with the Dask scheduler"):
        evocore.sweep(**LONG, client=cluster.client.scheduler.address, progress=recorder)
    assert recorder.updates[-1] >= 0.2 * 360


def test_an_unreachable_scheduler_gives_a_message(tmp_path):
    with socket.socket() as ours, dask.config.set({"evocore.timeout": 0.3}):
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(JobError, match=f"Cannot reach a Dask scheduler at {address}"):
            evocore.sweep(**SWEEP, client=address, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("address", ["127.0.0.1:port", "carrier-pigeon://127.0.0.1:1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="must be an address such as"):
        evocore.sweep(**SWEEP, client=address)
