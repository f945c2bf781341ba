"""`assign`, `only` and `at`, and what is drawn and printed from their results."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401
from evocore import InputError
from running import SWEEP, assert_same, contents
from synthetic import synthetic


def gap(runs):
    return runs.fitness - runs.true_value


@pytest.fixture(scope="module")
def result():
    return evocore.sweep(**SWEEP, trajectories=True)


def test_a_part_is_the_smaller_sweep(result):
    smaller = evocore.sweep(**SWEEP | {"rho": [0.5], "beta": [2, 8]}, trajectories=True)
    part = result.only(rho=0.5, beta="1:10")
    pd.testing.assert_frame_equal(part.trajectories, smaller.trajectories)
    pd.testing.assert_frame_equal(evocore.effects(part).table, evocore.effects(smaller).table)
    with pytest.raises(InputError, match=r"no rho = 0\.3"):
        result.only(rho=0.3)


@pytest.mark.parametrize(
    "formula", [gap, lambda runs: runs.fitness.groupby(runs.generation).rank()]
)
def test_the_verbs_commute(result, formula):
    one = result.only(rho=0).assign(new=formula).at(3)
    assert_same(one, result.at(generation=3).only(rho=0).assign(new=formula))
    rows = result.trajectories.query("generation == 3 and rho == 0")
    np.testing.assert_array_equal(one.runs.new, formula(rows))


def test_a_derived_result_never_passes_for_the_stored_one(result, tmp_path):
    loaded = evocore.load(evocore.Result(result.experiment, result.tables).save(tmp_path / "all"))
    before = contents(tmp_path / "all")
    for name, derived in {"a": loaded.at(3), "b": loaded.assign(gap=gap)}.items():
        with pytest.raises(InputError, match="its own folder"):
            derived.save(tmp_path / "all")
        assert_same(evocore.load(derived.save(tmp_path / name)), derived)
        with pytest.raises(InputError, match="different experiment"):
            evocore.sweep(**SWEEP, trajectories=True, out=tmp_path / name)
    with pytest.raises(InputError, match="its own folder"):
        loaded.assign(gap=1).save(tmp_path / "b")
    assert contents(tmp_path / "all") == before


def test_only_on_the_command_line_leaves_the_folder_alone(result, cli):
    evocore.Result(result.experiment, result.tables).save("all")
    before = contents(Path("all"))
    printed = cli("effects all --only rho=0.5 --no-plot --format csv").data
    assert printed == evocore.effects(result.only(rho=0.5)).to_text("csv")
    assert contents(Path("all")) == before


def test_all_pairs_have_effect_sizes_and_are_stored(tmp_path):
    scenarios = {name: {"beta": beta} for beta, name in enumerate("abc")}
    runs = synthetic([[0, 1, 2], [2, 4, 3], [7, 5, 6]], "compare", scenarios)
    found = evocore.load(
        evocore.compare(runs, metrics="fitness", pairs="all").save(tmp_path, plot=False)
    )
    assert list(found.table.scenario + found.table.baseline) == ["ba", "ca", "cb"]
    assert list(found.table.effect_size) == pytest.approx([1.6, 4, 2.4])
    assert list(found.only(scenario=["c", "b"]).table.difference) == [-3]


def test_the_largest_effect_comes_first():
    values = np.zeros((9, 9, 9, 9, 2))
    values += np.arange(9)[:, None, None, None, None] * 0.01 + np.arange(9)[:, None, None]
    axes = {"beta": "1:9:1", "rho": "0:0.8:0.1", "mu_v": "0:8:1", "mu_a": "0:8:1"}
    grid = synthetic(values, **axes)
    first, _, third, _ = grid.experiment.axes
    assert list(evocore.effects(grid, metrics="fitness").table.term[:2]) == [third, first]


def test_a_plot_takes_a_size_colour_limits_and_no_caption(result):
    figure = result.plot("fitness", size=(3, 2), colour_limits=(0, 2), caption=False)
    assert tuple(figure.get_size_inches()) == (3, 2)
    assert figure.axes[0].images[0].get_clim() == (0, 2)
    assert not figure.get_supxlabel()


def test_an_interaction_that_may_be_noise_comes_after_a_clear_effect():
    crossed = np.outer([-1, 1], [-1, 1])[..., None] * [-2, 0, 3, 1]
    grid = synthetic(crossed + np.array([0, 0.5])[:, None], beta=[1, 2], rho=[0, 1])
    changes = evocore.effects(grid, metrics="fitness").changes
    assert list(changes.term) == ["rho", "beta", "beta:rho"]
    assert list(changes.change) == pytest.approx([0.5, 0, 2])


def test_a_table_for_print_takes_its_metrics(result, tmp_path):
    header = result.export(tmp_path / "a.md", metrics="true_value").read_text("utf-8")
    assert header.count("95% CI") == header.count("True value") == 1
