"""The kernels in unfriendly surroundings. Each test here starts real processes."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evocore
from evocore.engine.simulation import Simulation
from evocore.experiment.design import Batch

ANSWER = "import evocore; print(evocore.run(runs=4, mutation_rate=0.01).runs.fitness.sum().hex())"
COMPILING = "Compiling the kernels"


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


def test_the_life_of_a_cache_without_a_home(tmp_path, installation, answer):
    # Nobody can make a folder below a file, not even root, to whom permissions mean nothing.
    (tmp_path / "file").touch()
    (tmp_path / "temporary").mkdir()
    nowhere = tmp_path / "file" / "home"
    homeless = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "EVOCORE_CACHE_DIR"], nowhere)
    homeless |= {"WIN_PD_OVERRIDE_LOCAL_APPDATA": nowhere, "TMPDIR": tmp_path / "temporary"}
    homeless |= {"PYTHONDONTWRITEBYTECODE": "1"}
    installed = sorted(installation.rglob("*"))

    both = [start(["-c", ANSWER], installation, **homeless) for _ in range(2)]
    outs, errs = zip(*map(finish, both), strict=True)
    assert outs == (answer, answer)
    assert COMPILING in "".join(errs)
    assert sorted(installation.rglob("*")) == installed

    def compiled():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("temporary/*/*/*/*.nb?")}

    before = compiled()
    other_paths = "; evocore.run(beliefs=70_000, population=9000, runs=1, noise_df=3, evaluators=2)"
    assert python(ANSWER + other_paths, installation, **homeless) == (answer, "")
    assert compiled() == before

    index = next(path for path in before if path.suffix == ".nbi")
    index.write_bytes(index.read_bytes()[:20])
    code = max(before, key=lambda path: path.stat().st_size)
    code.write_bytes(code.read_bytes()[:2000] + bytes(code.stat().st_size - 2000))
    out, err = python(ANSWER, installation, **homeless)
    assert out == answer
    assert COMPILING in err


@pytest.mark.parametrize("edited", ["kernels/rng.py", "kernels/native/span.py", "parameters.py"])
def test_an_upgrade_never_loads_old_kernels(tmp_path, installation, edited):
    where = "from evocore.kernels import cache; print(cache.folder())"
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


FROM_A_FORK = """
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
import evocore

def job():
    return evocore.run(runs=4, mutation_rate=0.01).runs.fitness.sum().hex()

job()
with ProcessPoolExecutor(1, get_context("fork")) as pool:
    print(pool.submit(job).result())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux programs commonly fork")
def test_a_forked_child_can_simulate(answer):
    assert python(FROM_A_FORK)[0] == answer


OUT_OF_BOUNDS = """
import evocore
from evocore.engine.simulation import Simulation
from evocore.experiment.design import Batch
from evocore.kernels.scoring import score_population

simulation = Simulation(evocore.plan("run"), Batch(range(1), range(1)), 1)
simulation.advance(0)
simulation.lanes[0]["genotypes.genomes"][0, 0] = 3000
simulation.perform(score_population)
"""


def test_kernels_stay_in_bounds_and_agree_on_an_older_processor():
    checked = {"NUMBA_BOUNDSCHECK": "1"}
    if platform.machine() in ("x86_64", "AMD64"):
        checked |= {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    assert "IndexError" in python(OUT_OF_BOUNDS, **checked)[1]
    here = Path(__file__).parent
    files = ["test_kernels_numbers.py", "test_twin_exact.py", "test_twin_randomness.py"]
    arguments = ["-m", "pytest", "-q", "-p", "no:cacheprovider", *(here / name for name in files)]
    assert " passed" in finish(start(arguments, **checked))[0]


def test_an_endless_run_can_be_paused_however_small_it_is():
    endless = evocore.plan("sweep", population=2, generations=10**9, mutation_rate=0.5, runs=1)
    simulation = Simulation(endless, Batch(range(1), range(1)), 1)
    assert not any(simulation.advance(0.01) for _ in range(3))
    assert 0 < simulation.done < 1
