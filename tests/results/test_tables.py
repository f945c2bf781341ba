"""A result's tables and metrics are its own, whether or not evocore declares them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import evocore
from evocore.metrics import Metric
from running import assert_same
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
        pd.read_parquet(tmp_path / "audits.parquet"), loaded.table("audits")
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
    result = synthetic([[1, 3, 3], [1, 5, 5]], population="3,5", generations=7, trajectories=False)
    summary = result.summary()
    assert list(summary["lineages_ci_high"]) == [3, 5]
    assert list(summary["fixation_generation_ci_high"]) == pytest.approx([5.2018, 6], abs=1e-4)
    assert result.overview("lineages").columns["lineages"] == [
        "2.3 (1.0 to 3.0)",
        "3.7 (1.0 to 5.0)",
    ]
    (band,) = result.plot("lineages").axes[0].collections
    corners = band.get_paths()[0].vertices
    assert [corners[corners[:, 0] == x, 1].max() for x in (3, 5)] == [3, 5]


def test_a_difference_stops_at_the_range_of_its_metric():
    scenarios = {"a": {"population": 3}, "b": {"population": 4}}
    result = synthetic([[1, 3], [4, 1]], "compare", scenarios)
    row = evocore.compare(result, metrics="lineages").table.iloc[0]
    assert (row["ci_low"], row["ci_high"]) == (-3, 3)
