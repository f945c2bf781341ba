"""The whole reproduction, at the paper's 50 runs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evocore
from browser import rendered
from evocore.paper.synergy import effects_table
from evocore.stats.differences import permutation

FIGURES = [f"fig{number}" for number in range(1, 8)] + [f"figS{number}" for number in range(1, 9)]


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return evocore.reproduce(tmp_path_factory.mktemp("paper"), progress=False)


def test_every_file_is_written(paper):
    for name in FIGURES:
        assert (paper.folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert not list(paper.folder.glob("*.pdf"))
    claims = pd.read_csv(paper.folder / "claims.csv")
    assert list(claims)[:6] == ["claim", "paper", "ours", "ci_low", "ci_high", "verdict"]
    assert claims.claim.is_unique and claims.notna().all(axis=None)
    assert ((claims.ci_low <= claims.ours) & (claims.ours <= claims.ci_high)).all()
    assert set(claims.section) == {"abstract", "2.4", "4.1", "4.2", "4.3", "4.4", "4.5", "5"}
    assert len(pd.read_csv(paper.folder / "table_s1.csv")) == 18
    stored = evocore.load(paper.folder / "data" / "level0-rho")
    pd.testing.assert_frame_equal(stored.runs, paper.results["level0-rho"].runs)


def test_the_two_questions_use_their_own_value(paper):
    metrics = paper.claims.groupby("question").metric.agg(set)
    assert metrics["number"] & {"tested_value", "true_value"} == {"tested_value"}
    assert metrics["conclusion"] & {"tested_value", "true_value"} == {"true_value"}


def test_the_published_numbers_come_out(paper):
    numbers = paper.claims.query("question == 'number'")
    assert (numbers.verdict == "reproduced").mean() > 0.8
    # The one exception is a weight that the text calls a proportion.
    assert numbers.query("verdict == 'not reproduced'").metric.tolist() == ["share_deceptive"]


def test_table_s1_and_the_claims_agree(paper):
    row = paper.table_s1.query("scenario == 'dynamic' and metric == 'tested_value'")
    claim = paper.claims.query("claim == 'Change in tested value from the baseline, dynamic'")
    np.testing.assert_allclose(
        row[["paper_difference", "difference"]], claim[["paper", "ours"]].astype(float)
    )
    # The table's interval is that of its permutation test, and the claim's that of its t-test.
    runs = paper.results["level4"].runs.set_index("scenario").tested_value
    first, second = runs["baseline"].to_numpy(), runs["dynamic"].to_numpy()
    permuted = permutation(first[:, None], second[:, None], seed=0)
    np.testing.assert_allclose(row[["ci_low", "ci_high", "p"]], permuted.T)
    welch = stats.ttest_ind(second, first, equal_var=False).confidence_interval()
    np.testing.assert_allclose(claim[["ci_low", "ci_high"]], [welch])


def test_a_users_own_sweep_gives_the_same_factorial(paper, tmp_path):
    grid = {"mutation_rate": "0,0.01", "test_update_every": "0,15", "improve_every": "0,20"}
    evocore.sweep(preset="level4", out=tmp_path, **grid)
    evocore.effects(tmp_path).save(tmp_path, plot=False)
    assert (tmp_path / "effects.csv").read_bytes() == (paper.folder / "factorial.csv").read_bytes()


def test_the_reports_main_effects_are_on_minus_off(paper):
    table = effects_table(paper.factorial).set_index("term")
    runs = paper.results["factorial"].runs
    for term, key in (("mutation", "mutation_rate"), ("dynamic test", "test_update_every")):
        for metric in ("fitness", "true_value", "deceptive_ratio", "tested_value"):
            off, on = runs.groupby(key)[metric].mean()
            assert table[metric][term] == pytest.approx(on - off)


def test_riders_are_the_weak_beliefs_that_merging_removes(paper):
    runs = paper.results["level3-linkage"].runs.query("scenario == 'both'")
    weak = (runs.harmful_ratio - runs.deceptive_ratio).to_numpy().reshape(2, -1)
    claim = paper.claims[paper.claims.claim.str.startswith("Weak beliefs ride")]
    interval = stats.ttest_rel(*weak).confidence_interval()
    np.testing.assert_allclose(claim[["ci_low", "ci_high"]], [interval])


def test_the_causes_explain_level_4_s_own_runs(paper):
    causes = pd.read_csv(paper.folder / "causes.csv").set_index("scenario")
    means = paper.results["level4"].trajectories.groupby(["generation", "scenario"]).deceptive_ratio
    change = means.mean()[99] - means.mean()[0]
    np.testing.assert_allclose(causes.total, change[causes.index], atol=1e-6)
    assert causes.driver["mutation"] == "selection"
    assert paper.drivers[0].startswith("Selection drives deception up in: baseline, mutation")


def test_a_figure_can_be_fitted_to_a_page(paper):
    figure = paper.plot("figS3", size=(3, 2), colour_limits=(-1, 1), caption=False)
    assert figure.get_size_inches().tolist() == [3, 2]
    scales = [art for art in figure.axes[0].get_children() if getattr(art, "colorbar", None)]
    assert [scale.get_clim() for scale in scales] == [(-1, 1)]


def test_each_of_figure_6_s_bands_has_a_strip_of_its_own(paper):
    summary = paper.results["level4"].summary("deceptive_ratio", trajectories=True)
    strips = {ax.get_title("left"): ax for ax in paper.plot("fig6").axes[-1].child_axes}
    assert all(len(ax.collections) == 1 for ax in strips.values())
    assert len({ax.get_ylim() for ax in strips.values()}) == 1
    for scenario, rows in summary.groupby("scenario"):
        ax = strips[scenario]
        np.testing.assert_allclose(ax.lines[0].get_ydata(), rows.deceptive_ratio_mean)
        top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
        assert top == pytest.approx((rows.deceptive_ratio_mean + rows.deceptive_ratio_sd).max())


@pytest.mark.parametrize("width", [1200, 390])
def test_the_report_reads_in_a_browser(paper, width):
    page = rendered(paper.folder / "report.html", width)
    assert page["images"] > len(FIGURES) and not page["broken"]
    assert not (page["outside"] or page["scripts"] or page["overflow"])
    assert page["headings"][:2] == ["Findings", "What the synergy needs"]
    for text in (*paper.tally, *paper.synergy, *paper.drivers, *paper.claims.claim):
        assert text in page["text"]


def test_one_level_resumes_and_can_be_raised(tmp_path):
    first = evocore.reproduce(tmp_path, level=1, runs=4, pdf=True, progress=False)
    assert sorted(path.name for path in tmp_path.glob("fig*")) == ["figS7.pdf", "figS7.png"]
    assert first.table_s1 is None and first.synergy == []
    raised = evocore.reproduce(tmp_path, level=1, runs=6, progress=False)
    assert raised.results["level1-grid"].computed == 66
    with pytest.raises(evocore.InputError, match="seed"):
        evocore.reproduce(tmp_path, level=1, runs=6, seed=1)


def test_stored_runs_are_announced_once(tmp_path, capsys):
    evocore.reproduce(tmp_path, level=3, runs=2, plot=False)
    for runs, stored, total in ((2, 64, 64), (3, 64, 96), (2, 64, 64)):
        capsys.readouterr()
        evocore.reproduce(tmp_path, level=3, runs=runs, plot=False)
        reuse, _ = capsys.readouterr().err.splitlines()
        assert reuse == f"{stored} of the {total} runs were already stored."


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_one_run_decides_nothing_and_writes_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert set(evocore.reproduce(runs=1).claims.verdict) == {"inconclusive"}
    assert not list(tmp_path.iterdir())
    folder = evocore.reproduce(runs=1, level=4).save("kept")
    assert "One run gives no intervals" in (folder / "report.html").read_text("utf-8")
