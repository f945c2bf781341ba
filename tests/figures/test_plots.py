"""Plots show the right numbers, say what they are, and leave matplotlib alone."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import stats

import evocore
from browser import rendered
from evocore.figures.canvas import png
from evocore.figures.summary import Summariser
from evocore.figures.tables import as_html
from evocore.figures.views import curve_view
from synthetic import synthetic as filled

SMALL = {"population": 30, "generations": 8, "runs": 4}
NAMES = ("<b>x", "=1+1", "$a_{$", "_hidden", "</pre><script>alert(1)</script>")


def synthetic(*arguments, **keywords):
    """With no hidden beliefs, which would add a panel."""
    result = filled(*arguments, **keywords)
    result.tables["runs"]["hidden_share"] = np.zeros(result.experiment.run_count)
    return result


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def band_at(panel, x):
    corners = panel.collections[0].get_paths()[0].vertices
    heights = corners[corners[:, 0] == x, 1]
    return heights.min(), heights.max()


def interval(values):
    return stats.ttest_1samp(values, 0).confidence_interval()


def texts(figure):
    found = (text.get_text() for text in figure.findobj(Text))
    return {text.replace(r"\$", "$").replace("\n", " ") for text in found}


@pytest.fixture(scope="module")
def run():
    return evocore.run(preset="level4", diagnostics=True, loss_rate=0.01, **SMALL)


@pytest.fixture(scope="module")
def named():
    clusters = {name: {"share": 0.2} for name in NAMES}
    scenarios = {name: {"beta": beta} for beta, name in enumerate(NAMES)}
    return evocore.compare(scenarios=scenarios, clusters=clusters, trajectories=True, **SMALL)


def test_curves_sort_their_levels_and_say_what_the_band_is():
    values = noise(3, 20)
    result = synthetic(values, beta=[9, 1, 4])
    figure = result.plot()
    assert [panel.get_ylabel() for panel in figure.axes[:3]] == [
        "Fitness",
        "True value",
        "Deceptive ratio",
    ]
    np.testing.assert_allclose(
        figure.axes[0].lines[0].get_data(), [[1, 4, 9], values.mean(1)[[1, 2, 0]]]
    )
    np.testing.assert_allclose(band_at(figure.axes[0], 9), interval(values[0]))
    assert "95% confidence interval" in figure.get_supxlabel()
    figure = result.plot("utility", band="sd")
    np.testing.assert_allclose(np.ptp(band_at(figure.axes[0], 9)), 2 * values[0].std(ddof=1))
    assert "standard deviation" in figure.get_label()


def test_heat_maps_show_the_means_and_mark_unsure_cells():
    values = 5 + noise(3, 2, 20)
    values[2, 0] -= values[2, 0].mean()
    fitness = synthetic(values, beta=[1, 2, 3], rho=[0, 1]).plot("fitness", y="rho").axes[0]
    np.testing.assert_allclose(fitness.images[0].get_array(), values.mean(2).T, atol=1e-12)
    assert len(fitness.lines[0].get_xydata()) == 1


def test_each_metric_is_drawn_against_what_moves_it():
    beta, rho = np.ix_(np.arange(1, 51), np.linspace(0, 1, 11))
    level = np.minimum(beta, 4) + 0 * rho
    result = synthetic(level[..., None] + noise(5), beta="1:50", rho="0:1")
    result.tables["runs"]["true_value"] = ((level * rho)[..., None] + noise(5)).ravel()
    figure = result.figures()["curves"]
    fitness, value, *_ = figure.axes
    assert (fitness.get_xlabel(), value.get_xlabel()) == ("Selection pressure β", "Correlation ρ")
    # ρ does nothing to fitness, and β does all it does within the first tenth of its range.
    (line,) = fitness.lines
    np.testing.assert_allclose(line.get_ydata(), level[:, 0] + noise(5).mean())
    assert fitness.get_xscale() == "log" and value.get_xscale() == "linear"
    np.testing.assert_allclose(value.lines[-1].get_ydata(), 4 * rho[0] + noise(5).mean())


def test_curves_go_to_the_levels_that_differ_and_the_caption_counts_them():
    beta, rho = np.ix_(np.arange(1, 51), np.linspace(0, 1, 11))
    result = synthetic((np.minimum(beta, 5) * rho)[..., None] + noise(5), beta="1:50", rho="0:1")
    figure = result.plot("fitness", x="rho")
    ends = [line.get_ydata()[-1] for line in figure.axes[0].lines]
    np.testing.assert_allclose(ends, np.arange(1, 6) + noise(5).mean())
    assert "5 of the 50" in figure.get_label()
    result = synthetic((beta + 0 * rho)[..., None] + noise(5), beta="1:50", rho="0:1")
    assert "of the 11" not in result.plot("fitness").get_label()


def test_single_runs_on_a_large_grid_are_averaged():
    values = noise(20, 11, 1)
    lines = synthetic(values, beta="1:20", rho="0:1").plot("fitness").axes[0].lines
    assert np.concatenate([line.get_ydata() for line in lines]).std() < values.std() / 2


def test_a_report_maps_a_metric_that_two_long_axes_move():
    values = np.outer(range(10), range(11))[..., None] + noise(3)
    assert "heatmaps" in synthetic(values, beta="1:10:1", rho="0:1").figures()
    assert "heatmaps" not in synthetic(values[:2], beta="1,2", rho="0:1").figures()


def test_axes_and_legends_are_in_words():
    axes = {"evaluators": "2,3", "clusters.benign.mu_a": "0,1"}
    result = synthetic(noise(2, 2, 3), preset="level4", **axes)
    for kind in ("curves", "heatmaps"):
        assert {"Evaluators", "Mean signal (benign)"} <= texts(result.plot(kind=kind))
    over_time = evocore.sweep(rho="0,1", trajectories=True, **SMALL).plot(kind="trajectories")
    assert "Correlation ρ" in texts(over_time)


def test_further_axes_get_rows_or_are_averaged_by_replicate():
    # Every axis but beta has an effect.
    values = noise(5, 6, 7, 2, 10) + np.indices((6, 7, 2, 1)).sum(axis=0)
    axes = {"beta": "1:5:1", "mutation_rate": "0:0.5:0.1", "rho": "0:0.6:0.1", "questions": "5,9"}
    result = synthetic(values, **axes)
    figure = result.plot("fitness", kind="heatmaps")
    np.testing.assert_allclose(figure.axes[1].images[0].get_array(), values.mean((0, 4))[..., 1])
    assert figure.axes[0].images[0].get_clim() == figure.axes[1].images[0].get_clim()
    widths = result.plot("fitness", kind="uncertainty").axes[0].images[0].get_array()
    np.testing.assert_allclose(2 * widths[0, 0], np.ptp(interval(values[:, 0, 0, 0].mean(0))))
    panels = result.plot("fitness", kind="responses").axes
    assert panels[-1].get_xlabel() == "Selection pressure β"
    np.testing.assert_allclose(band_at(panels[-1], 1), interval(values[0].mean((0, 1, 2))))


@pytest.mark.parametrize("band", ["ci", "sd"])
def test_every_band_stays_within_its_metric_s_limits(band):
    rng = np.random.default_rng(0)
    points = {"beta": rng.uniform(1, 9, 60), "rho": rng.uniform(0, 1, 60)}
    figures = [
        synthetic([[0, 0, 0.5], [1, 1, 0.5]], rho="0,1").plot("deceptive_ratio", band=band),
        synthetic(rng.random((60, 1)) < 0.1, design=points).plot("deceptive_ratio", band=band),
        evocore.run(**SMALL | {"rho": 0.999}).plot("deceptive_ratio", band=band),
    ]
    for figure in figures:
        heights = figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
        assert heights.min() == 0 < heights.max() <= 1


def test_a_yes_or_no_gets_wilson_s_interval():
    result = synthetic([[-1] * 10, [1] * 3 + [-1] * 7], rho="0,1")
    panel = result.assign(good=lambda runs: runs.fitness > 0).plot("good").axes[0]
    for rho, count in ((0, 0), (1, 3)):
        wilson = stats.binomtest(count, 10).proportion_ci(method="wilson")
        np.testing.assert_allclose(band_at(panel, rho), wilson, atol=1e-9)


@pytest.mark.parametrize(
    ("runs", "independent", "copies"), [(1, True, 1), (6, False, 1), (1, True, 4)]
)
def test_the_bands_of_points_cover_the_mean_of_their_region(runs, independent, copies):
    """With one run each, with noise that all points share, and with values that are reused."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        beta, rho = rng.uniform(0, 1, (2, 200)).repeat(copies, axis=1)
        design = {"beta": beta, "rho": rho, "mu_v": rng.uniform(0, 1, len(beta))}
        shared = 0 if independent else 0.2 * rng.standard_normal(runs)
        values = rho[:, None] + shared + 0.1 * rng.standard_normal((len(beta), runs))
        result = synthetic(values, design=design, independent=independent)
        view = curve_view(result.experiment, "beta")
        table = Summariser(result.experiment, result.tables).summary("fitness", view)
        covered.append(((table.low < 0.5) & (table.high > 0.5)).mean())
    assert 0.91 < np.mean(covered) < 0.995


def test_log_infinite_and_named_levels():
    assert synthetic(noise(5, 3), beta="log:0.1:100:5").plot().axes[0].get_xscale() == "log"
    assert {"3", "∞"} <= texts(synthetic(noise(2, 3), noise_df="inf,3").plot())
    result = synthetic(noise(2, 2, 3), activation="sparse,similarity", noise_df="3,inf")
    for kind in ("curves", "heatmaps"):
        assert {"similarity", "∞"} <= texts(result.plot(kind=kind))


@pytest.mark.parametrize("look", [{}, {"size": (7, 5)}, {"kind": "heatmaps"}])
def test_each_panel_s_text_stays_within_its_own_tile(look):
    scenarios = {"a name that is long enough to wrap": {}, "other": {"rho": 0}}
    result = synthetic(1e4 * noise(2, 3, 4), "sweep", scenarios, beta="1,2,3")
    figure = result.plot("fitness,true_value,utility,tested_value", **look)
    figure.draw_without_rendering()
    for panel, (left, top, right, bottom) in zip(figure.axes, figure.tiles, strict=True):
        box = panel.get_tightbbox().transformed(figure.transFigure.inverted())
        assert left < box.x0 < box.x1 < right and top < 1 - box.y1 < 1 - box.y0 < bottom


def test_figures_of_a_run(run):
    figures = run.figures()
    assert " ".join(figures) == "trajectories pool lineages clusters extensions diagnostics"
    means = run.trajectories.groupby("generation")["true_value"].mean()
    np.testing.assert_allclose(figures["trajectories"].axes[1].lines[0].get_ydata(), means)
    held = run.pool.query("frequency > 0")[["value", "alignment"]].to_numpy()
    rings = figures["pool"].axes[0].collections[0].get_offsets()
    assert sorted(rings.tolist()) == sorted(held.tolist())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("axes", [{}, {"beta": "1,2"}, {"beta": "1,2", "rho": "0,1"}])
def test_one_run_and_missing_values_draw_without_warnings(axes):
    result = evocore.sweep(generations=2, runs=1, **axes)
    assert png(result.plot("fitness,fixation_generation"), dpi=30)[1:4] == b"PNG"


def test_existing_axes_are_drawn_on_and_their_figure_is_left_alone(run, named):
    figure = Figure(figsize=(5, 4))
    left, right = figure.subplots(1, 2)
    assert run.plot("fitness", ax=left) is named.plot("fitness", ax=right) is figure
    assert left.lines and right.lines and figure.axes == [left, right]
    assert (figure.get_supxlabel(), *figure.get_size_inches()) == ("", 5, 4)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"metrics": "fitnes"}, "Did you mean 'fitness'"),
        ({"kind": "heatmap"}, "Did you mean 'heatmaps'"),
        ({"kind": "heatmaps"}, "two swept parameters"),
        ({"kind": "trajectories"}, "trajectories=True"),
        ({"band": "se"}, "ci, sd"),
        ({"x": "rho"}, "beta"),
        ({"metrics": "fitness,utility", "ax": Figure().add_subplot()}, "must hold 2"),
    ],
)
def test_a_plot_that_cannot_be_drawn_is_explained(keywords, words):
    with pytest.raises(evocore.InputError, match=words):
        synthetic(noise(2, 3), beta="1,2").plot(**keywords)


def test_global_settings_are_left_alone(run, tmp_path):
    before = dict(matplotlib.rcParams.copy())
    figure = run.plot(kind="pool")
    figure.savefig(tmp_path / "pool.pdf")
    assert b"/Type3" not in (tmp_path / "pool.pdf").read_bytes()
    assert figure._repr_png_()[1:4] == b"PNG" and figure.canvas.manager is None
    assert dict(matplotlib.rcParams.copy()) == before


def test_names_are_never_mathtext(named):
    for figure in (named.result.plot("fitness", kind="trajectories"), named.plot("share_$a_{$")):
        figure.savefig(io.BytesIO(), dpi=30)
        assert set(NAMES[1:4]) <= texts(figure)


def test_comparison_shows_each_difference_and_interval(named):
    panel = named.plot("fitness").axes[0]
    rows = named.table.query("metric == 'fitness'")
    ends = [segment[:, 0] for segment in panel.collections[0].get_segments()]
    np.testing.assert_allclose(ends, rows[["ci_low", "ci_high"]])


def test_threshold_marks_the_crossing():
    values = np.linspace(0, 1, 11)[:, None] + 0.01 * noise(11, 10)
    found = evocore.threshold(synthetic(values, rho="0:1"), where="fitness=0.45")
    _, bar, circle, _ = found.plot().axes[0].lines
    assert circle.get_xydata().tolist() == [[found.estimate, 0.45]]
    assert list(bar.get_xdata()) == [found.ci_low, found.ci_high]


@pytest.mark.parametrize(
    ("beta", "names"),
    [("log:1:2:3", "1 1.41421 2"), ("1,1.0000001,2", "1 1.0000001 2")],
)
def test_the_overview_rounds_levels_but_keeps_them_apart(beta, names):
    assert synthetic(noise(3, 3), beta=beta).overview().columns["beta"] == names.split()


def test_summary_and_display(run, named):
    summary = run.summary("fitness")
    assert summary["fitness_mean"].item() == pytest.approx(run.runs["fitness"].mean())
    assert "true_value_mean" not in summary
    assert run.summary(trajectories=True)["generation"].tolist() == list(range(8))
    assert "share_benign" in repr(run)
    assert "&lt;b&gt;x" in named.result._repr_html_() and "<b>x" in repr(named.result)


def test_the_report_in_a_browser(named, tmp_path):
    page = rendered(evocore.report(named.save(tmp_path / "c", plot=False)), width=390)
    assert page["images"] and (page["broken"], page["outside"]) == (0, [])
    assert all(name in page["text"] for name in NAMES)
    assert named.plot().get_label() in page["text"] and page["images"] >= len(named.plot().axes)
    assert not page["scripts"] and "b" not in page["tags"] and not page["overflow"]


def test_a_column_s_name_stays_text_in_a_stacked_table():
    name = '"><b>x & ' + "y" * 50
    table = ElementTree.fromstring(as_html({name: [1]}))
    assert (table.get("class"), table.find(".//td").get("data-column")) == ("wide", name)


def test_a_report_needs_no_numba(tmp_path):
    folder = synthetic(noise(2, 3), beta="1,2").save(tmp_path / "s")
    code = "import evocore, sys; evocore.report(sys.argv[1]); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, folder]).returncode == 0


def test_a_point_is_not_drawn_against_a_parameter_that_its_rule_ignores():
    design = {"selection": ["best_of", "top", "best_of"], "best_of": [2, None, 16]}
    result = evocore.sweep(design=design, runs=2, generations=2, population=10)
    figure = result.plot("fitness", x="best_of")
    assert {x for line in figure.axes[0].lines for x in line.get_xdata()} == {2, 16}
    assert "left out" in figure.get_label()
