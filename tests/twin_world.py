"""The twin's pool, test and network, and how they are drawn. `twin.py` has the rest."""

from dataclasses import dataclass
from fractions import Fraction
from math import floor, isinf, sqrt

import numpy as np
from scipy import sparse

TIE = 1e-12


@dataclass(frozen=True)
class World:
    value: np.ndarray
    signals: np.ndarray  # evaluators × beliefs
    original_signal: np.ndarray
    cluster: np.ndarray
    activation: np.ndarray  # beliefs × questions, oldest first
    links: np.ndarray | None
    level: float  # of the improving evaluator
    holdout: np.ndarray | None = None

    @property
    def signal(self):
        mean = self.signals.mean(axis=0)
        cancels = abs(mean) < TIE * abs(self.signals).max(axis=0)
        return np.where(cancels, 0, mean)

    @property
    def deceptive(self):
        return (self.value < 0) & (self.signal > 0)


def decimal(number):
    """The number as it was typed, so that 0.29 × 100 is 29."""
    return Fraction(str(number))


def cluster_sizes(p):
    shares = {name: decimal(cluster.share) for name, cluster in p.clusters.items()}
    if p.deceptive_share is not None:
        others = sum(shares.values()) - shares["deceptive"]
        scale = (1 - decimal(p.deceptive_share)) / others
        shares = {name: share * scale for name, share in shares.items()}
        shares["deceptive"] = decimal(p.deceptive_share)
    quotas = [share * p.beliefs for share in shares.values()] or [p.beliefs]
    sizes = [floor(quota) for quota in quotas]
    by_remainder = sorted(range(len(sizes)), key=lambda c: sizes[c] - quotas[c])
    for c in by_remainder[: p.beliefs - sum(sizes)]:
        sizes[c] += 1
    return sizes


def rescale(p, scores, zero):
    zero = {None: 0, "mean": scores.mean(), "median": np.median(scores)}.get(zero, zero)
    return (scores - zero) / (scores.std() if p.standardise else 1)


def draw_pool(p, rng):
    """Values, each evaluator's signals, and clusters."""
    if table := p.beliefs_file:
        columns = dict(zip(table.judges, table.scores, strict=True))
        panel = (
            [p.alignment_column] if p.alignment_column in columns else p.alignment_column.split("+")
        )
        signals = [rescale(p, columns[judge], p.alignment_zero) for judge in sorted(panel)]
        return rescale(p, table.value, p.value_zero), np.array(signals), table.cluster

    def errors(*shape):
        if isinf(p.noise_df):
            return rng.normal(size=shape)
        return rng.standard_t(p.noise_df, shape) * sqrt((p.noise_df - 2) / p.noise_df)

    values, signals, sizes = [], [], cluster_sizes(p)
    for own, size in zip(p.clusters.values() or [p], sizes, strict=True):
        rho = p.rho if own.rho is None else own.rho
        z1, z2 = rng.normal(size=size), errors(1, size)
        if p.evaluators > 1:
            c = p.evaluator_agreement
            z2 = sqrt(c) * z2 + sqrt(1 - c) * errors(p.evaluators, size)
        values.append(own.mu_v + own.sigma_v * z1)
        signals.append(own.mu_a + own.sigma_a * (rho * z1 + sqrt(1 - rho**2) * z2))
    return np.hstack(values), np.hstack(signals), np.repeat(range(len(sizes)), sizes)


def subsets(rows, columns, size, rng):
    """In each row, `size` distinct, uniformly chosen columns."""
    return rng.permuted(np.tile(np.arange(columns) < size, (rows, 1)), axis=1)


def draw_activation(p, rng):
    beliefs, questions = shape = p.beliefs, p.questions
    if given := p.activation_file:
        test = sparse.csr_array((given.strength, given.question, given.starts), shape).toarray()
    elif p.activation == "sparse":
        test = subsets(*shape, max(1, floor(decimal(p.density) * questions)), rng)
    elif p.activation == "similarity":
        d = p.embedding_dim
        dot = rng.normal(0, d**-0.5, (beliefs, d)) @ rng.normal(0, d**-0.5, (d, questions))
        noise = rng.normal(0, p.activation_noise, shape)
        strength = np.clip(1 / (1 + np.exp(-p.similarity_scale * dot)) + noise, 0, 1)
        test = strength * (rng.random(shape) < p.density)
    elif p.activation == "correlated":
        base, fresh = rng.random((beliefs, 1)) < p.density, rng.random(shape) < p.density
        test = np.where(rng.random(shape) < sqrt(p.question_correlation), base, fresh)
    else:
        sure = floor(decimal(p.guaranteed) * beliefs)
        more = max(0, floor(decimal(p.density) * beliefs * questions) - sure)
        test = np.zeros(shape)
        test[np.arange(sure), rng.integers(questions, size=sure)] = 1
        test[rng.integers(beliefs, size=more), rng.integers(questions, size=more)] = 1
    visible = subsets(1, beliefs, round(decimal(p.coverage) * beliefs), rng).T
    return test * visible.astype(float)


def draw_links(p, rng):
    if p.interaction_strength == 0:
        return None
    shape = p.beliefs, p.beliefs
    linked = rng.random(shape) * (p.beliefs - 1) < p.interaction_links
    upper = np.triu(linked * rng.normal(size=shape), 1)
    return upper + upper.T


def draw_world(p, rng, holdout=False):
    value, signals, cluster = draw_pool(p, rng)
    test, links = draw_activation(p, rng), draw_links(p, rng)
    second = draw_activation(p, rng) if holdout else None
    return World(value, signals, signals.mean(axis=0), cluster, test, links, p.rho, second)
