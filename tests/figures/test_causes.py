"""The causes' figure, and the metrics that are shown unless others are chosen."""

import html
import shlex

import numpy as np
import pytest
from scipy import stats

import evocore
from evocore.metrics import HEADLINE
from evocore_cli.app import invoke

SMALL = {"population": 30, "generations": 6, "runs": 4, "mutation_rate": 0.05}
NAMES = {"Selection": "selection", "Drift": "drift", "Variation": "variation", "The test": "test"}


def lines(panel):
    return {line.get_label(): line for line in panel.lines}


@pytest.fixture(scope="module")
def swept():
    return evocore.sweep(beta=[1, 5, 9], coverage=[0.5, 1], explain=True, holdout=True, **SMALL)


def test_the_causes_over_time_add_up_to_the_change():
    run = evocore.run(explain=True, improve_every=2, **SMALL)
    rows = run.trajectories
    means = rows.groupby("generation").mean()
    for panel, name in zip(run.figures()["causes"].axes, HEADLINE, strict=True):
        for label, cause in NAMES.items():
            np.testing.assert_allclose(lines(panel)[label].get_ydata(), means[f"{name}_by_{cause}"])
        first, last = (rows[name][rows.generation == each].to_numpy() for each in (0, 5))
        corners = panel.collections[-1].get_paths()[0].vertices
        band = corners[corners[:, 0] == 5, 1]
        interval = stats.ttest_rel(last, first).confidence_interval()
        np.testing.assert_allclose([band.min(), band.max()], interval, atol=1e-5)


def test_final_causes_follow_the_swept_axis(swept):
    half, whole = swept.plot("true_value", kind="causes").axes
    assert half.get_title().endswith("= 0.5") and whole.get_title().endswith("= 1")
    means = swept.runs.query("coverage == 1").groupby("beta").true_value_by_drift.mean()
    np.testing.assert_allclose(lines(whole)["Drift"].get_ydata(), means)


@pytest.mark.parametrize(
    "cells",
    [{}, {"scenarios": {"a": {}, "b": {"beta": 1}}}, {"design": [{"beta": 1}, {"beta": 2}]}],
    ids=["setting", "scenarios", "points"],
)
def test_final_causes_of_any_design(cells):
    result = evocore.sweep(explain=True, **cells, **SMALL)
    drawn = lines(result.plot("fitness", kind="causes").axes[0])["Selection"]
    values = drawn.get_ydata() if "design" in cells else drawn.get_xdata()
    np.testing.assert_allclose(values, result.summary().fitness_by_selection_mean)


def test_causes_that_were_not_measured_are_refused(swept):
    with pytest.raises(evocore.InputError, match="explain=True"):
        evocore.run(**SMALL).plot(kind="causes")
    with pytest.raises(evocore.InputError, match="among fitness, true_value"):
        swept.plot("utility", kind="causes")


def test_causes_are_tested_only_when_named(swept):
    assert not evocore.effects(swept).table.metric.str.contains("_by_").any()
    named = evocore.effects(swept, metrics="fitness_by_selection")
    assert set(named.table.metric) == {"fitness_by_selection"}
    (panel,) = swept.only(coverage=1).figures()["extensions"].axes
    assert panel.get_ylabel() == "Optimisation (nats)"


def test_hidden_beliefs_are_judged_by_the_rows(swept):
    assert swept.headline == (*HEADLINE, "hidden_share", "holdout_fitness")
    assert "hidden_share" in repr(swept) and "hidden_share" in evocore.effects(swept).headline
    assert "hidden_share" not in swept.only(coverage=1).headline
    assert evocore.run(coverage=0.999, **SMALL).headline == HEADLINE
    sparse = evocore.run(activation="scattered", guaranteed=0, density=0.01, **SMALL)
    assert "hidden_share" in sparse.headline


def test_held_out_fitness_is_drawn_against_fitness(swept):
    (panel,) = swept.figures()["holdout"].axes
    means = swept.runs.query("coverage == 0.5").groupby("beta").mean()
    np.testing.assert_allclose(panel.lines[0].get_xydata(), means[["fitness", "holdout_fitness"]])


def test_the_terminal_and_the_report_show_them(tmp_path, capsys):
    flags = shlex.split("--explain --coverage 0.5 --population 20 --generations 3 --runs 3")
    assert invoke(["compare", "level0", "level4", "level3", *flags, "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "hidden_share" in printed and "_by_" not in printed
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert "Each model is a set of beliefs" in page and "Hidden share is the share" in page
    assert "Causes. The change since" in page and (tmp_path / "causes.png").is_file()


PLUGIN = """
import evocore

plugin = evocore.Plugin()


@plugin.metric
def failing(model, world):
    "Shown </pre><b>as text</b>."
    return model.fitness < 0
"""


def test_a_plug_in_s_metrics_lead_and_its_source_stays_text(tmp_path, capsys):
    (source := tmp_path / "mine.py").write_text(PLUGIN)
    flags = shlex.split("--beta 1,2 --population 5 --generations 2 --runs 2 --debug-plugin")
    assert invoke(["sweep", *flags, "--plugin", str(source), "--out", str(tmp_path / "out")]) == 0
    assert "failing" in capsys.readouterr().out
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "def failing" in page and "&lt;b&gt;as text" in page and "<b>" not in page
    assert evocore.load(tmp_path / "out").plot().axes[-1].get_ylabel() == "Failing"
