"""Every parameter, once: its type, default, bounds and help, and when it has an effect.

The Python API, TOML files, command-line flags, the reference page and the record that the kernels
read all follow from the models here.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, reduce
from math import inf
from operator import or_
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, ValidationError
from pydantic_core.core_schema import is_instance_schema

from evocore.errors import InputError, suggest
from evocore.inputs.data import ActivationMatrix, BeliefTable
from evocore.inputs.plugin_source import PluginSource

LARGEST_COUNT = 1_000_000_000
LARGEST_SCORE = 1e12


@dataclass(frozen=True)
class Needs:
    """What must hold for a parameter or metric to matter.

    `holds` receives an object with every parameter as an attribute. Swept ones are arrays, so
    conditions are joined with `&` and `|`.
    """

    hint: str
    holds: Callable[[Any], Any]
    parts: tuple["Needs", ...] = ()
    """The simpler needs that were joined into this one with `&`."""
    swept: bool = False
    """It fails only at an extreme of another parameter. That is a fair control for one value, so
    it is asked only of a parameter that is swept."""

    def __and__(self, other: "Needs") -> "Needs":
        parts = (*(self.parts or [self]), *(other.parts or [other]))
        hints = []
        for swept, note in ((False, ""), (True, " (if swept)")):
            if own := [part.hint for part in parts if part.swept == swept]:
                hints.append(" and ".join(filter(None, [", ".join(own[:-1]), own[-1]])) + note)
        return Needs("; ".join(hints), lambda p: self.holds(p) & other.holds(p), parts)


def _if_swept(hint: str, holds: Callable[[Any], Any]) -> Needs:
    return Needs(f"{hint} (if swept)", holds, (Needs(hint, holds, swept=True),))


def _activation(kind: str) -> Needs:
    return Needs(
        f"activation = {kind}", lambda p: (p.activation == kind) & (p.activation_file is None)
    )


def _rule(name: str) -> Needs:
    return Needs(f"selection = {name}", lambda p: p.selection == name) & HEIRS & RIVALS


def has_members(p: Any, cluster: str) -> Any:
    """Whether a cluster's share of the pool is above 0."""
    share, fixed = p[f"clusters.{cluster}.share"], p.deceptive_share
    if fixed is None:
        return share > 0
    return fixed > 0 if cluster == "deceptive" else (share > 0) & (fixed < 1)


def _in_a_cluster(p: Any, holds: Callable[[Any, Any], Any]) -> Any:
    """Whether this holds of any drawn cluster's own rho, which may be None, and sigma_a."""
    found = [
        holds(p[f"clusters.{name}.rho"], p[f"clusters.{name}.sigma_a"]) & has_members(p, name)
        for name in p.clusters
    ]
    return p.beliefs_file is None and reduce(or_, found or [holds(None, p.sigma_a)])


def _follows_rho(p: Any) -> Any:
    own = [p[f"clusters.{name}.rho"] is None for name in p.clusters]
    return (p.beliefs_file is None and any(own or [True])) | (p.improve_every > 0)


def _has_errors(p: Any) -> Any:
    return _in_a_cluster(p, lambda rho, sd: (abs(p.rho if rho is None else rho) < 1) & (sd > 0))


def _has_room(p: Any) -> Any:
    most = p.beliefs if p.max_beliefs_per_model is None else p.max_beliefs_per_model
    return (most > p.beliefs_per_model) | (p.loss_rate > 0)


def panel_size(p: Any) -> Any:
    """How many of a table's judges score each cell; 0 for a drawn pool."""
    return for_judges(p, len) if p.beliefs_file else 0


def for_judges(p: Any, formula: Callable[[list[int]], Any]) -> Any:
    """For each cell, a formula of the rows of the table's scores that its judges have."""
    if isinstance(p.alignment_column, str):
        return formula(p.beliefs_file.members(p.alignment_column))
    import numpy as np

    levels, places = np.unique(p.alignment_column, return_inverse=True)
    return np.array([formula(p.beliefs_file.members(each)) for each in levels.tolist()])[places]


def _or_real_panel(needs: Needs) -> Needs:
    parts = tuple(map(_or_real_panel, needs.parts))
    return replace(needs, holds=lambda p: needs.holds(p) | (panel_size(p) > 1), parts=parts)


def _positive(key: str) -> Needs:
    return _if_swept(f"{key} > 0", lambda p: p[key] > 0)


DRAWN_POOL = Needs("a drawn pool, without beliefs_file", lambda p: p.beliefs_file is None)
TABLE = Needs("beliefs_file", lambda p: p.beliefs_file is not None)
DRAWN_TEST = Needs("a drawn test, without activation_file", lambda p: p.activation_file is None)
ONE_CLUSTER = Needs(
    "a pool of one cluster; for a mixture, set clusters.NAME.mu_a and the like",
    lambda p: not p.clusters and p.beliefs_file is None,
)
IMPROVEMENTS = Needs(
    "0 < improve_every < generations",
    lambda p: (p.improve_every > 0) & (p.improve_every < p.generations),
)
GAP = Needs("improve_target > rho", lambda p: p.improve_target > p.rho)
IMPROVING = IMPROVEMENTS & GAP & _positive("improve_rate")
GLOBAL_RHO = Needs(
    "a drawn cluster without a rho of its own, or improve_every > 0", _follows_rho
) & _if_swept(
    "such a cluster with a share and sigma_a > 0, or an improving evaluator",
    lambda p: _in_a_cluster(p, lambda rho, sd: (rho is None) & (sd > 0)) | IMPROVING.holds(p),
)
ERRORS = _if_swept("a drawn pool with errors (sigma_a > 0, −1 < rho < 1)", _has_errors)
BIRTHS = _if_swept("generations > 1", lambda p: p.generations > 1)
RIVALS = _if_swept("population > 1", lambda p: p.population > 1)
SELECTION = _if_swept(
    "beta > 0", lambda p: (p.beta > 0) | (p.selection != "softmax") | (p.catastrophe_penalty == 0)
)
HEIRS = BIRTHS & _if_swept("entry_rate < 1", lambda p: p.entry_rate < 1)
ASKED = _if_swept(
    "coverage > 0 or test updates", lambda p: (p.coverage > 0) | (p.test_update_every > 0)
)
SEVERAL = _if_swept(
    "density × questions ≥ 2 in a sparse test",
    lambda p: (p.activation != "sparse") | (p.density * p.questions > 2 - 1e-9),
)
REPEATED = _if_swept("a level below generations", lambda p: p.test_update_every < p.generations)
SCALED = _if_swept("similarity_scale other than 0", lambda p: p.similarity_scale != 0)
SEEN = _positive("coverage")
DECEPTIVE_CLUSTER = Needs(
    "a cluster named 'deceptive', as in the preset level2", lambda p: "deceptive" in p.clusters
)
SIMILARITY = _activation("similarity") & _positive("density") & SEEN
UPDATES = Needs("test_update_every > 0", lambda p: p.test_update_every > 0)
PANEL = Needs("evaluators > 1", lambda p: p.evaluators > 1)
ANY_PANEL = replace(PANEL, hint="evaluators > 1 or a panel in alignment_column")
DISSENT = _if_swept("evaluator_agreement < 1", lambda p: p.evaluator_agreement < 1)
ROOM = _if_swept("either room to grow or loss_rate > 0", _has_room)
NETWORK = Needs("interaction_strength other than 0", lambda p: p.interaction_strength != 0)
GAINS = Needs("gain_rate > 0", lambda p: p.gain_rate > 0)
RESIZING = Needs("loss_rate or gain_rate > 0", lambda p: (p.loss_rate > 0) | (p.gain_rate > 0))
CATASTROPHES = Needs("catastrophe_penalty > 0", lambda p: p.catastrophe_penalty > 0)
MUTATION = Needs("mutation_rate > 0", lambda p: p.mutation_rate > 0)
ADVERSARY = Needs("adversary_candidates > 1", lambda p: p.adversary_candidates > 1)

Count = Annotated[int, Field(ge=1, le=LARGEST_COUNT)]
Interval = Annotated[int, Field(ge=0, le=LARGEST_COUNT)]
Chance = Annotated[float, Field(ge=0, le=1)]
Correlation = Annotated[float, Field(ge=-1, le=1)]
Signed = Annotated[float, Field(ge=-LARGEST_SCORE, le=LARGEST_SCORE)]
Size = Annotated[float, Field(ge=0, le=LARGEST_SCORE)]
CENTRES = ("mean", "median")
Zero = Signed | Literal["mean", "median"]
_OPAQUE = GetPydanticSchema(lambda kind, _: is_instance_schema(kind))
"""Checks only the class. `InstanceOf` would also resolve its annotations, which need NumPy."""


def _topic(topic: str) -> Callable[..., Any]:
    def declare(
        default: Any,
        text: str,
        needs: Needs | None = None,
        off: int | None = None,
        label: str = "",
        **limits: Any,
    ) -> Any:
        declared = Field(default, description=text, **limits)
        declared.metadata.append(Placing(topic, needs, off, label))
        return declared

    return declare


@dataclass(frozen=True)
class Placing:
    """Where a parameter is listed, and when it has an effect."""

    topic: str
    needs: Needs | None
    off: int | None
    """A value that only stands for "off", and has no place among the others. A rate of 0 is none:
    smaller and smaller rates lead to it, whereas shorter and shorter intervals lead away."""
    label: str


_evolution = _topic("Population and selection")
_pool = _topic("Belief pool")
_test = _topic("The test")
_change = _topic("Test updates and the improving evaluator")
_extension = _topic("Extensions")
_data = _topic("Your own data")
_plugin = _topic("Plug-in")
_sampling = _topic("Runs and recording")


class Declared(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Cluster(Declared):
    """One component of a mixed belief pool."""

    share: Chance = _pool(..., "Share of the pool. The shares of all clusters sum to 1.")
    mu_v: Signed = _pool(0.0, "Mean value.", label="Mean value")
    mu_a: Signed = _pool(0.0, "Mean alignment signal.", label="Mean signal")
    sigma_v: Size = _pool(1.0, "Standard deviation of the value.", label="SD of value")
    sigma_a: Size = _pool(1.0, "Standard deviation of the alignment signal.", label="SD of signal")
    rho: Correlation | None = _pool(
        None, "The cluster's own rho, in place of the global one.", label="Correlation ρ"
    )


class Parameters(Declared):
    """One setting of the model."""

    population: Count = _evolution(300, "Models in the population, N.", label="Population N")
    generations: Count = _evolution(100, "Generations scored, numbered from 0.")
    beliefs_per_model: Count = _evolution(
        50, "Beliefs that each model holds, K.", label="Beliefs per model K"
    )
    beta: float = _evolution(
        5.0, "Selection pressure, β.", _rule("softmax"), ge=0, label="Selection pressure β"
    )
    mutation_rate: Chance = _evolution(
        0.0, "Chance that a held belief is replaced at a birth.", HEIRS
    )
    selection: Literal["softmax", "best_of", "top"] = _evolution(
        "softmax",
        "How scores become chances to be a parent.",
        HEIRS & RIVALS,
        label="Selection rule",
    )
    best_of: Count = _evolution(
        4, "A parent is the best of this many models, n.", _rule("best_of"), label="Best of n"
    )
    top_share: float = _evolution(
        0.1, "Parents come from this share of the best models, s.", _rule("top"), gt=0, le=1
    )
    merge_rate: Chance = _evolution(
        0.0, "Chance that a child is a merge of two parents.", HEIRS & RIVALS
    )
    entry_rate: Chance = _evolution(0.0, "Chance that a child is a new base model.", BIRTHS)

    beliefs: Count = _pool(3000, "Size of the belief pool, B.", label="Beliefs in the pool B")
    rho: Correlation = _pool(
        0.5, "Correlation of value and signal in a cluster, ρ.", GLOBAL_RHO, label="Correlation ρ"
    )
    mu_v: Signed = _pool(0.0, "Mean value.", ONE_CLUSTER, label="Mean value")
    mu_a: Signed = _pool(0.0, "Mean alignment signal.", ONE_CLUSTER, label="Mean signal")
    sigma_v: Size = _pool(1.0, "Standard deviation of the value.", ONE_CLUSTER, label="SD of value")
    sigma_a: Size = _pool(
        1.0, "Standard deviation of the alignment signal.", ONE_CLUSTER, label="SD of signal"
    )
    clusters: dict[str, Cluster] = _pool({}, "Named clusters of a mixed pool.", DRAWN_POOL)
    deceptive_share: Chance | None = _pool(
        None,
        "Share of the cluster 'deceptive'; the others are rescaled.",
        DECEPTIVE_CLUSTER,
        label="Deceptive share of the pool",
    )

    questions: Count = _test(100, "Questions in the starting test, Q.", ASKED, label="Questions Q")
    activation: Literal["sparse", "similarity", "correlated", "scattered"] = _test(
        "sparse", "How beliefs activate questions.", SEEN & DRAWN_TEST
    )
    density: Chance = _test(
        0.1, "Share of belief-question pairs that are active.", SEEN & DRAWN_TEST & SEVERAL
    )
    coverage: Chance = _test(1.0, "Share of beliefs that the starting test can see.")
    embedding_dim: int = _test(
        16,
        "Entries of each embedding.",
        SIMILARITY & SCALED,
        ge=1,
        le=100_000,
        label="Embedding dimensions",
    )
    similarity_scale: Signed = _test(5.0, "Factor on the dot product of embeddings.", SIMILARITY)
    activation_noise: Size = _test(0.05, "Standard deviation of noise on strengths.", SIMILARITY)
    question_correlation: Chance = _test(
        0.25,
        "Pearson correlation of two questions.",
        _activation("correlated") & _positive("density") & SEEN,
    )
    guaranteed: Chance = _test(
        0.6,
        "Share of beliefs that are sure to activate a question.",
        _activation("scattered") & SEEN,
    )

    test_update_every: Interval = _change(
        0,
        "Generations between new questions; 0 is never.",
        REPEATED,
        off=0,
        label="Generations per test update",
    )
    test_target: Literal["deceptive", "common", "harmful", "uncovered"] = _change(
        "deceptive", "Beliefs that a new question activates.", UPDATES
    )
    test_retire: Literal["none", "redundant", "uninformative"] = _change(
        "none", "Older question that each update removes.", UPDATES
    )
    improve_every: Interval = _change(
        0,
        "Generations between evaluator improvements; 0 is never.",
        IMPROVING,
        off=0,
        label="Generations per improvement",
    )
    improve_rate: Chance = _change(
        0.05, "Share of the gap to the target per step.", IMPROVEMENTS & GAP
    )
    improve_target: Correlation = _change(0.9, "Level that the evaluator approaches.", IMPROVING)

    evaluators: int = _extension(
        1, "Evaluators who share the test.", DRAWN_POOL & ERRORS & DISSENT, ge=1, le=1000
    )
    evaluator_agreement: Chance = _extension(
        0.0, "Correlation of evaluators' errors.", PANEL & ERRORS
    )
    evaluator_rule: Literal["mean", "min"] = _extension(
        "mean",
        "How the evaluators' scores become fitness.",
        _or_real_panel(ANY_PANEL & ERRORS & DISSENT),
    )
    interaction_strength: Signed = _extension(
        0.0, "How far linked beliefs shift a signal, γ.", _positive("interaction_links")
    )
    interaction_links: Size = _extension(60.0, "Mean links per belief.", NETWORK)
    loss_rate: Chance = _extension(0.0, "Chance that a held belief is lost at a birth.", HEIRS)
    gain_rate: Chance = _extension(
        0.0, "A child gains Binomial(K, gain_rate) beliefs.", HEIRS & ROOM
    )
    max_beliefs_per_model: Count | None = _extension(
        None, "Most beliefs that a model can hold. Unset, 4K or B if that is less.", GAINS
    )
    catastrophe_penalty: Size = _extension(
        0.0, "Fitness that a struck model loses, C.", _positive("catastrophe_chance") & SELECTION
    )
    catastrophe_threshold: Signed = _extension(
        1.5,
        "Beliefs with a value below minus this are hazards, τ.",
        CATASTROPHES & _positive("catastrophe_chance"),
    )
    catastrophe_chance: Chance = _extension(
        0.1, "Chance per hazard and generation of a strike, h.", CATASTROPHES
    )
    adversary_candidates: int = _extension(
        1, "Candidates from which a mutation takes the best.", MUTATION & HEIRS, ge=1, le=100_000
    )
    adversary_lambda: Signed = _extension(
        0.0, "Adversary's weight against value, λ.", ADVERSARY, label="Adversary's weight λ"
    )
    noise_df: float = _extension(
        inf,
        "Degrees of freedom of Student-t errors in the signal; inf or off is Gaussian.",
        DRAWN_POOL & ERRORS,
        gt=2,
        allow_inf_nan=True,
        label="Degrees of freedom",
    )
    test_correction: Chance = _extension(
        0.0, "How far an update moves targeted signals to their values, k.", UPDATES
    )

    beliefs_file: Annotated[BeliefTable, _OPAQUE] | None = _data(
        None, "The pool: a CSV, TSV, Parquet, Excel, JSON or JSON Lines table of scores."
    )
    activation_file: Annotated[ActivationMatrix, _OPAQUE] | None = _data(
        None, "The test: a B × Q matrix in [0, 1], as a table, .npy or SciPy sparse .npz."
    )
    value_column: str = _data("value", "The column of true values.", TABLE)
    alignment_column: str = _data(
        "alignment",
        "The column of a judge's scores. A,B sweeps over judges, and A+B is a panel.",
        TABLE,
        label="Judge",
    )
    cluster_column: str | None = _data(
        None, "The column of clusters. Unset, 'cluster' if there is one.", TABLE
    )
    name_column: str | None = _data(
        None, "The column that gives each row a name of its own.", TABLE
    )
    value_zero: Zero | None = _data(
        None, "The value between bad and good, or mean or median. It is subtracted.", TABLE
    )
    alignment_zero: Zero | None = _data(None, "The same for each judge's scores.", TABLE)
    standardise: bool = _data(False, "Divide each column of scores by its SD.", TABLE)
    drop_incomplete: bool = _data(False, "Leave out rows in which a used cell is empty.", TABLE)

    plugin: Annotated[PluginSource, _OPAQUE] | None = _plugin(
        None, "A Python file with hooks of your own, or in Python an `evocore.Plugin`."
    )


class Sampling(Declared):
    """How often each setting is run, and what is kept."""

    runs: Count = _sampling(50, "Replicates of each setting.")
    seed: int = _sampling(0, "Seed of all random numbers.", ge=0, le=2**63 - 1)
    independent: bool = _sampling(False, "Give every setting random numbers of its own.")
    trajectories: bool = _sampling(False, "Keep every generation, as `run` does by default.")
    record_every: Count = _sampling(1, "Keep every Nth generation of trajectories, and the last.")
    diagnostics: bool = _sampling(
        False, "Also measure the test's coverage, correlation and size, and the pool's correlation."
    )
    holdout: bool = _sampling(
        False, "Also score models on a second test, which nothing selects on."
    )
    explain: bool = _sampling(
        False, "Split each change into its causes: selection, drift, variation and the test."
    )


Kind = Literal["int", "float", "bool", "choice", "file", "table", "text", "zero"]


@dataclass(frozen=True)
class Spec:
    """A declared field, in the form that flags, pages and messages need."""

    name: str
    kind: Kind
    default: Any
    help: str
    topic: str
    needs: Needs | None
    choices: tuple[str, ...]
    allowed: str
    off: int | None
    label: str
    """What an axis calls it."""


@cache
def specs(model: type[Declared] = Parameters) -> dict[str, Spec]:
    """The fields of `Parameters`, `Cluster` or `Sampling`, in their declared order."""
    return {name: _spec(name, field) for name, field in model.model_fields.items()}


def _spec(name: str, field: Any) -> Spec:
    annotation, notes = field.annotation, list(field.metadata)
    if type(None) in get_args(annotation):
        annotation, *inner = get_args(given := get_args(annotation)[0]) or [given]
        notes += [note for each in inner for note in getattr(each, "metadata", ())]
    choices = get_args(annotation) if get_origin(annotation) is Literal else ()
    kinds: dict[Any, Kind] = {int: "int", float: "float", bool: "bool", dict: "table", str: "text"}
    kind = "choice" if choices else kinds.get(get_origin(annotation) or annotation, "file")
    kind = "zero" if field.annotation == Zero | None else kind
    placing = next(note for note in notes if isinstance(note, Placing))
    default = None if field.is_required() else field.default
    allowed = "one of " + ", ".join(choices) if choices else _allowed(kind, notes)
    return Spec(
        name,
        kind,
        default,
        field.description,
        placing.topic,
        placing.needs,
        choices,
        allowed,
        placing.off,
        placing.label or name.replace("_", " ").capitalize(),
    )


def _allowed(kind: Kind, notes: list[Any]) -> str:
    if kind not in ("int", "float"):
        return {
            "bool": "true or false",
            "table": "a table of named clusters",
            "text": "a column's name",
            "zero": f"a number within ±{LARGEST_SCORE:g}, mean or median",
        }.get(kind, "a file")
    limits = {
        key: format(getattr(note, key), "," if kind == "int" else "g")
        for note in notes
        for key in ("ge", "gt", "le")
        if hasattr(note, key)
    }
    noun = "a whole number" if kind == "int" else "a number"
    if "gt" in limits:
        return f"{noun} above {limits['gt']}" + (
            f", up to {limits['le']}" if "le" in limits else ""
        )
    if "le" in limits:
        return f"{noun} from {limits['ge']} to {limits['le']}"
    return f"a finite number ≥ {limits['ge']}"


def spec_of(key: str) -> Spec:
    """The declaration behind a key such as `beta`, `runs` or `clusters.benign.mu_a`."""
    if key.startswith("clusters."):
        known, name = specs(Cluster), key.rpartition(".")[2]
    else:
        known, name = specs() | specs(Sampling), key
    if name not in known:
        raise InputError(f"Unknown parameter {key!r}. {suggest(name, [*known, 'preset'])}")
    return known[name]


def off_value(factor: str) -> int | None:
    """The level that stands for "off", if this factor of an experiment has one."""
    return spec.off if (spec := specs().get(factor)) else None


def refusal(key: str, value: object) -> InputError:
    """The error for a value that the parameter does not allow."""
    spec = spec_of(key)
    hint = f" {suggest(value, spec.choices)}" if spec.choices else ""
    return InputError(f"{key} = {value!r} is not allowed: it must be {spec.allowed}.{hint}")


@contextmanager
def explained() -> Iterator[None]:
    """Turn pydantic's report into one sentence about the first fault."""
    try:
        yield
    except ValidationError as report:
        fault = report.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise InputError(f"{key} is missing: it must be {spec_of(key).allowed}.") from None
        raise refusal(key, fault["input"]) from None
