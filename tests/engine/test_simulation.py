"""Moving one run on by hand."""

import numpy as np
import pytest

import evocore
import twin
from running import SMALL
from twin_checks import assert_close, assert_counts, held_matrix

EVERYTHING = {"mutation_rate": 0.05, "merge_rate": 0.3, "entry_rate": 0.1, "loss_rate": 0.05}


@pytest.mark.parametrize(
    "setting",
    [
        {"preset": "level4-combined"},
        SMALL | {"generations": 1},
        SMALL | {"generations": 60, "independent": True, "seed": 5},
        SMALL | EVERYTHING | {"explain": True, "holdout": True, "selection": "best_of"},
    ],
)
def test_left_alone_it_gives_the_rows_of_run(setting):
    result, simulation = evocore.run(runs=4, **setting), evocore.Simulation(replicate=3, **setting)
    for row in result.trajectories.query("replicate == 3").to_dict("records"):
        if row["generation"]:
            simulation.step()
        assert (
            simulation.metrics | {"generation": simulation.generation, "replicate": 3}
        ).items() >= row.items()
    final = result.runs.astype(float).iloc[3].drop("replicate")
    np.testing.assert_array_equal(final, [simulation.metrics[name] for name in final.index])
    with pytest.raises(evocore.InputError, match="is the last"):
        simulation.step()


def test_a_child_holds_what_its_parents_held():
    simulation = evocore.Simulation(**SMALL, merge_rate=0.4, entry_rate=0.1, loss_rate=0.1)
    assert (simulation.parents == -1).all()
    kinds = set()
    for _ in range(7):
        before = simulation.genomes
        simulation.step()
        rows = zip(simulation.genomes, simulation.parents, simulation.second_parents, strict=True)
        for child, *parents in rows:
            known = [before[parent] for parent in parents if parent >= 0]
            kinds.add(len(known))
            assert set(child) <= set(np.hstack(known)) if known else len(child) == 5
    assert kinds == {0, 1, 2}


def test_each_clone_is_a_parent_as_often_as_selection_says():
    simulation = evocore.Simulation(**SMALL | {"population": 5000, "beliefs": 6, "beta": 3})
    simulation.step()
    chances = twin.softmax(simulation.fitness, 3)
    simulation.step()
    by_row = np.bincount(simulation.parents, minlength=5000)
    assert_counts(by_row.reshape(100, -1).sum(axis=1), chances.reshape(100, -1).sum(axis=1))


def test_selection_sees_an_edit_and_the_causes_book_it_to_the_test():
    simulation = evocore.Simulation(**SMALL, mu_a=0.5, explain=True)
    start, favourite = simulation.metrics["fitness"], simulation.genomes[0, 0]
    simulation.signal[favourite] = 1e6
    simulation.value = -1
    simulation.step()
    assert (simulation.genomes == favourite).any(axis=1).all()
    held, metrics = held_matrix(simulation.genomes, 60), simulation.metrics
    expected = twin.score(held, simulation.signal, simulation.activation)
    assert_close(simulation.fitness, expected, "fitness")
    assert metrics["true_value"] == -1
    assert metrics["true_value_by_selection"] == pytest.approx(0)
    causes = sum(metrics[f"fitness_by_{cause}"] for cause in evocore.metrics.CAUSES)
    assert causes == pytest.approx(metrics["fitness"] - start)


def test_a_bad_edit_is_refused_and_can_be_mended():
    simulation, untouched = evocore.Simulation(**SMALL), evocore.Simulation(**SMALL)
    simulation.signal[4] = np.nan
    with pytest.raises(evocore.InputError, match=r"signal\[4\] is nan"):
        simulation.step()
    with pytest.raises(evocore.InputError, match="one for each of 60"):
        simulation.signal = [1, 2]
    simulation.signal = untouched.signal
    simulation.step()
    untouched.step()
    assert simulation.metrics == untouched.metrics


@pytest.mark.parametrize("setting", [SMALL, SMALL | EVERYTHING])
@pytest.mark.parametrize(
    "name", ["genomes", "fitness", "parents", "second_parents", "activation", "metrics"]
)
def test_an_edit_that_would_be_ignored_is_refused(setting, name):
    simulation = evocore.Simulation(**setting)
    simulation.step()
    with pytest.raises((ValueError, TypeError)):
        getattr(simulation, name)["fitness" if name == "metrics" else 0] = 0
    with pytest.raises(ValueError, match="read-only"):
        simulation.genomes[0][0] = 0
    with pytest.raises(AttributeError):
        setattr(simulation, name, 0)
