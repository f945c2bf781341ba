"""A result's tables and metrics are its own, whether or not evocore declares them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import evocore
from evocore.execution.batches import Assembly
from evocore.experiment.experiment import Batch
from evocore.experiment.tables import take
from evocore.metrics import Metric
from running import SMALL, assert_same
from synthetic import synthetic

AUDITED = Metric("audited", "Share audited", "Share of beliefs that were audited.", bounds=(0, 1))


@pytest.fixture
def extended():
    plain = synthetic([[0, 0, 0.3], [0.5, 0.6, 0.7], [1, 1, 0.8]], beta="1,2,3")
    runs = plain.tables["runs"]
    audits = {"cell": runs["cell"], "replicate": runs["replicate"], "audited": runs["fitness"]}
    return evocore.Result(
        replace(plain.experiment, metrics=(), definitions={"audited": AUDITED}),
        {"runs": runs | audits, "audits": audits, "costs": {"cost": np.array([1.5, 2.5])}},
    )


def test_added_tables_and_metrics_come_back_from_a_folder(extended, tmp_path):
    loaded = evocore.load(extended.save(tmp_path))
    assert_same(loaded, extended)
    assert loaded.experiment.metric("audited") == AUDITED
    assert list(loaded.table("audits")) == ["beta", "replicate", "audited"]
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "audits.parquet").drop(columns="cell"), loaded.table("audits")
    )
    with pytest.raises(evocore.InputError, match="Did you mean 'audits'"):
        loaded.table("audit")


def test_an_added_metric_has_statistics_and_figures(extended, tmp_path):
    summary = extended.summary("audited")
    assert (summary["audited_ci_low"][0], summary["audited_ci_high"][2]) == (0, 1)
    assert extended.plot("audited").axes[0].get_ylabel() == AUDITED.label
    effects = evocore.effects(extended, metrics="audited")
    assert effects.plot().axes[0].get_title() == AUDITED.label
    assert 1 < evocore.threshold(extended, where="audited=0.4", out=tmp_path).estimate < 2
    assert AUDITED.help in evocore.report(effects.save(tmp_path)).read_text("utf-8")
    assert "audited" not in evocore.plan().metrics


def test_intervals_stop_at_the_limits_of_their_own_cell():
    result = synthetic([[1, 3, 3], [1, 5, 5]], population="3,5", generations=5, trajectories=False)
    summary = result.summary()
    assert list(summary["lineages_ci_high"]) == [3, 5]
    assert list(summary["fixation_generation_ci_high"]) == [5, 5]
    (band,) = result.plot("lineages").axes[0].collections
    corners = band.get_paths()[0].vertices
    assert [corners[corners[:, 0] == x, 1].max() for x in (3, 5)] == [3, 5]


def test_a_difference_stops_at_the_range_of_its_metric():
    scenarios = {"a": {"population": 3}, "b": {"population": 4}}
    result = synthetic([[1, 3], [4, 1]], "compare", scenarios)
    row = evocore.compare(result, metrics="lineages").table.iloc[0]
    assert (row["ci_low"], row["ci_high"]) == (-3, 3)


EVENTS = {
    "cell": np.array([0, 0, 0, 3]),
    "replicate": np.array([0, 1, 1, 0]),
    "kind": np.array(["birth", "death", "birth", "birth"]),
}


def test_a_table_with_any_rows_keeps_its_cells_when_added_and_when_runs_are(tmp_path):
    sweep = SMALL | {"beta": [1, 2], "rho": [0, 1], "out": tmp_path}
    result = evocore.sweep(**sweep, runs=2)
    result.tables |= {"events": EVENTS, "costs": {"beta": np.array([7.0])}}
    for loaded in (evocore.load(result.save(tmp_path)), evocore.sweep(**sweep, runs=3)):
        assert loaded.table("events").to_dict("list") == {
            "beta": [1, 1, 1, 2],
            "rho": [0, 0, 0, 1],
            "replicate": [0, 1, 1, 0],
            "kind": list(EVENTS["kind"]),
        }
        assert loaded.table("costs").to_dict("list") == {"beta": [7]}


def test_batches_of_such_a_table_are_put_in_order():
    assembly = Assembly(evocore.plan(beta="1,2,3,4", runs=2))
    assembly.place(Batch(range(4), range(1, 2)), {"events": take(EVENTS, [1, 2])})
    assembly.place(Batch(range(4), range(1)), {"events": take(EVENTS, [0, 3])})
    np.testing.assert_equal(assembly.tables, {"events": EVENTS})


def test_what_a_complete_folder_cannot_take_is_refused(extended, tmp_path):
    assert extended.save(tmp_path / "a") == extended.save(tmp_path / "a")
    extended.tables["costs"] = {"cost": np.array([9.0])}
    with pytest.raises(evocore.InputError, match="a different table 'costs'"):
        extended.save(tmp_path / "a")
    synthetic(np.zeros((3, 3)), beta="1,2,3").save(tmp_path / "b")
    with pytest.raises(evocore.InputError, match="without the metric audited"):
        extended.save(tmp_path / "b")


def test_the_engine_is_not_asked_for_a_metric_that_it_lacks(extended, tmp_path):
    with pytest.raises(evocore.InputError, match="Cannot simulate the metric audited"):
        evocore.execute(extended.experiment, out=tmp_path / "new")
    assert not list(tmp_path.iterdir())


def test_a_definition_is_stored_whole_or_refused(extended, tmp_path):
    def save(metric):
        experiment = replace(extended.experiment, definitions={"audited": metric})
        return replace(extended, experiment=experiment).save(tmp_path)

    with pytest.raises(evocore.InputError, match="ceiling"):
        save(replace(AUDITED, ceiling=lambda p: p.population))
    flagged = replace(AUDITED, whole=True, per_run=True)
    assert evocore.load(save(flagged)).experiment.metric("audited") == flagged
