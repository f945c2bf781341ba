"""A slow twin of the model, written from its definition and sharing no code with the kernels.

A population is a Boolean matrix `held`, models × beliefs, so each formula is a matrix product.
`p` has every parameter as an attribute. `twin_world.py` draws the pool and the test.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from twin_world import TIE, draw_world, subsets

EPSILON = 1e-9
HEADLINE = ("fitness", "true_value", "deceptive_ratio")
CAUSES = [[f"{z}_by_{c}" for z in HEADLINE] for c in ("selection", "drift", "variation", "test")]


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
    if aimed.any() and world.activation.shape[1] < 2 * p.questions:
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
    found = {
        "fitness": fitness(p, world, held).mean(),
        "tested_value": score(held, world.value, world.activation).mean(),
        "utility": (held @ world.value).mean(),
        "true_value": share @ world.value,
        "deceptive_ratio": share @ world.deceptive,
        "deceptive_ratio_original": share @ ((world.value < 0) & (world.original_signal > 0)),
        "harmful_ratio": share @ (world.value < 0),
        "hidden_share": share @ (world.activation.sum(axis=1) <= EPSILON),
        "lineages": len(set(founders)),
        "cardinality": held.sum() / len(held),
        "adversary_objective": (held @ aims).mean(),
        "adversary_optimum": max(best_sets[size - 1] for size in allowed_sizes(p)),
        "fixed_deceptive": np.sum(held.all(axis=0) & world.deceptive),
        "majority_deceptive": np.sum((2 * held.sum(axis=0) >= len(held)) & world.deceptive),
    }
    if world.holdout is not None:
        found["holdout_fitness"] = fitness(p, replace(world, activation=world.holdout), held).mean()
    return found | {f"share_{name}": share @ (world.cluster == c) for c, name in enumerate(names)}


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


def chances(p, scores, tie=TIE):
    """Each model's chance to be a parent."""
    if p.selection == "softmax":
        return softmax(scores, p.beta)
    ordered = np.sort(scores)
    below, up_to = ordered.searchsorted(scores - tie), ordered.searchsorted(scores + tie, "right")
    g = np.array([below, up_to]) / len(scores)
    s = p.top_share
    lower, upper = g**p.best_of if p.selection == "best_of" else np.maximum(g - 1 + s, 0) / s
    return (upper - lower) / (up_to - below)


def information(chance):
    return special.xlogy(chance, len(chance) * chance).sum()


def headline(world, held, scores, weights=None):
    """The metrics in `HEADLINE`, over weighted models whose fitness is `scores`."""
    weights = np.ones(len(held)) if weights is None else weights
    share = weights @ held / (weights @ held).sum()
    return np.array(
        [np.average(scores, weights=weights), share @ world.value, share @ world.deceptive]
    )


def merge(one, other, rng):
    child = one & other
    child[rng.permutation(np.flatnonzero(one ^ other))[: one.sum() - child.sum()]] = True
    return child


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


def breed(p, world, held, parents, chance, rng):
    """The children of these first parents, and which of them are entrants."""
    children, enters = held[parents], rng.random(len(parents)) < p.entry_rate
    for i in np.flatnonzero(rng.random(len(parents)) < p.merge_rate):
        children[i] = merge(children[i], held[rng.choice(len(held), p=chance)], rng)
    vary(p, world, children, rng)
    children[enters] = subsets(enters.sum(), p.beliefs, p.beliefs_per_model, rng)
    return children, enters


def run(p, rng, holdout=False, explain=False):
    """The final metrics of one whole run."""
    world = draw_world(p, rng, holdout)
    held = subsets(p.population, p.beliefs, p.beliefs_per_model, rng)
    founders, fixation, full = np.arange(p.population), np.nan, np.nan
    world, causes, nats = change_world(p, world, held, 0), np.zeros((4, 3)), 0
    for generation in range(1, p.generations + 1):
        struck = rng.random(p.population) < strike_chance(p, world, held)
        if np.isnan(fixation) and len(set(founders)) == 1:
            fixation = generation - 1
        if np.isnan(full) and world.activation.shape[1] == 2 * p.questions:
            full = generation - 1
        if generation == p.generations:
            break
        scores = fitness(p, world, held)
        chance = chances(p, scores - p.catastrophe_penalty * struck)
        parents = rng.choice(p.population, p.population, p=chance)
        children, enters = breed(p, world, held, parents, chance, rng)
        changed = change_world(p, world, children, generation)
        if explain:
            drawn = np.bincount(parents, minlength=p.population)
            rows = [headline(world, held, scores, weights) for weights in (None, chance, drawn)]
            rows += [headline(w, children, fitness(p, w, children)) for w in (world, changed)]
            causes += np.diff(rows, axis=0)
            nats += information(chance)
        founders = np.where(enters, founders.max() + enters.cumsum(), founders[parents])
        world, held = changed, children
    found = {"catastrophe_rate": struck.mean(), "fixation_generation": fixation}
    found |= dict(zip(np.ravel(CAUSES).tolist(), causes.flat, strict=True))
    found |= {"selection_information": nats, "test_full_generation": full}
    return measure(p, world, held, founders) | diagnose(world) | found
