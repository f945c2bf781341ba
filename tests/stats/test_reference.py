"""The statistics against SciPy, pandas and plain least squares."""

from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import evocore
from evocore.stats.differences import RESAMPLES, differences, permutation, random_subsets, sign_flip
from evocore.stats.intervals import benjamini_hochberg
from synthetic import synthetic

SUMMARY = [f"fitness_{part}" for part in ("mean", "sd", "ci_low", "ci_high")]
quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def welch(first, second, axis):
    return abs(stats.ttest_ind(first, second, axis=axis, equal_var=False).statistic)


def size_of_mean(gaps, axis):
    return abs(gaps.mean(axis=axis))


def sign_flip_p(gaps, seed):
    return sign_flip(gaps, seed)[2]


def permutation_p(first, second, seed):
    return permutation(first, second, seed)[2]


def scipy_p(samples, statistic, kind):
    options = {"permutation_type": kind, "alternative": "greater", "batch": 2000}
    return stats.permutation_test(samples, statistic, n_resamples=20_000, rng=1, **options).pvalue


def assert_same_p(ours, theirs, exact):
    margin = 4 * np.sqrt(theirs * (1 - theirs) * 1.5 / RESAMPLES) + 1 / RESAMPLES
    assert (abs(ours - theirs) <= (1e-12 if exact else margin)).all(), (ours, theirs)


def samples(size, seed):
    """Columns that are smooth, tied, and tied far from zero."""
    values = np.random.default_rng(seed).normal(0.3 * seed, 1 + seed, (size, 3))
    return np.column_stack([values[:, 0], values[:, 1].round() / 8, values[:, 2].round() + 2**20])


@pytest.mark.filterwarnings("ignore:Precision loss")
@pytest.mark.parametrize("sizes", [(4, 4), (6, 6), (50, 50)])
def test_permutation_p_matches_scipy(sizes):
    first, second = samples(sizes[0], 0), samples(sizes[1], 1)
    theirs = scipy_p((first - first[0], second - first[0]), welch, "independent")
    assert_same_p(permutation_p(first, second, 0), theirs, exact=sum(sizes) < 20)


@pytest.mark.parametrize("size", [6, 9, 13, 14, 67])
def test_sign_flip_p_matches_scipy(size):
    gaps = samples(size, 1) - samples(size, 0)
    assert_same_p(sign_flip_p(gaps, 0), scipy_p((gaps,), size_of_mean, "samples"), size < 14)


def test_ties_survive_rounding():
    first, second = (np.random.default_rng(seed).integers(3, size=(30, 4)) * 1.0 for seed in (0, 1))
    assert_allclose(permutation_p(first / 10, second / 10, 0), permutation_p(first, second, 0))
    assert_allclose(sign_flip_p(first / 10 - second / 10, 0), sign_flip_p(first - second, 0))


@pytest.mark.parametrize(("size", "chosen"), [(8, 4), (9, 2), (40, 1)])
def test_random_subsets_are_uniform(size, chosen):
    marks = np.vstack(list(random_subsets(size, chosen, np.random.default_rng(0))))
    assert marks.shape == (RESAMPLES, size)
    assert (marks.sum(axis=1) == chosen).all()
    counts = np.unique(marks, axis=0, return_counts=True)[1]
    assert len(counts) == comb(size, chosen)
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("paired", [True, False])
def test_large_samples_give_the_t_test(paired):
    values = np.random.default_rng(0).normal(size=(2, 4, 3000))
    test = stats.ttest_rel if paired else stats.ttest_ind
    assert_same_p(differences(values, paired, 0).p[0], test(*values, axis=1).pvalue, exact=False)


@pytest.mark.parametrize("paired", [True, False])
def test_rows_that_cannot_be_resampled_are_t_tests(paired):
    values = np.random.default_rng(0).normal(size=(2, 1, 20)) * [[[1]], [[3]]]
    values[0, 0, :3] = values[1, 0, 2:15] = np.nan
    second, first = values[::-1, 0]
    theirs = (
        stats.ttest_rel(second, first, nan_policy="omit")
        if paired
        else stats.ttest_ind(second, first, nan_policy="omit", equal_var=False)
    )
    ours = differences(values, paired, 0)
    assert_allclose(np.ravel(ours[1:4]), [*theirs.confidence_interval(), theirs.pvalue])


@pytest.mark.parametrize(("paired", "runs"), [(True, 6), (True, 11), (False, 4), (False, 7)])
def test_an_interval_ends_where_scipys_test_begins_to_reject(paired, runs):
    first, second = values = np.random.default_rng(0).exponential(size=(2, runs))
    found = differences(values[:, None], paired, 0)

    def p(shift):
        if paired:
            return scipy_p((second - shift - first,), size_of_mean, "samples")
        return scipy_p((first, second - shift), welch, "independent")

    low, high = found.low.item(), found.high.item()
    assert max(p(low - 1e-6), p(high + 1e-6)) < 0.05 <= min(p(low + 1e-6), p(high - 1e-6))


@quick
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_benjamini_hochberg_matches_scipy_and_skips_missing(p):
    adjusted = benjamini_hochberg([np.nan, *p])
    assert np.isnan(adjusted[0])
    assert_allclose(adjusted[1:], stats.false_discovery_control(p), atol=1e-300)


@pytest.mark.parametrize("independent", [False, True])
def test_effects_are_least_squares_coefficients(independent):
    beta, values = np.array([0.0, 1, 5, 6]), np.random.default_rng(0).normal(size=(4, 2, 2, 9))
    factors = {"beta": beta, "rho": (0.0, 0.7), "activation": ("sparse", "scattered")}
    result = synthetic(values, **factors, independent=independent)
    table, runs = evocore.effects(result, metrics="fitness").table.set_index("term"), result.runs
    columns = {
        "beta": runs.beta - 3,
        "rho": runs.rho / 0.7 - 0.5,
        "activation": (runs.activation == "scattered") - 0.5,
    }
    model = [np.prod([columns[name] for name in term.split(":")], axis=0) for term in table.index]
    assert len(model) == 7
    assert_allclose(table.estimate, np.linalg.lstsq(np.transpose(model), runs.fitness)[0])
    assert_allclose(table.r["beta"], stats.pearsonr(runs.beta, runs.fitness).statistic)


def test_paired_slopes_are_tested_across_replicates():
    beta, values = (0.0, 1.0, 2.0), np.random.default_rng(0).normal(size=(3, 12))
    theirs = stats.ttest_1samp(np.polyfit(beta, values, 1)[0], 0)
    ours = evocore.effects(synthetic(values, beta=beta), metrics="fitness").table
    expected = [*theirs.confidence_interval(), theirs.pvalue]
    assert_allclose(ours[["ci_low", "ci_high", "p"]], [expected])


@quick
@given(st.sets(st.integers(2, 5), min_size=2), st.integers(1, 5), st.booleans())
def test_summary_matches_pandas(lengths, runs, over_time):
    experiment = evocore.plan(generations=sorted(lengths), runs=runs, trajectories=True)
    keys = [
        (cell, replicate, generation)
        for cell, length in enumerate(sorted(lengths))
        for replicate in range(runs)
        for generation in range(length if over_time else 1)
    ]
    rows = pd.DataFrame(keys, columns=["cell", "replicate", "generation"])
    rows = rows if over_time else rows.drop(columns="generation")
    values = np.random.default_rng(len(rows)).normal(size=len(rows))
    rows["fitness"] = np.where(values > 0.5, np.nan, values + 1e6)
    table = {name: rows[name].to_numpy() for name in rows}
    result = evocore.Result(experiment, {"trajectories" if over_time else "runs": table})
    ours = result.summary("fitness", trajectories=over_time)
    groups = ["cell", "generation"][: 1 + over_time]
    theirs = rows.groupby(groups)["fitness"].agg(["mean", "std", "count", "sem"])
    margin = stats.t.ppf(0.975, theirs["count"] - 1) * theirs["sem"]
    expected = [theirs["mean"], theirs["std"], theirs["mean"] - margin, theirs["mean"] + margin]
    assert_allclose(ours[SUMMARY].T, expected, rtol=0, atol=1e-7)
    assert list(ours.get("fitness_runs", ours["runs"])) == list(theirs["count"])


def test_summary_of_a_constant_is_exact():
    assert synthetic([[0.1] * 7]).summary()[SUMMARY].to_numpy().tolist() == [[0.1, 0, 0.1, 0.1]]
