"""The kernels in unfriendly surroundings. Each test here starts real processes."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding

import evocore
from evocore.engine.runner import Runner
from evocore.experiment.experiment import Batch
from evocore.kernels import cache
from twin_checks import EFFORT

ANSWER = "import evocore; print(evocore.run(runs=4, mutation_rate=0.01).runs.fitness.sum().hex())"
NO_LOCKS = """
import contextlib
with contextlib.suppress(ImportError):
    import fcntl
    def flock(*_):
        raise OSError(524, "Unknown error 524")
    fcntl.flock = flock
"""


def start(arguments, cwd=None, **variables):
    environment = {key: str(value) for key, value in (os.environ | variables).items() if value}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *arguments], env=environment, cwd=cwd, **pipes)


def finish(process):
    out, err = process.communicate(timeout=400)
    assert process.returncode == 0, out + err
    return out.strip(), err


def python(code, cwd=None, **variables):
    return finish(start(["-c", code], cwd, **variables))


@pytest.fixture(scope="module")
def answer():
    return evocore.run(runs=4, mutation_rate=0.01).runs.fitness.sum().hex()


@pytest.fixture
def installation(tmp_path):
    """A folder with a copy of the package, which Python finds first when started there."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(evocore.__file__).parent, tmp_path / "site" / "evocore", ignore=ignored)
    return tmp_path / "site"


ONE_KERNEL = """
import numpy as np
from evocore.kernels import cache, largest
heap = np.empty(1)
largest.keep_largest(np.arange(4.0), heap)
cache.keep()
print(heap[0], len(largest.keep_largest.stats.cache_hits))
"""
COMPILED, LOADED = ("3.0 0", ""), ("3.0 1", "")


def test_the_life_of_a_cache(tmp_path, installation):
    here = {"EVOCORE_CACHE_DIR": tmp_path / "cache", "PYTHONDONTWRITEBYTECODE": "1"}
    installed = sorted(installation.rglob("*"))

    both = [start(["-c", NO_LOCKS + ONE_KERNEL], installation, **here) for _ in range(2)]
    assert COMPILED in (answers := set(map(finish, both)))
    assert answers <= {COMPILED, LOADED}
    assert sorted(installation.rglob("*")) == installed
    assert python(NO_LOCKS + ONE_KERNEL, installation, **here) == LOADED

    for kind in ("nbi", "nbc"):
        (damaged,) = tmp_path.glob(f"cache/*/*/*.{kind}")
        damaged.write_bytes(damaged.read_bytes()[:20] + bytes(damaged.stat().st_size - 20))
        assert python(ONE_KERNEL, installation, **here) == COMPILED
        assert python(ONE_KERNEL, installation, **here) == LOADED


def test_one_compile_serves_every_setting(answer):
    def compiled():
        return {path: path.stat().st_mtime_ns for path in cache.home().glob("*/*.nb?")}

    before = compiled()
    other_paths = "; evocore.run(beliefs=70_000, population=9000, runs=1, noise_df=3, evaluators=2)"
    assert python(NO_LOCKS + ANSWER + other_paths) == (answer, "")
    assert compiled() == before != {}


def test_a_cache_that_cannot_be_written_is_explained(tmp_path):
    # Nobody can make a folder below a file, not even root, to whom permissions mean nothing.
    (tmp_path / "file").touch()
    code = "from evocore.kernels import cache, largest; cache.keep()"
    assert "EVOCORE_CACHE_DIR" in python(code, EVOCORE_CACHE_DIR=tmp_path / "file" / "cache")[1]


@pytest.mark.parametrize("probe", ["get_host_cpu_name", "get_host_cpu_features"])
def test_unlike_processors_have_their_own_caches(probe, monkeypatch):
    other = "another" if probe.endswith("name") else binding.FeatureMap(sse2=True)
    ours = cache.home()
    monkeypatch.setattr(binding, probe, lambda: other)
    assert cache.home.__wrapped__() != ours


@pytest.mark.parametrize("edited", ["kernels/rng.py", "kernels/_native/lanes.py", "parameters.py"])
def test_an_upgrade_never_loads_old_kernels(tmp_path, installation, edited):
    where = "from evocore.kernels import cache; print(cache.home())"
    old, _ = python(where, installation, EVOCORE_CACHE_DIR=tmp_path)
    assert python(where, installation, EVOCORE_CACHE_DIR=tmp_path)[0] == old
    source = installation / "evocore" / edited
    times = source.stat()
    source.write_bytes(source.read_bytes() + b"\n")
    os.utime(source, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert python(where, installation, EVOCORE_CACHE_DIR=tmp_path)[0] != old


FROM_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import evocore, numba

def job(turn):
    many = evocore.run(runs=4, mutation_rate=0.01).runs.fitness.sum().hex()
    return many, evocore.run(runs=1, population=20_000, generations=3).runs.fitness[0]

with ThreadPoolExecutor(4) as pool:
    (answer,) = set(pool.map(job, range(16)))
print(answer[0], numba.threading_layer())
"""


@pytest.mark.parametrize("layer", ["workqueue", "default"])
def test_calls_from_several_python_threads(answer, layer):
    out, _ = python(FROM_THREADS, NUMBA_THREADING_LAYER=layer)
    assert out.split()[0] == answer
    assert layer in ("default", out.split()[1])


FIRST_CALLS = """
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
import evocore

large = dict(population=20_000, generations=30, mutation_rate=0.01)
calls = 3 * [lambda: evocore.run(runs=1, **large).runs.fitness[0]] + [
    lambda: evocore.Simulation(**large).generation,
    lambda: evocore.trace(generations=3).replicate,
    lambda: len(evocore.select(range(20_000), 1.0)),
]
together = Barrier(len(calls))
# Pools are slow to make, so that every thread would get its own if the engine let it.
make = ThreadPoolExecutor.__init__
ThreadPoolExecutor.__init__ = lambda *arguments: time.sleep(0.3) or make(*arguments)
with ThreadPoolExecutor(len(calls)) as pool:
    answers = list(pool.map(lambda call: (together.wait(), call())[1], calls))
print(answers == [call() for call in calls])
"""


def test_the_first_calls_may_come_from_several_threads(answer):
    assert python(FIRST_CALLS, NUMBA_THREADING_LAYER="workqueue") == ("True", "")


def test_the_start_method_is_left_to_the_user(answer):
    choose = "; import multiprocessing; multiprocessing.set_start_method('spawn')"
    assert python(ANSWER + choose) == (answer, "")


FROM_A_FORK = """
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
import numba

@numba.njit(parallel=True)
def other_work():
    total = 0
    for i in numba.prange(100):
        total += i
    return total

def job():
    import evocore
    evocore.run(runs=1, population=20_000, generations=3)
    return evocore.run(runs=4, mutation_rate=0.01).runs.fitness.sum().hex()

{}()
with ProcessPoolExecutor(1, get_context("fork")) as pool:
    print(pool.submit(job).result())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux programs commonly fork")
@pytest.mark.parametrize("before", ["job", "other_work"])
def test_a_forked_child_can_simulate(answer, before):
    assert python(FROM_A_FORK.format(before))[0] == answer


SMALL_RUNS = """
import evocore
small = dict(runs=2, population=12, generations=5, beliefs=60, beliefs_per_model=5, questions=9)
for more in (
    {},
    dict(mutation_rate=0.1, test_update_every=2, test_retire="redundant", diagnostics=True),
    dict(activation="similarity", loss_rate=0.1, interaction_strength=0.3, interaction_links=9),
    dict(mutation_rate=0.1, gain_rate=0.1, activation="correlated", merge_rate=0.4, holdout=True),
    dict(preset="level4-combined", generations=22, catastrophe_penalty=1, noise_df=4, runs=1),
    dict(selection="best_of", merge_rate=0.4, entry_rate=0.2, explain=True, runs=1),
    dict(selection="top", catastrophe_penalty=1, population=30, explain=True, runs=1),
    dict(merge_rate=1, beliefs=90, beliefs_per_model=65, population=4, generations=2, runs=1),
    dict(mutation_rate=0.3, adversary_candidates=3, evaluators=2, evaluator_rule="min"),
):
    print(evocore.run(**small | more).trajectories.to_numpy(float).tolist())
"""


def test_small_runs_give_the_same_bits_without_the_jit():
    assert python(SMALL_RUNS, NUMBA_DISABLE_JIT="1") == (python(SMALL_RUNS)[0], "")


OUT_OF_BOUNDS = """
import evocore
from evocore.engine.runner import Runner
from evocore.experiment.experiment import Batch

for threads in (1, 2):
    experiment = evocore.plan("run", population=20_000)
    simulation = Runner(experiment, Batch(range(1), range(1)), threads)
    simulation.advance(0)
    simulation.workspaces[0].population.slot[0, 19_999] = 10**6
    try:
        simulation.advance(0)
    except Exception as error:
        print(type(error).__name__)
"""


@pytest.mark.skipif(EFFORT == 1, reason="It compiles all kernels again: set EVOCORE_TEST_EFFORT.")
def test_kernels_stay_in_bounds_and_agree_on_a_processor_without_fma():
    checked = {"NUMBA_BOUNDSCHECK": "1"}
    if platform.machine() in ("x86_64", "AMD64"):
        checked |= {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse4.2"}
    errors = python(OUT_OF_BOUNDS, NUMBA_NUM_THREADS=2, **checked)[0]
    assert errors.split() == ["IndexError", "RuntimeError"]
    tests = Path(__file__).parents[1]
    files = [
        "engine/test_numbers.py",
        "kernels/test_twin_exact.py",
        "engine/test_twin_randomness.py",
    ]
    arguments = ["-m", "pytest", "-q", "-p", "no:cacheprovider", *(tests / name for name in files)]
    assert " passed" in finish(start(arguments, **checked))[0]


def test_an_endless_run_can_be_paused_however_small_it_is():
    endless = evocore.plan("sweep", population=2, generations=10**9, mutation_rate=0.5, runs=1)
    simulation = Runner(endless, Batch(range(1), range(1)), 1)
    assert not any(simulation.advance(0.01) for _ in range(3))
    assert 0 < simulation.done < 1


def test_a_cache_that_is_read_only_is_still_used(answer):
    code = "import os; os.access = lambda *_: False; " + ANSWER
    hits = "; from evocore.kernels.evolution import work; print(len(work.stats.cache_hits))"
    assert python(code + hits) == (f"{answer}\n1", "")


def test_a_second_interruption_leaves_no_torn_checkpoint(monkeypatch):
    endless = evocore.plan("sweep", generations=10**9, mutation_rate=0.5, runs=1)
    simulation = Runner(endless, Batch(range(1), range(1)), 1)

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("evocore.engine.threads.wait", interrupted)
    with pytest.raises(KeyboardInterrupt):
        simulation.advance(60)
    with pytest.raises(evocore.JobError, match="interrupted again"):
        simulation.state()


@pytest.mark.parametrize("module", ["engine.runner", "engine.simulation", "engine.operators"])
def test_no_kernel_is_loaded_before_the_compiling_is_shared_out(module):
    code = "import sys, evocore.engine.compiling as it; real = it.compile_kernels; "
    code += "it.compile_kernels = lambda: (print('evocore.kernels.rng' in sys.modules), real()); "
    assert python(f"{code}import evocore.{module}")[0] == "False"
