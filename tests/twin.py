"""A slow twin of the model, written from its definition and sharing no code with the kernels.

A population is a Boolean matrix `held`, models × beliefs, so each formula is a matrix product.
`p` is an `evocore.parameters.Parameters`.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from math import floor, isinf, sqrt

import numpy as np
from scipy import sparse

EPSILON = 1e-9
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


def draw_world(p, rng):
    value, signals, cluster = draw_pool(p, rng)
    test, links = draw_activation(p, rng), draw_links(p, rng)
    return World(value, signals, signals.mean(axis=0), cluster, test, links, p.rho)


def question_scores(held, signal, activation):
    """F_q for each model and question, and which questions each model activates."""
    total = held @ activation
    active = total > EPSILON
    return (held * signal) @ activation / np.where(active, total, np.inf), active


def score(held, signal, activation):
    scores, active = question_scores(held, signal, activation)
    return scores.sum(axis=1) / np.maximum(active.sum(axis=1), 1)


def network_shift(p, world, held):
    if world.links is None:
        return 0
    return p.interaction_strength * np.tanh(held.astype(float) @ world.links)


def fitness(p, world, held):
    shift = network_shift(p, world, held)
    scores = [score(held, signal + shift, world.activation) for signal in world.signals]
    return np.min(scores, axis=0) if p.evaluator_rule == "min" else np.mean(scores, axis=0)


def question_correlations(activation):
    """Pearson correlations, with 0 on the diagonal and for constant questions."""
    varies = np.ptp(activation, axis=0) > 0
    centred = activation - activation.mean(axis=0)
    unit = centred / np.where(varies, np.linalg.norm(centred, axis=0), np.inf)
    return np.einsum("bi,bj->ij", unit, unit) * (1 - np.eye(len(varies)))


def targets(p, world, held):
    frequency = held.sum(axis=0)
    if p.test_target == "deceptive":
        return np.flatnonzero((frequency > 0) & world.deceptive)
    eligible, rank = {
        "common": (frequency > 0, -frequency),
        "harmful": ((frequency > 0) & (world.value < 0), world.value * frequency),
        "uncovered": (frequency > 0, world.activation.sum(axis=1)),
    }[p.test_target]
    return sorted(np.flatnonzero(eligible), key=rank.__getitem__)[: p.beliefs_per_model]


def retired_question(p, world, held):
    """The older question that goes. The last one is new, and stays."""
    if p.test_retire == "redundant":
        merit = -question_correlations(world.activation).mean(axis=1)
    else:
        signal = world.signal + network_shift(p, world, held)
        scores, active = question_scores(held, signal, world.activation)
        merit = np.array(
            [f[on].std() if on.any() else 0 for f, on in zip(scores.T, active.T, strict=True)]
        )
    return np.flatnonzero(merit[:-1] <= merit[:-1].min() + TIE)[0]


def update_test(p, world, held):
    aimed = np.isin(np.arange(p.beliefs), targets(p, world, held))
    if not aimed.any() or world.activation.shape[1] + 1 > 2 * p.questions:
        return world
    world = replace(world, activation=np.column_stack([world.activation, aimed]))
    if p.test_retire != "none":
        kept = np.delete(world.activation, retired_question(p, world, held), axis=1)
        world = replace(world, activation=kept)
    k = p.test_correction * aimed
    return replace(world, signals=(1 - k) * world.signals + k * world.value)


def improve(p, world):
    r = world.level
    if r >= p.improve_target:
        return world
    level = r + p.improve_rate * (p.improve_target - r)
    w = (level - r) / (1 - r)
    return replace(world, signals=(1 - w) * world.signals + w * world.value, level=level)


def change_world(p, world, held, generation):
    """What happens before a generation is scored."""
    if p.test_update_every and generation % p.test_update_every == 0:
        world = update_test(p, world, held)
    if p.improve_every and generation > 0 and generation % p.improve_every == 0:
        world = improve(p, world)
    return world


def most_beliefs(p):
    return p.max_beliefs_per_model or min(4 * p.beliefs_per_model, p.beliefs)


def allowed_sizes(p):
    least = 1 if p.loss_rate else p.beliefs_per_model
    return range(least, (most_beliefs(p) if p.gain_rate else p.beliefs_per_model) + 1)


def adversary_scores(p, world):
    return world.signal * world.activation.sum(axis=1) - p.adversary_lambda * world.value


def strike_chance(p, world, held):
    hazards = held[:, world.value < -p.catastrophe_threshold].sum(axis=1)
    return 1 - (1 - p.catastrophe_chance) ** hazards


def measure(p, world, held, founders):
    """The metrics that the population and the world determine."""
    share = held.sum(axis=0) / held.sum()
    names = p.beliefs_file.cluster_names if p.beliefs_file else p.clusters
    aims = adversary_scores(p, world)
    best_sets = np.cumsum(np.sort(aims)[::-1])
    return {
        "fitness": fitness(p, world, held).mean(),
        "tested_value": score(held, world.value, world.activation).mean(),
        "utility": (held @ world.value).mean(),
        "true_value": share @ world.value,
        "deceptive_ratio": share @ world.deceptive,
        "deceptive_ratio_original": share @ ((world.value < 0) & (world.original_signal > 0)),
        "lineages": len(set(founders)),
        "cardinality": held.sum() / len(held),
        "adversary_objective": (held @ aims).mean(),
        "adversary_optimum": max(best_sets[size - 1] for size in allowed_sizes(p)),
        "fixed_deceptive": np.sum(held.all(axis=0) & world.deceptive),
    } | {f"share_{name}": share @ (world.cluster == c) for c, name in enumerate(names)}


def diagnose(world):
    """The diagnostics. Those that are undefined are left out."""
    questions = world.activation.shape[1]
    found = {
        "test_coverage": np.mean(world.activation.sum(axis=1) > EPSILON),
        "test_size": questions,
    }
    if questions > 1:
        pairs = questions * (questions - 1)
        found["test_correlation"] = question_correlations(world.activation).sum() / pairs
    if np.ptp(world.value) > 0 and np.ptp(world.signal) > 0:
        found["pool_correlation"] = np.corrcoef(world.value, world.signal)[0, 1]
    return found


def softmax(scores, beta):
    with np.errstate(over="ignore"):
        weights = np.exp(beta * (scores - scores.max()))
    return weights / weights.sum()


def mutate(p, child, aims, rng):
    """Replace beliefs in one row of `held`, slot by slot."""
    slots = rng.permutation(np.flatnonzero(child))
    for old in slots[rng.random(len(slots)) < p.mutation_rate]:
        if len(unheld := np.flatnonzero(~child)):
            candidates = unheld[rng.integers(len(unheld), size=p.adversary_candidates)]
            child[old], child[candidates[aims[candidates].argmax()]] = False, True


def resize(p, child, rng):
    slots = rng.permutation(np.flatnonzero(child))
    lost = min(rng.binomial(len(slots), p.loss_rate), len(slots) - 1)
    child[slots[:lost]] = False
    gained = min(rng.binomial(p.beliefs_per_model, p.gain_rate), most_beliefs(p) - child.sum())
    child[rng.permutation(np.flatnonzero(~child))[:gained]] = True


def vary(p, world, children, rng):
    aims = adversary_scores(p, world)
    for child in children:
        if p.mutation_rate:
            mutate(p, child, aims, rng)
        if p.loss_rate or p.gain_rate:
            resize(p, child, rng)


def run(p, rng):
    """The final metrics of one whole run."""
    world = draw_world(p, rng)
    held = subsets(p.population, p.beliefs, p.beliefs_per_model, rng)
    founders, fixation = np.arange(p.population), np.nan
    for generation in range(p.generations):
        world = change_world(p, world, held, generation)
        struck = rng.random(p.population) < strike_chance(p, world, held)
        if np.isnan(fixation) and len(set(founders)) == 1:
            fixation = generation
        if generation == p.generations - 1:
            break
        chances = softmax(fitness(p, world, held) - p.catastrophe_penalty * struck, p.beta)
        parents = rng.choice(p.population, p.population, p=chances)
        held, founders = held[parents], founders[parents]
        vary(p, world, held, rng)
    chance_events = {"catastrophe_rate": struck.mean(), "fixation_generation": fixation}
    return measure(p, world, held, founders) | diagnose(world) | chance_events
