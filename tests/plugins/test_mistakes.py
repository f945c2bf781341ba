"""A mistake in a plug-in gives an error that says where it is, and spoils nothing."""

import _thread
import copy
import inspect
import threading
from textwrap import dedent, indent

import numpy as np
import pytest

import evocore
from running import SMALL, assert_same

faulty = evocore.Plugin(mistake=0)
SHORT = np.array([True, False])


def lookup(numbers, index):
    return numbers[index]  # 1


@faulty.each_generation
def edit(world):
    mistake = world.setting.mistake if world.generation == 3 else 0
    if mistake == 1:
        lookup(world.value, 10**6)
    if mistake == 2:
        raise ValueError("the audit is off")  # 2
    if mistake == 3:
        world.state[0] = 1 / (mistake - 3)  # 3
    if mistake == 4:
        world.signal[7] = np.nan
    if mistake == 5:
        world.setting.mutation_rate = 1.5
    if mistake == -1:
        world.signal[SHORT] = 0  # -1
    if mistake == -2:
        signal = world.signal
        signal += SHORT  # -2
    while mistake == 6:
        world.signal[0] += 1e-9


@faulty.fitness
def score(model, world):
    mistake = world.setting.mistake if world.generation == 3 else 0
    if mistake == 7:
        return world.value[model.beliefs + 10**6].sum()  # 7
    return np.inf if mistake == 8 else model.fitness


def line_of(mistake):
    lines = inspect.getsource(inspect.getmodule(lookup)).splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {mistake}"))


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (-1, "IndexError: boolean index did not match"),
        (-2, "ValueError: operands could not be broadcast"),
        (1, "IndexError: index 1000000 is out of bounds"),
        (2, "ValueError: the audit is off"),
        (3, "ZeroDivisionError"),
        (4, "signal[7] is nan"),
        (5, "mutation_rate = 1.5 is not allowed"),
        (7, "IndexError"),
        (8, "it returned inf"),
    ],
)
def test_a_failure_names_the_hook_the_generation_and_the_line(mistake, words, debug):
    with pytest.raises(evocore.PluginError) as caught:
        evocore.sweep(plugin=faulty, debug_plugin=debug, mistake=[0, mistake], runs=1, **SMALL)
    hook, message = "edit" if mistake < 7 else "score", str(caught.value)
    assert f"{hook} failed in generation 3 of replicate 0 (mistake = {mistake})" in message
    assert words in message
    if "Error" in words:
        assert f"{__file__}, line {line_of(mistake)}: " in message


@pytest.mark.parametrize("debug", [False, True])
def test_ctrl_c_ends_an_endless_loop_and_the_next_job_is_sound(debug):
    setting = SMALL | {"plugin": faulty, "debug_plugin": debug}
    before = evocore.run(**setting, runs=2)
    (timer := threading.Timer(0.3, _thread.interrupt_main)).start()
    with pytest.raises(KeyboardInterrupt):
        evocore.run(**setting, mistake=6)
    timer.join()
    assert_same(evocore.run(**setting, runs=2), before)


def test_another_jobs_interruption_is_not_a_failure_of_this_ones_hook(tmp_path, monkeypatch):
    path = written(tmp_path, "for i in range(3):\n    world.signal[i] += world.normal()")
    setting = SMALL | {"plugin": path, "debug_plugin": True, "runs": 2}
    expected = evocore.run(**setting)
    # The loop sees the signal to stop, which is withdrawn before the engine looks at it.
    signals = [0, 0, 0, 0, 1]
    monkeypatch.setattr("evocore.plugins.compiling.must_stop", lambda: signals and signals.pop(0))
    assert_same(evocore.run(**setting), expected)
    assert not signals


def written(folder, body, kind="each_generation", head="", declared=""):
    arguments = "world" if kind == "each_generation" else "model, world"
    (path := folder / "mine.py").write_text(
        f"import evocore, numpy as np\nplugin = evocore.Plugin({declared})\n@plugin.{kind}\n"
        f"def hook({arguments}):\n{indent(dedent(body), '    ')}\n{head}"
    )
    return path


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("world.state[0] = world.sigmal[0]", "each_generation", "line 5): a world has no sigmal"),
        ("world.state[0] = world.setting.betta", "each_generation", "5): there is no parameter"),
        ("world.state[0] = unknown", "each_generation", "line 5): unknown is not defined"),
        ("world.value[0] = 1\nreturn 1", "metric", "line 5): it changes an array"),
        ("return model.beliefs", "metric", "line 4): it must return one number"),
        ("world.signal.flat[10**9] = 1", "each_generation", "line 5): index the array itself"),
        ("world.signal[world.random()] = 1", "each_generation", "5): an index must be a whole"),
        ("model.fitness", "fitness", "it must return one number"),
    ],
)
def test_code_that_does_not_compile_is_refused_before_a_folder_is_made(tmp_path, body, kind, words):
    with pytest.raises(evocore.InputError, match="The hook hook does not compile") as caught:
        evocore.run(plugin=written(tmp_path, body, kind), out=tmp_path / "out", **SMALL)
    assert words in str(caught.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("body", "more", "words"),
    [
        ("if", {}, "mine.py, line 5: invalid syntax"),
        ("pass", {"head": "1 / 0"}, "mine.py, line 6: ZeroDivisionError"),
        ("pass", {"head": "raise SystemExit"}, "line 6: SystemExit"),
        ("pass", {"head": "del plugin"}, "must make a plug-in"),
        ("pass", {"declared": "beta=1.0"}, "beta has the name of one of evocore's parameters"),
        ("pass", {"declared": "out=1.0"}, "one of evocore's keywords"),
        ("pass", {"declared": "Share=1.0"}, "lower-case"),
        ("pass", {"declared": "on=True"}, "For a switch, use 0 and 1"),
        ("return 1", {"kind": "metric", "declared": "hook=1"}, "one of the plug-in's parameters"),
        ("pass", {"head": "@plugin.metric\ndef fitness(m, w): pass"}, "one of evocore's metrics"),
        ("pass", {"head": "@plugin.each_generation\ndef hook(w): pass"}, "two hooks called hook"),
        ("pass", {"head": "@plugin.fitness\ndef short(model): pass"}, "must take (model, world)"),
        ("pass", {"kind": "fitness", "head": "@plugin.fitness\ndef b(m, w): pass"}, "one fitness"),
        ("world.setting.population = 5", {}, "cannot set population (mine.py, line 5)"),
        ("world.setting['rho'] = 0", {}, "cannot set rho"),
        ("world.setting.level += 0.5", {"declared": "level=0"}, "Declare it as level=0.0"),
        ("world.setting.beta = 1", {"kind": "fitness"}, "only an each_generation hook"),
        ("np.random.rand()", {}, "Use world.random()"),
        ("gauss()", {"head": "from random import gauss"}, "Use world.random()"),
        ("rng.normal()", {"head": "rng = np.random.default_rng()"}, "Use world.random()"),
        ("world.normal(0, 2)", {}, "line 5) gives arguments to random() or normal()"),
        ("global n\nn += 1", {"head": "n = 0"}, "Keep it in world.state"),
        ("world.setting[RATE] = 0", {"head": "RATE = 'beta'"}, "write the name itself"),
        ("pass", {"declared": "frequency=1"}, "one of the world's arrays"),
        ("pass", {"head": "@plugin.metric\ndef m(*model, world): pass"}, "must take"),
        ("hook(world)", {}, "calls itself"),
        ("os.getpid()", {"head": "import os"}, "uses the module os"),
        ("LIST[0]", {"head": "LIST = [1]"}, "uses LIST, a list"),
        ("world.metrics.holdout_fitness", {}, "which needs holdout"),
        ("world.metrics.fixed_deceptive", {}, "only a finished run"),
    ],
)
def test_a_plugin_that_cannot_work_is_refused_at_once(tmp_path, monkeypatch, body, more, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(evocore.InputError) as caught:
        evocore.plan(plugin=written(tmp_path, body, **more).name)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("body", "head", "words"),
    [
        ("SEEN[0] += 1", "SEEN = np.zeros(1)", "line 5: ValueError: .* read-only"),
        ("def inner():\n    1 / 0\ninner()", "", "line 6: ZeroDivisionError"),
        ("raise InterruptedError", "", "line 5: InterruptedError"),
        ("import bdb\nraise bdb.BdbQuit", "", "the debugger was quit"),
    ],
)
def test_a_failure_in_plain_python_is_explained(tmp_path, body, head, words):
    with pytest.raises(evocore.PluginError, match=words):
        evocore.run(plugin=written(tmp_path, body, head=head), debug_plugin=True, **SMALL)


@pytest.mark.parametrize(
    ("body", "head"),
    [
        ("return sum([x for x in model.beliefs[:1]]) * 0 + model.true_value", "x = {}"),
        ("return times(model.true_value)", "k = 1\ndef times(x, k=k):\n    return k * x"),
        ("return getattr(model, 'true_value')", ""),
        ("beliefs, _, _, value, _ = model\nreturn value + 0 * beliefs[0]", ""),
    ],
)
def test_a_hook_gets_what_it_reads_however_that_is_written(tmp_path, body, head):
    setting = SMALL | {"debug_plugin": True, "runs": 2}
    found = evocore.sweep(plugin=written(tmp_path, body, "fitness", head), **setting)
    plain = written(tmp_path, "return model.true_value", "fitness")
    assert_same(found, evocore.sweep(plugin=plain, **setting))


def test_a_simulation_refuses_what_it_would_get_wrong():
    simulation = evocore.Simulation(**SMALL)
    with pytest.raises(AttributeError, match="beta"):
        simulation.beta = 1
    with pytest.raises(evocore.InputError, match="cannot be copied"):
        copy.deepcopy(simulation)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"shares": 1}, "Did you mean 'share'"),
        ({"every": 0.5}, "must be a whole number"),
        ({"share": "0,nan"}, "share = nan is not allowed"),
        ({"unused": 2}, "none of the plug-in's hooks reads it"),
    ],
)
def test_its_parameters_are_checked_like_any_other(tmp_path, setting, words):
    body = "world.state[0] = world.setting.share * world.setting.every"
    path = written(tmp_path, body, declared="share=0.1, every=1, unused=0")
    with pytest.raises(evocore.InputError, match=words):
        evocore.plan(plugin=path, **setting)
    with pytest.raises(evocore.InputError, match="Unknown parameter 'share'"):
        evocore.plan(share=0.1)
