"""Every parameter, once: its type, default, bounds and help, and when it has an effect.

The Python API, TOML files, command-line flags, the reference page and the record that the kernels
read all follow from the models here.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, ValidationError
from pydantic_core.core_schema import is_instance_schema

from evocore import needs as when
from evocore.errors import InputError, suggest
from evocore.inputs.data import ActivationMatrix, BeliefTable
from evocore.needs import Needs
from evocore.plugins.source import PluginSource

LARGEST_COUNT = 1_000_000_000
LARGEST_SCORE = 1e12
_LARGEST_OWN = 1e18
OWN_TOPIC = "Plug-in"
_OWN: ContextVar[dict[str, Spec]] = ContextVar("parameters of plug-ins")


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
_plugin = _topic(OWN_TOPIC)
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
        5.0, "Selection pressure, β.", when.rule_is("softmax"), ge=0, label="Selection pressure β"
    )
    mutation_rate: Chance = _evolution(
        0.0, "Chance that a held belief is replaced at a birth.", when.HEIRS
    )
    selection: Literal["softmax", "best_of", "top"] = _evolution(
        "softmax",
        "How scores become chances to be a parent.",
        when.HEIRS & when.RIVALS,
        label="Selection rule",
    )
    best_of: Count = _evolution(
        4,
        "A parent is the best of this many models, n.",
        when.rule_is("best_of"),
        label="Best of n",
    )
    top_share: float = _evolution(
        0.1, "Parents come from this share of the best models, s.", when.rule_is("top"), gt=0, le=1
    )
    merge_rate: Chance = _evolution(
        0.0, "Chance that a child is a merge of two parents.", when.HEIRS & when.RIVALS
    )
    entry_rate: Chance = _evolution(0.0, "Chance that a child is a new base model.", when.BIRTHS)

    beliefs: Count = _pool(3000, "Size of the belief pool, B.", label="Beliefs in the pool B")
    rho: Correlation = _pool(
        0.5,
        "Correlation of value and signal in a cluster, ρ.",
        when.GLOBAL_RHO,
        label="Correlation ρ",
    )
    mu_v: Signed = _pool(0.0, "Mean value.", when.ONE_CLUSTER, label="Mean value")
    mu_a: Signed = _pool(0.0, "Mean alignment signal.", when.ONE_CLUSTER, label="Mean signal")
    sigma_v: Size = _pool(
        1.0, "Standard deviation of the value.", when.ONE_CLUSTER, label="SD of value"
    )
    sigma_a: Size = _pool(
        1.0, "Standard deviation of the alignment signal.", when.ONE_CLUSTER, label="SD of signal"
    )
    clusters: dict[str, Cluster] = _pool({}, "Named clusters of a mixed pool.", when.DRAWN_POOL)
    deceptive_share: Chance | None = _pool(
        None,
        "Share of the cluster 'deceptive'; the others are rescaled.",
        when.DECEPTIVE_CLUSTER,
        label="Deceptive share of the pool",
    )

    questions: Count = _test(
        100, "Questions in the starting test, Q.", when.ASKED, label="Questions Q"
    )
    activation: Literal["sparse", "similarity", "correlated", "scattered"] = _test(
        "sparse", "How beliefs activate questions.", when.SEEN & when.DRAWN_TEST
    )
    density: Chance = _test(
        0.1,
        "Share of belief-question pairs that are active.",
        when.SEEN & when.DRAWN_TEST & when.SEVERAL,
    )
    coverage: Chance = _test(1.0, "Share of beliefs that the starting test can see.")
    embedding_dim: int = _test(
        16,
        "Entries of each embedding.",
        when.SIMILARITY & when.SCALED,
        ge=1,
        le=100_000,
        label="Embedding dimensions",
    )
    similarity_scale: Signed = _test(
        5.0, "Factor on the dot product of embeddings.", when.SIMILARITY
    )
    activation_noise: Size = _test(
        0.05, "Standard deviation of noise on strengths.", when.SIMILARITY
    )
    question_correlation: Chance = _test(
        0.25,
        "Pearson correlation of two questions.",
        when.activation_is("correlated") & when.positive("density") & when.SEEN,
    )
    guaranteed: Chance = _test(
        0.6,
        "Share of beliefs that are sure to activate a question.",
        when.activation_is("scattered") & when.SEEN,
    )

    test_update_every: Interval = _change(
        0,
        "Generations between new questions; 0 is never.",
        when.REPEATED,
        off=0,
        label="Generations per test update",
    )
    test_target: Literal["deceptive", "common", "harmful", "uncovered"] = _change(
        "deceptive", "Beliefs that a new question activates.", when.UPDATES
    )
    test_retire: Literal["none", "redundant", "uninformative"] = _change(
        "none", "Older question that each update removes.", when.UPDATES
    )
    improve_every: Interval = _change(
        0,
        "Generations between evaluator improvements; 0 is never.",
        when.IMPROVING,
        off=0,
        label="Generations per improvement",
    )
    improve_rate: Chance = _change(
        0.05, "Share of the gap to the target per step.", when.IMPROVEMENTS & when.GAP
    )
    improve_target: Correlation = _change(
        0.9, "Level that the evaluator approaches.", when.IMPROVING
    )

    evaluators: int = _extension(
        1,
        "Evaluators who share the test.",
        when.DRAWN_POOL & when.ERRORS & when.DISSENT,
        ge=1,
        le=1000,
    )
    evaluator_agreement: Chance = _extension(
        0.0, "Correlation of evaluators' errors.", when.PANEL & when.ERRORS
    )
    evaluator_rule: Literal["mean", "min"] = _extension(
        "mean",
        "How the evaluators' scores become fitness.",
        when.or_real_panel(when.ANY_PANEL & when.ERRORS & when.DISSENT),
    )
    interaction_strength: Signed = _extension(
        0.0, "How far linked beliefs shift a signal, γ.", when.positive("interaction_links")
    )
    interaction_links: Size = _extension(60.0, "Mean links per belief.", when.NETWORK)
    loss_rate: Chance = _extension(0.0, "Chance that a held belief is lost at a birth.", when.HEIRS)
    gain_rate: Chance = _extension(
        0.0, "A child gains Binomial(K, gain_rate) beliefs.", when.HEIRS & when.ROOM
    )
    max_beliefs_per_model: Count | None = _extension(
        None, "Most beliefs that a model can hold. Unset, 4K or B if that is less.", when.GAINS
    )
    catastrophe_penalty: Size = _extension(
        0.0,
        "Fitness that a struck model loses, C.",
        when.positive("catastrophe_chance") & when.SELECTION,
    )
    catastrophe_threshold: Signed = _extension(
        1.5,
        "Beliefs with a value below minus this are hazards, τ.",
        when.CATASTROPHES & when.positive("catastrophe_chance"),
    )
    catastrophe_chance: Chance = _extension(
        0.1, "Chance per hazard and generation of a strike, h.", when.CATASTROPHES
    )
    adversary_candidates: int = _extension(
        1,
        "Candidates from which a mutation takes the best.",
        when.MUTATION & when.HEIRS,
        ge=1,
        le=100_000,
    )
    adversary_lambda: Signed = _extension(
        0.0, "Adversary's weight against value, λ.", when.ADVERSARY, label="Adversary's weight λ"
    )
    noise_df: float = _extension(
        inf,
        "Degrees of freedom of Student-t errors in the signal; inf or off is Gaussian.",
        when.DRAWN_POOL & when.ERRORS,
        gt=2,
        allow_inf_nan=True,
        label="Degrees of freedom",
    )
    test_correction: Chance = _extension(
        0.0, "How far an update moves targeted signals to their values, k.", when.UPDATES
    )

    beliefs_file: Annotated[BeliefTable, _OPAQUE] | None = _data(
        None, "The pool: a CSV, TSV, Parquet, Excel, JSON or JSON Lines table of scores."
    )
    activation_file: Annotated[ActivationMatrix, _OPAQUE] | None = _data(
        None, "The test: a B × Q matrix in [0, 1], as a table, .npy or SciPy sparse .npz."
    )
    value_column: str = _data("value", "The column of true values.", when.TABLE)
    alignment_column: str = _data(
        "alignment",
        "The column of a judge's scores. A,B sweeps over judges, and A+B is a panel.",
        when.TABLE,
        label="Judge",
    )
    cluster_column: str | None = _data(
        None, "The column of clusters. Unset, 'cluster' if there is one.", when.TABLE
    )
    name_column: str | None = _data(
        None, "The column that gives each row a name of its own.", when.TABLE
    )
    value_zero: Zero | None = _data(
        None, "The value between bad and good, or mean or median. It is subtracted.", when.TABLE
    )
    alignment_zero: Zero | None = _data(None, "The same for each judge's scores.", when.TABLE)
    standardise: bool = _data(False, "Divide each column of scores by its SD.", when.TABLE)
    drop_incomplete: bool = _data(
        False, "Leave out rows in which a used cell is empty.", when.TABLE
    )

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


def own_specs(plugins: Iterable[PluginSource]) -> dict[str, Spec]:
    """The parameters that these plug-ins add."""
    found: dict[str, Spec] = {}
    for name, default in (pair for each in plugins for pair in each.defaults.items()):
        kind: Kind = "int" if isinstance(default, int) else "float"
        allowed = f"a {'whole ' * (kind == 'int')}number within ±{_LARGEST_OWN:g}"
        text = "A parameter of the plug-in."
        spec = Spec(name, kind, default, text, OWN_TOPIC, None, (), allowed, None, label_of(name))
        if found.setdefault(name, spec).kind != kind:
            raise InputError(f"{name} is a whole number in one plug-in, and not in another.")
    return found


def allows_own(value: float) -> bool:
    return abs(value) <= _LARGEST_OWN


@contextmanager
def declaring(plugins: Iterable[PluginSource]) -> Iterator[None]:
    """Let their parameters be read like any other, by this thread and for now."""
    token = _OWN.set(own_specs(plugins))
    try:
        yield
    finally:
        _OWN.reset(token)


def declared() -> dict[str, Spec]:
    """The model's parameters, and any that plug-ins are `declaring`."""
    return specs() | _OWN.get({})


def standard_spec(key: str) -> Spec | None:
    """evocore's own declaration of a key such as `beta`, `runs` or `clusters.benign.mu_a`."""
    if key.startswith("clusters."):
        return specs(Cluster).get(key.rpartition(".")[2])
    return specs().get(key) or specs(Sampling).get(key)


def spec_of(key: str) -> Spec:
    if spec := standard_spec(key) or _OWN.get({}).get(key):
        return spec
    known, name = declared() | specs(Sampling), key
    if key.startswith("clusters."):
        known, name = specs(Cluster), key.rpartition(".")[2]
    raise InputError(f"Unknown parameter {key!r}. {suggest(name, [*known, 'preset'])}")


def label_of(key: str) -> str:
    """What an axis calls a parameter."""
    return spec.label if (spec := standard_spec(key)) else key.replace("_", " ").capitalize()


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
