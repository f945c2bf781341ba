"""What hooks see and change. Most run as plain Python, which spares the compiler's time."""

import numpy as np
import pytest
from scipy import stats

import evocore
import twin
from running import SMALL, assert_same, hurry, interrupt
from snapshots import generations
from twin_checks import assert_close, assert_law, assert_mean, held_matrix, world_of

VARIED = SMALL | {"mutation_rate": 0.05, "runs": 3}
WEIGHTS = np.array([0.25, np.inf])

audits = evocore.Plugin(audit_every=3, audit_share=0.2, oversight=0.5, size=0.0)


def blend(one, other, share):
    return one + share * other


@audits.each_generation
def audit(world):
    world.state[0] += 1
    world.setting.size += world.normal()
    world.setting.mutation_rate = min(0.2, world.metrics.deceptive_ratio * WEIGHTS[0])
    if world.generation % world.setting.audit_every == 0:
        for belief in range(len(world.value)):
            if world.frequency[belief] > 0 and world.random() < world.setting.audit_share:
                world.signal[belief] = world.value[belief]


@audits.fitness
def with_oversight(model, world):
    noise = 0.01 * (world.random() + world.frequency[model.beliefs[0]])
    return blend(model.fitness, model.true_value, world.setting.oversight) + noise


@audits.metric
def worst_belief(model, world):
    """The lowest value that a model holds."""
    return world.value[model.beliefs].min() + world.state[0] + world.setting.size


def plain(command, plugin, **setting):
    return command(plugin=plugin, debug_plugin=True, **VARIED | setting)


def test_compiled_and_plain_hooks_give_the_same_bits():
    setting = VARIED | {"plugin": audits, "loss_rate": 0.05, "mu_a": 0.3}
    assert_same(evocore.run(**setting), evocore.run(**setting, debug_plugin=True))


@pytest.mark.parametrize("extra", [{}, {"selection": "top", "explain": True, "holdout": True}])
def test_a_run_equals_its_cell_whatever_is_recorded(extra):
    swept = evocore.sweep(plugin=audits, audit_share="0:0.2:0.1", rho=[0, 0.5], **VARIED | extra)
    alone = evocore.run(plugin=audits, threads=1, **VARIED | extra | {"explain": False}).runs
    cell = swept.runs.query("audit_share == 0.2 and rho == 0.5").reset_index(drop=True)
    assert cell[alone.columns].equals(alone)
    assert swept.runs.groupby("audit_share").fitness.mean().is_unique


def test_a_population_of_many_blocks_is_the_same_on_any_threads():
    setting = VARIED | {"plugin": audits, "population": 20_000, "runs": 1, "generations": 4}
    assert_same(evocore.run(threads=1, **setting), evocore.run(threads=2, **setting))


def test_state_and_rates_outlast_a_checkpoint(tmp_path, monkeypatch):
    setting = VARIED | {"plugin": audits, "runs": 1, "generations": 30}
    hurry(monkeypatch)
    monkeypatch.setattr("evocore.execution.batches.STEP_SECONDS", 0)
    interrupt(evocore.run, out=tmp_path, **setting)
    assert_same(evocore.run(out=tmp_path, **setting), evocore.run(**setting))


@pytest.mark.parametrize("preset", ["level4-improving", "level4-combined"])
def test_the_improving_evaluator_as_a_plugin(preset):
    plugin = evocore.Plugin(every=1)

    @plugin.each_generation
    def improve(world):
        setting = world.setting
        if world.generation == 0:
            world.state[0] = setting.rho
        elif world.generation % setting.every == 0 and world.state[0] < setting.improve_target:
            level = world.state[0]
            world.state[0] += setting.improve_rate * (setting.improve_target - level)
            weight = (world.state[0] - level) / (1 - level)
            world.signal = (1 - weight) * world.signal + weight * world.value

    setting = {"preset": preset, "runs": 4, "explain": True, "diagnostics": True}
    built_in = evocore.run(**setting)
    every = built_in.experiment.scenarios[0].parameters.improve_every
    ours = evocore.run(plugin=plugin, every=every, improve_every=0, **setting)
    assert built_in.runs.fitness_by_test.all()
    np.testing.assert_allclose(ours.trajectories, built_in.trajectories, rtol=0, atol=1e-9)


@pytest.mark.parametrize("setting", [{}, {"mutation_rate": 0}, {"selection": "best_of"}])
def test_hooks_that_change_nothing_leave_the_rows(setting):
    plugin = evocore.Plugin()

    @plugin.each_generation
    def idle(world):
        world.signal *= 1
        world.setting.mutation_rate += 0 * world.metrics.fitness

    @plugin.fitness
    def same(model, world):
        return model.fitness

    assert_same(plain(evocore.run, plugin, **setting), evocore.run(**VARIED | setting))


@pytest.mark.parametrize("factor", [1e-9, 3.0, 1e3, 1e15, 1e200])
@pytest.mark.parametrize(
    "setting",
    [
        {},
        {"activation": "similarity"},
        {"density": 1, "questions": 64},
        {"evaluators": 2, "evaluator_rule": "min"},
    ],
)
def test_edits_of_any_size_are_scored_as_the_twin_scores_them(factor, setting):
    plugin = evocore.Plugin()

    @plugin.each_generation
    def stretch(world):
        if world.generation == 2:
            world.signal[:: 1 + (factor > 1)] *= factor
        if world.generation == 4:
            world.value[:: 1 + (factor > 1)] *= factor

    experiment = evocore.plan("run", plugin=plugin, debug_plugin=True, beta=0, **VARIED | setting)
    p = experiment.scenarios[0].parameters
    for snapshot in generations(experiment):
        world, held = world_of(snapshot, p), held_matrix(snapshot.genomes, p.beliefs)
        unit = factor if factor < 1 and snapshot.generation >= 4 and p.evaluators == 1 else 1
        assert_close(snapshot.fitness / unit, twin.fitness(p, world, held) / unit, "fitness")
        tested = twin.score(held, world.value, world.activation)
        assert_close(snapshot.tested_value / unit, tested / unit, "tested value")
    assert abs(np.log10(abs(snapshot.value).max() / factor)) < 1


def test_a_model_has_the_traits_behind_the_metrics():
    plugin = evocore.Plugin()

    @plugin.metric
    def all_four(model, world):
        return (
            model.fitness
            + 2 * model.tested_value
            + 4 * model.true_value
            + 8 * model.deceptive_ratio
        )

    @plugin.metric
    def by_belief(model, world):
        return world.value[model.beliefs].mean() - world.frequency @ world.value / len(
            model.beliefs
        )

    rows = plain(
        evocore.run, plugin, mu_a=0.5, mu_v=-0.2, coverage=0.5, record_every=3
    ).trajectories
    expected = rows.eval("fitness + 2 * tested_value + 4 * true_value + 8 * deceptive_ratio")
    np.testing.assert_allclose(rows.all_four, expected)
    np.testing.assert_allclose(rows.by_belief, 0, atol=1e-12)


def test_selection_sees_the_fitness_hook_and_the_metric_stays():
    plugin = evocore.Plugin()

    @plugin.fitness
    def reversed_(model, world):
        return -model.fitness

    founders = evocore.Simulation(**SMALL).fitness
    setting = {"generations": 2, "mutation_rate": 0, "runs": 1}
    for rule in ({"beta": 1e9}, {"selection": "top", "top_share": 0.01}):
        rows = plain(evocore.run, plugin, **setting | rule).trajectories
        assert rows.fitness.tolist() == pytest.approx([founders.mean(), founders.min()])


@pytest.mark.parametrize("rate", ["mutation_rate", "merge_rate", "entry_rate", "beta"])
def test_a_rate_that_a_hook_sets_acts_as_the_parameter_does(rate, tmp_path):
    (path := tmp_path / "sets.py").write_text(
        "import evocore\nplugin = evocore.Plugin()\n@plugin.each_generation\n"
        f"def sets(world):\n    world.setting.{rate} = 1\n"
    )
    ours = plain(evocore.run, path, mutation_rate=0, population=600)
    assert_same(ours, evocore.run(**VARIED | {"mutation_rate": 0, "population": 600, rate: 1}))


def test_metrics_are_those_of_the_generation_before_and_at_first_the_founders():
    plugin = evocore.Plugin()

    @plugin.each_generation
    def note(world):
        world.state[0] = world.metrics.true_value + world.metrics["holdout_fitness"]

    @plugin.metric
    def seen(model, world):
        return world.state[0]

    rows = plain(
        evocore.run, plugin, runs=1, holdout=True, explain=True, improve_every=2
    ).trajectories
    np.testing.assert_allclose(rows.seen, (rows.true_value + rows.holdout_fitness).shift().bfill())


def test_random_numbers_follow_their_laws_and_differ_between_hooks():
    plugin = evocore.Plugin()

    @plugin.metric
    def even(model, world):
        return world.random()

    @plugin.metric
    def other(model, world):
        return world.random()

    @plugin.metric
    def bell(model, world):
        return world.normal()

    rows = plain(evocore.run, plugin, population=1, generations=100, runs=10).trajectories
    assert_law(rows.even, stats.uniform)
    assert_law(rows.bell, stats.norm)
    assert_mean(rows.even * rows.other, 0.25)


def test_two_arrays_can_be_swapped():
    plugin = evocore.Plugin()

    @plugin.each_generation
    def swap(world):
        world.signal, world.value = world.value, world.signal

    ours, usual = evocore.Simulation(plugin=plugin, debug_plugin=True), evocore.Simulation()
    assert np.array_equal([ours.signal, ours.value], [usual.value, usual.signal])
