"""Every parameter, declared once.

Keywords, TOML keys, flags, the reference page and the record that the kernels read all follow from
these declarations. So does all that the engine knows of a parameter: when it has an effect, what
work cells that differ in it can share, and whether a hook may edit it.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, replace
from math import inf, isfinite
from typing import Any, Literal

from evocore import conditions as when
from evocore.conditions import Condition
from evocore.errors import InputError, not_allowed, suggest

MAX_COUNT = 1_000_000_000
MAX_SCORE = 1e12
CENTRES = ("mean", "median")
PLUGIN_TOPIC = "Plug-in"

type Kind = Literal["int", "float", "bool", "choice", "file", "table", "text", "zero"]
type Stage = Literal["test", "signals", "values", "evolution"]


@dataclass(frozen=True)
class Parameter:
    """The declaration of one parameter."""

    name: str
    default: Any
    help: str
    needs: Condition | None = None
    """What must hold for it to have an effect. A value that has none in any cell is refused."""
    kind: Kind = "float"
    low: float = -MAX_SCORE
    high: float = MAX_SCORE
    """The least and the most that a number may be."""
    above_low: bool = False
    """The number must exceed `low`."""
    choices: tuple[str, ...] = ()
    off: int | None = None
    """A value that means "never", as an interval of 0 does, and so has no place on the scale of the
    others. A rate of 0 needs no such treatment, since it is the limit of small rates."""
    title: str = ""
    """What an axis calls it, if not its name."""
    topic: str = ""
    """The heading under which it is listed."""
    sweepable: bool = True
    """Whether the cells of one scenario can differ in it."""
    implies: str | None = None
    """The choice that switches it on. Without that choice, even its default is refused."""
    acts_on: Stage = "test"
    """The first thing in a run that it changes. Cells that differ in it share all that comes
    before: a test and founders unless it is "test", and a pool too if it is "evolution"."""
    blind: bool | Condition = False
    """Whether it lets selection see only signals, even when it is off its default.

    While that holds of all parameters, cells that differ only in those that act on "values" share
    one evolution.
    """
    seeds: bool = True
    """Whether independent cells that differ in it get different random numbers."""
    editable: bool = False
    """Whether a hook may change it during a run."""
    adds_variation: bool = False
    """Above 0 it makes new genotypes, so a run needs memory for them if a hook may edit it."""

    @property
    def label(self) -> str:
        return self.title or self.name.replace("_", " ").capitalize()

    @property
    def is_number(self) -> bool:
        return self.kind in ("int", "float")

    @property
    def takes_off(self) -> bool:
        """Whether the word "off" may be given for it, which then means its default."""
        return self.default in (None, inf, self.off)

    @property
    def allowed(self) -> str:
        """The values that it allows, in words."""
        if not self.is_number:
            return {
                "choice": f"one of {', '.join(self.choices)}",
                "bool": "true or false",
                "table": "a table of named clusters",
                "text": "a column's name",
                "zero": f"a number within ±{MAX_SCORE:g}, mean or median",
                "file": "a file",
            }[self.kind]
        noun, style = ("a whole number", ",") if self.kind == "int" else ("a number", "g")
        low, high = format(self.low, style), format(self.high, style)
        if self.above_low:
            return f"{noun} above {low}" + (f", up to {high}" if self.high < inf else "")
        return f"{noun} from {low} to {high}" if self.high < inf else f"a finite number ≥ {low}"

    def allows(self, number: float) -> bool:
        """Whether a number is within its limits."""
        return (
            (self.low < number if self.above_low else self.low <= number)
            and number <= self.high
            and (isfinite(number) or number == self.default)
            and (self.kind != "int" or number == int(number))
        )

    def check(self, number: float) -> None:
        """Refuse a number that is outside its limits."""
        if not self.allows(number):
            raise self.refusal(number)

    def refusal(self, value: object, advice: str = "") -> InputError:
        """Make the error for a value that is not allowed."""
        advice = advice or suggest(value, self.choices)
        return not_allowed(self.name, value, f"it must be {self.allowed}. {advice}".strip())


def _count(name: str, default: int | None, *arguments: Any, **more: Any) -> Parameter:
    limits: dict[str, Any] = {"kind": "int", "low": 1, "high": MAX_COUNT}
    return Parameter(name, default, *arguments, **limits | more)


def _interval(name: str, *arguments: Any, **more: Any) -> Parameter:
    return _count(name, 0, *arguments, low=0, off=0, **more)


def _chance(name: str, default: float | None, *arguments: Any, **more: Any) -> Parameter:
    return replace(Parameter(name, default, *arguments, **more), low=0, high=1)


def _correlation(name: str, default: float | None, *arguments: Any, **more: Any) -> Parameter:
    return replace(Parameter(name, default, *arguments, **more), low=-1, high=1)


def _choice(name: str, choices: tuple[str, ...], *arguments: Any, **more: Any) -> Parameter:
    """Declare a choice among words, of which the first is the default."""
    return replace(Parameter(name, choices[0], *arguments, **more), kind="choice", choices=choices)


def _topic(topic: str, *parameters: Parameter, **common: Any) -> dict[str, Parameter]:
    """List parameters by name, under one heading. `common` sets fields of them all."""
    return {spec.name: replace(spec, topic=topic, **common) for spec in parameters}


_MOMENTS = (
    Parameter("mu_v", 0.0, "Mean value.", title="Mean value", acts_on="values"),
    Parameter("mu_a", 0.0, "Mean alignment signal.", title="Mean signal", acts_on="signals"),
    Parameter(
        "sigma_v",
        1.0,
        "Standard deviation of the value.",
        low=0,
        title="SD of value",
        acts_on="values",
    ),
    Parameter(
        "sigma_a",
        1.0,
        "Standard deviation of the alignment signal.",
        low=0,
        title="SD of signal",
        acts_on="signals",
    ),
)

CLUSTER_FIELDS = _topic(
    "Belief pool",
    _chance(
        "share", None, "Share of the pool. The shares of all clusters sum to 1.", acts_on="signals"
    ),
    *_MOMENTS,
    _correlation(
        "rho",
        None,
        "The cluster's own rho, in place of the global one.",
        title="Correlation ρ",
        acts_on="values",
    ),
)
"""Each cluster of a mixed pool has these, under keys such as `clusters.benign.mu_a`."""

PARAMETERS = _topic(
    "Population and selection",
    _count("population", 300, "Models in the population, N.", title="Population N"),
    # It seeds nothing, so that a longer run continues a shorter one.
    _count(
        "generations", 100, "Generations scored, numbered from 0.", acts_on="evolution", seeds=False
    ),
    _count(
        "beliefs_per_model", 50, "Beliefs that each model holds, K.", title="Beliefs per model K"
    ),
    Parameter(
        "beta",
        5.0,
        "Selection pressure, β.",
        when.rule_is("softmax"),
        low=0,
        high=inf,
        title="Selection pressure β",
        acts_on="evolution",
        editable=True,
    ),
    _chance(
        "mutation_rate",
        0.0,
        "Chance that a held belief is replaced at a birth.",
        when.HEIRS,
        editable=True,
        adds_variation=True,
    ),
    _choice(
        "selection",
        ("softmax", "best_of", "top"),
        "How scores become chances to be a parent.",
        when.HEIRS & when.RIVALS,
        title="Selection rule",
        acts_on="evolution",
    ),
    _count(
        "best_of",
        4,
        "A parent is the best of this many models, n.",
        when.rule_is("best_of"),
        title="Best of n",
        implies="selection",
        acts_on="evolution",
        editable=True,
    ),
    _chance(
        "top_share",
        0.1,
        "Parents come from this share of the best models, s.",
        when.rule_is("top"),
        above_low=True,
        implies="selection",
        acts_on="evolution",
        editable=True,
    ),
    _chance(
        "merge_rate",
        0.0,
        "Chance that a child is a merge of two parents.",
        when.HEIRS & when.RIVALS,
        editable=True,
        adds_variation=True,
    ),
    _chance(
        "entry_rate",
        0.0,
        "Chance that a child is a new base model.",
        when.BIRTHS,
        editable=True,
        adds_variation=True,
    ),
    blind=True,
)
"""The parameters of the model, in the order in which they are listed and swept."""

PARAMETERS |= _topic(
    "Belief pool",
    _count("beliefs", 3000, "Size of the belief pool, B.", title="Beliefs in the pool B"),
    _correlation(
        "rho",
        0.5,
        "Correlation of value and signal in a cluster, ρ.",
        when.GLOBAL_RHO,
        title="Correlation ρ",
        acts_on="values",
    ),
    *(replace(moment, needs=when.ONE_CLUSTER) for moment in _MOMENTS),
    Parameter("clusters", (), "Named clusters of a mixed pool.", when.DRAWN_POOL, "table"),
    _chance(
        "deceptive_share",
        None,
        "Share of the cluster 'deceptive'; the others are rescaled.",
        when.DECEPTIVE_CLUSTER,
        title="Deceptive share of the pool",
        acts_on="signals",
    ),
    blind=True,
)

PARAMETERS |= _topic(
    "The test",
    _count("questions", 100, "Questions in the starting test, Q.", when.ASKED, title="Questions Q"),
    _choice(
        "activation",
        ("sparse", "similarity", "correlated", "scattered"),
        "How beliefs activate questions.",
        when.SEEN & when.DRAWN_TEST,
    ),
    _chance(
        "density",
        0.1,
        "Share of belief-question pairs that are active.",
        when.SEEN & when.DRAWN_TEST & when.SEVERAL,
    ),
    _chance("coverage", 1.0, "Share of beliefs that the starting test can see."),
    _count(
        "embedding_dim",
        16,
        "Entries of each embedding.",
        when.SIMILARITY & when.SCALED,
        high=100_000,
        title="Embedding dimensions",
    ),
    Parameter("similarity_scale", 5.0, "Factor on the dot product of embeddings.", when.SIMILARITY),
    Parameter(
        "activation_noise",
        0.05,
        "Standard deviation of noise on strengths.",
        when.SIMILARITY,
        low=0,
    ),
    _chance(
        "question_correlation",
        0.25,
        "Pearson correlation of two questions.",
        when.activation_is("correlated") & when.positive("density") & when.SEEN,
    ),
    _chance(
        "guaranteed",
        0.6,
        "Share of beliefs that are sure to activate a question.",
        when.activation_is("scattered") & when.SEEN,
    ),
    blind=True,
)

PARAMETERS |= _topic(
    "Test updates and the improving evaluator",
    _interval(
        "test_update_every",
        "Generations between new questions; 0 is never.",
        when.REPEATED,
        title="Generations per test update",
        blind=when.AIMS_BY_HOLDERS,
    ),
    _choice(
        "test_target",
        ("deceptive", "common", "harmful", "uncovered"),
        "Beliefs that a new question activates.",
        when.UPDATES,
        blind=True,
    ),
    _choice(
        "test_retire",
        ("none", "redundant", "uninformative"),
        "Older question that each update removes.",
        when.UPDATES,
        blind=True,
    ),
    _interval(
        "improve_every",
        "Generations between evaluator improvements; 0 is never.",
        when.IMPROVING,
        title="Generations per improvement",
    ),
    _chance(
        "improve_rate",
        0.05,
        "Share of the gap to the target per step.",
        when.IMPROVEMENTS & when.GAP,
    ),
    _correlation("improve_target", 0.9, "Level that the evaluator approaches.", when.IMPROVING),
)

PARAMETERS |= _topic(
    "Extensions",
    _count(
        "evaluators",
        1,
        "Evaluators who share the test.",
        when.DRAWN_POOL & when.ERRORS & when.DISSENT,
        high=1000,
    ),
    _chance(
        "evaluator_agreement", 0.0, "Correlation of evaluators' errors.", when.PANEL & when.ERRORS
    ),
    _choice(
        "evaluator_rule",
        ("mean", "min"),
        "How the evaluators' scores become fitness.",
        when.or_real_panel(when.ANY_PANEL & when.ERRORS & when.DISSENT),
    ),
    Parameter(
        "interaction_strength",
        0.0,
        "How far linked beliefs shift a signal, γ.",
        when.positive("interaction_links"),
        blind=True,
    ),
    Parameter("interaction_links", 60.0, "Mean links per belief.", when.NETWORK, low=0, blind=True),
    _chance(
        "loss_rate", 0.0, "Chance that a held belief is lost at a birth.", when.HEIRS, blind=True
    ),
    _chance(
        "gain_rate",
        0.0,
        "A child gains Binomial(K, gain_rate) beliefs.",
        when.HEIRS & when.ROOM,
        blind=True,
    ),
    _count(
        "max_beliefs_per_model",
        None,
        "Most beliefs that a model can hold. Unset, 4K or B if that is less.",
        when.GAINS,
        blind=True,
    ),
    Parameter(
        "catastrophe_penalty",
        0.0,
        "Fitness that a struck model loses, C.",
        when.positive("catastrophe_chance") & when.SELECTION,
        low=0,
        acts_on="evolution",
    ),
    Parameter(
        "catastrophe_threshold",
        1.5,
        "Beliefs with a value below minus this are hazards, τ.",
        when.CATASTROPHES & when.positive("catastrophe_chance"),
    ),
    _chance(
        "catastrophe_chance",
        0.1,
        "Chance per hazard and generation of a strike, h.",
        when.CATASTROPHES,
        acts_on="evolution",
    ),
    _count(
        "adversary_candidates",
        1,
        "Candidates from which a mutation takes the best.",
        when.MUTATION & when.HEIRS,
        high=100_000,
    ),
    Parameter(
        "adversary_lambda",
        0.0,
        "Adversary's weight against value, λ.",
        when.ADVERSARY,
        title="Adversary's weight λ",
    ),
    Parameter(
        "noise_df",
        inf,
        "Degrees of freedom of Student-t errors in the signal; inf or off is Gaussian.",
        when.DRAWN_POOL & when.ERRORS,
        low=2,
        above_low=True,
        high=inf,
        title="Degrees of freedom",
    ),
    _chance(
        "test_correction",
        0.0,
        "How far an update moves targeted signals to their values, k.",
        when.UPDATES,
    ),
)


def _table_option(name: str, default: Any, help: str, kind: Kind) -> Parameter:
    """Declare an option for reading `beliefs_file`, which all cells of a scenario share."""
    return Parameter(name, default, help, when.TABLE, kind, sweepable=False)


PARAMETERS |= _topic(
    "Your own data",
    Parameter(
        "beliefs_file",
        None,
        "The pool: a CSV, TSV, Parquet, Excel, JSON or JSON Lines table of scores.",
        kind="file",
    ),
    Parameter(
        "activation_file",
        None,
        "The test: a B × Q matrix in [0, 1], as a table, .npy or SciPy sparse .npz.",
        kind="file",
        blind=True,
    ),
    _table_option("value_column", "value", "The column of true values.", "text"),
    Parameter(
        "alignment_column",
        "alignment",
        "The column of a judge's scores. A,B sweeps over judges, and A+B is a panel.",
        when.TABLE,
        "text",
        title="Judge",
        acts_on="signals",
    ),
    _table_option(
        "cluster_column", None, "The column of clusters. Unset, 'cluster' if there is one.", "text"
    ),
    _table_option("name_column", None, "The column that gives each row a name of its own.", "text"),
    _table_option(
        "value_zero",
        None,
        "The value between bad and good, or mean or median. It is subtracted.",
        "zero",
    ),
    _table_option("alignment_zero", None, "The same for each judge's scores.", "zero"),
    _table_option("standardise", False, "Divide each column of scores by its SD.", "bool"),
    _table_option(
        "drop_incomplete", False, "Leave out rows in which a used cell is empty.", "bool"
    ),
)

PARAMETERS |= _topic(
    PLUGIN_TOPIC,
    Parameter(
        "plugin",
        None,
        "A Python file with hooks of your own, or in Python an `evocore.Plugin`.",
        kind="file",
    ),
)

UNSEEDED = frozenset(name for name, spec in PARAMETERS.items() if not spec.seeds)
"""Cells that differ only in these parameters share their random numbers in any experiment."""
DATA_FILES = tuple(
    name for name, spec in PARAMETERS.items() if spec.kind == "file" and spec.topic != PLUGIN_TOPIC
)
"""The parameters that give a user's own data."""


def _option(default: Any, help: str, **limits: Any) -> Any:
    """Make a field of `Sampling` that carries its own declaration."""
    declared = _count("", default, help, **limits)
    if isinstance(default, bool):
        declared = replace(declared, kind="bool")
    return field(default=default, metadata={"declared": declared})


@dataclass(frozen=True)
class Sampling:
    """How often each setting is run, and what is kept."""

    runs: int = _option(50, "Replicates of each setting.")
    seed: int = _option(0, "Seed of all random numbers.", low=0, high=2**63 - 1)
    independent: bool = _option(
        False,
        "Give every setting random numbers of its own, as a sweep with one run does by default.",
    )
    trajectories: bool = _option(False, "Keep every generation, as `run` does by default.")
    record_every: int = _option(1, "Keep every Nth generation of trajectories, and the last.")
    diagnostics: bool = _option(
        False, "Also measure the test's coverage, correlation and size, and the pool's correlation."
    )
    holdout: bool = _option(False, "Also score models on a second test, which nothing selects on.")
    explain: bool = _option(
        False, "Split each change into its causes: selection, drift, variation and the test."
    )


SAMPLING = _topic(
    "Runs and recording",
    *(replace(option.metadata["declared"], name=option.name) for option in fields(Sampling)),
    sweepable=False,
)

_PLUGIN_PARAMETERS: ContextVar[Mapping[str, Parameter]] = ContextVar("parameters of plug-ins")


def plugin_parameters(plugins: Iterable[Any]) -> dict[str, Parameter]:
    """Declare the parameters that these plug-ins add."""
    found: dict[str, Parameter] = {}
    for name, default in (*plugin.defaults.items() for plugin in plugins):
        kind: Kind = "int" if isinstance(default, int) else "float"
        limit = type(default)(10**18)
        spec = Parameter(name, default, "A parameter of the plug-in.", None, kind, -limit, limit)
        if found.setdefault(name, replace(spec, topic=PLUGIN_TOPIC)).kind != kind:
            raise InputError(f"{name} is a whole number in one plug-in, and not in another.", name)
    return found


@contextmanager
def declaring(plugins: Iterable[Any]) -> Iterator[None]:
    """Let the parameters of these plug-ins be read like any other, within this block."""
    token = _PLUGIN_PARAMETERS.set(plugin_parameters(plugins))
    try:
        yield
    finally:
        _PLUGIN_PARAMETERS.reset(token)


def declared() -> dict[str, Parameter]:
    """Return the model's parameters and, within `declaring`, those of the plug-ins."""
    return {**PARAMETERS, **_PLUGIN_PARAMETERS.get({})}


def built_in(key: str) -> Parameter | None:
    """Find evocore's own declaration of a key such as `runs` or `clusters.benign.mu_a`."""
    if not key.startswith("clusters."):
        return PARAMETERS.get(key) or SAMPLING.get(key)
    spec = CLUSTER_FIELDS.get(key.rpartition(".")[2])
    return spec and replace(spec, name=key)


def parameter(key: str) -> Parameter:
    """Return the declaration of a key, or refuse it and suggest the nearest name."""
    if found := built_in(key) or _PLUGIN_PARAMETERS.get({}).get(key):
        return found
    known, name = declared() | SAMPLING, key
    if key.startswith("clusters."):
        known, name = CLUSTER_FIELDS, key.rpartition(".")[2]
    raise InputError(f"Unknown parameter {key!r}. {suggest(name, [*known, 'preset'])}", key)


def flag(name: str) -> str:
    """Spell a keyword as a flag of the command line."""
    return "--" + name.replace("_", "-")


def label_of(key: str) -> str:
    """Return a parameter's label for an axis."""
    return (built_in(key) or Parameter(key, None, "")).label


def off_value(key: str) -> int | None:
    """Return the value that means "never", if this parameter has one."""
    return PARAMETERS[key].off if key in PARAMETERS else None
