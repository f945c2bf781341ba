"""The closed forms against numerical integration and direct sampling."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from evocore import InputError, theory

means = st.sampled_from([0.0, -0.7, 0.1, 2.0])


def test_a_zero_mean_cluster_follows_the_arcsine():
    rho = np.linspace(-1, 1, 21)
    assert_allclose(theory.deceptive_share(rho), 1 / 4 - np.arcsin(rho) / (2 * np.pi), atol=1e-15)


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.floats(-0.99, 0.99), means, means)
def test_any_cluster_matches_integration(rho, mu_v, mu_a):
    def density(z):
        return stats.norm.pdf(z) * stats.norm.cdf((mu_a / 0.3 + rho * z) / np.sqrt(1 - rho**2))

    ours = theory.deceptive_share(rho, mu_v=mu_v, mu_a=mu_a, sigma_v=0.5, sigma_a=0.3)
    assert ours == pytest.approx(integrate.quad(density, -12, -mu_v / 0.5)[0], abs=1e-7)


def test_degenerate_clusters():
    assert_allclose(
        theory.deceptive_share(0.5, mu_v=[-1, 0, 1], sigma_v=0), [0.5, 0, 0], atol=1e-15
    )
    assert theory.deceptive_share(1, mu_v=-1, mu_a=1) == pytest.approx(0.6826895)
    assert theory.deceptive_share(-1, mu_v=-1) == pytest.approx(0.5)


def test_a_mixture_is_the_weighted_sum():
    cdf = stats.norm.cdf
    own = [cdf(-1.4) * cdf(7 / 3), cdf(-0.2) * cdf(2 / 3), cdf(1.4) * cdf(7 / 3)]
    assert theory.pool_deceptive_share(preset="level2") == pytest.approx(
        np.dot([0.3, 0.3, 0.4], own)
    )
    rescaled = theory.pool_deceptive_share(preset="level2", deceptive_share=0.1)
    assert rescaled == pytest.approx(np.dot([0.45, 0.45, 0.1], own))
    assert theory.pool_deceptive_share() == pytest.approx(1 / 6)


def test_a_panel_matches_sampling():
    value, shared, *own = np.random.default_rng(0).normal(size=(6, 200_000))
    signal = 0.6 * value + 0.8 * (np.sqrt(0.3) * shared + np.sqrt(0.7) * np.mean(own, axis=0))
    sampled = np.corrcoef(value, signal)[0, 1]
    assert theory.panel_correlation(0.6, 4, 0.3) == pytest.approx(sampled, abs=0.005)


def test_the_simple_forms():
    assert_allclose(theory.selection_gain([0, 1], [0, np.log(3), 1e308]), [0, 0.25, 0.5])
    assert_allclose(theory.heterozygosity([0, 2], 4), [1, 9 / 16])
    assert theory.fixation_probability(4) == 0.25
    assert theory.expected_tested_value(0.4, 0.5, sigma_v=3, sigma_a=2) == pytest.approx(0.3)
    assert_allclose(theory.equilibrium_cardinality(50, [0.02, 0], [0.01, 0]), [100, 50])


def test_bad_input_is_refused():
    with pytest.raises(InputError, match=r"rho = 1\.5"):
        theory.deceptive_share([0, 1.5])
    with pytest.raises(InputError, match="Gaussian"):
        theory.pool_deceptive_share(noise_df=3)
