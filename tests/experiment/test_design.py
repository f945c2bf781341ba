"""A list of points is an experiment like a grid."""

import pickle
import tracemalloc

import pandas as pd
import pytest

import evocore
from running import SMALL, assert_same, hurry, interrupt

AXES = {"generations": (2, 7), "beta": (0.0, 8.0), "activation": ("sparse", "similarity")}
POINTS = {
    "generations": (7, 2, 7),
    "beta": (8.0, 0.0, 0.0),
    "activation": ("similarity", "sparse", "sparse"),
}


def experiments(**keywords):
    scenarios = {"a": {}, "b": {"mutation_rate": 0.1}}
    keywords |= {key: SMALL[key] for key in SMALL.keys() - AXES} | {"runs": 4, "trajectories": True}
    return [evocore.plan("sweep", scenarios, **keywords, **it) for it in (AXES, {"design": POINTS})]


@pytest.mark.parametrize("independent", [False, True])
def test_points_have_the_rows_of_the_same_cells_in_a_grid(independent):
    grid, points = map(evocore.execute, experiments(independent=independent))
    cells = pd.DataFrame({"scenario": ["a", "b"]}).merge(pd.DataFrame(POINTS), how="cross")
    for table in (lambda it: it.runs, lambda it: it.trajectories, lambda it: it.summary()):
        assert table(points).to_csv(index=False) == cells.merge(table(grid)).to_csv(index=False)


def test_points_are_resumed_stored_and_reported(tmp_path, monkeypatch):
    grid, points = experiments()
    expected = evocore.execute(pickle.loads(pickle.dumps(points)))
    hurry(monkeypatch)
    interrupt(lambda **options: evocore.execute(points, **options), out=tmp_path)
    assert 0 < evocore.execute(points, out=tmp_path).computed < points.run_count
    assert_same(loaded := evocore.load(tmp_path), expected)
    assert loaded.experiment == points
    replayed = evocore.plan(config=tmp_path / "experiment.toml")
    assert replayed == points and replayed.digest == points.digest
    assert evocore.report(tmp_path).is_file()
    with pytest.raises(evocore.InputError, match="different experiment"):
        evocore.execute(grid, out=tmp_path)


def test_what_needs_a_grid_says_so():
    with pytest.raises(evocore.InputError, match="needs a full grid"):
        evocore.threshold(evocore.execute(experiments()[1]), where="fitness=0")


@pytest.mark.parametrize(
    ("design", "others", "words"),
    [
        ({"beliefs": (9, 5, 4), "beliefs_per_model": (9, 6, 2)}, {}, r"model = 6 .* beliefs = 5"),
        ({"rho": [0, 7]}, {}, "row 2, column 'rho': 7 is not allowed"),
        ({"rho": [0, "0:1"]}, {}, "row 2, column 'rho': '0:1' is not"),
        ({"roh": [0, 1]}, {}, "Did you mean 'rho'"),
        ({"rho": [0, 1], "beta": [1]}, {}, "equally long"),
        ({"rho": 0.5}, {}, "equally long"),
        ("points.csv", {}, "Cannot read design points.csv"),
        ({"seed": [0, 1]}, {}, "seed cannot differ"),
        ({"improve_rate": [0.1, 0.2]}, {}, "no effect"),
        ({"rho": [0, 1]}, {"rho": 0.5}, "given twice"),
        ({"rho": [0, 1]}, {"beta": "1,2"}, "beta cannot be a range"),
    ],
)
def test_points_are_checked_as_a_grid_is(design, others, words):
    with pytest.raises(evocore.InputError, match=words):
        evocore.plan(design=design, **others)


def test_points_may_have_more_levels_than_any_grid():
    levels = [each / 1000 for each in range(1000)]
    frame = pd.DataFrame(dict.fromkeys(("beta", "rho", "mu_v"), levels))
    assert evocore.plan(design=frame).cell_count == 1000


def test_too_large_a_grid_is_refused_before_its_cells_are_listed():
    evocore.plan()
    tracemalloc.start()
    with pytest.raises(evocore.InputError, match="1,000,000,000 cells"):
        evocore.plan(beta="1:1000:1", rho="0.001:1:0.001", mu_v="1:1000:1")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5_000_000
