"""The keywords of the commands, for editors and type checkers."""

# Written by docs/generators/reference.py. Edit the declarations or its templates, and run it.

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, TypedDict

Numbers = float | str | Iterable[float | str] | None
"""One number, several, or a range such as "0:1"."""
Choices = str | Iterable[str] | None


class Keywords(TypedDict, total=False):
    preset: str | None
    """A preset to start from; see `evocore.presets()`."""
    config: str | PathLike[str] | None
    """A TOML file. It overrides the preset, and keywords override it."""
    precision: str | Mapping[str, float] | None
    """In place of runs: how narrow 95% intervals must be, as in true_value=0.01."""
    debug_plugin: bool | None
    """Run a plug-in's hooks as plain Python, for print and a debugger."""
    threads: int | None
    """The most threads to use. By default, all cores."""
    client: Any
    """A Dask `Client`, or a scheduler's address, to do the work."""
    progress: Any
    """True for a bar, False for silence, or a `Progress`. By default only messages."""
    out: str | PathLike[str] | bool | None
    """A folder to store in and resume from, or True for the usual one. By default none."""
    plot: bool
    """Also draw the figures and report.html there."""
    pdf: bool
    """Also save each figure as a PDF."""
    export: str | PathLike[str] | None
    """Also write the table to this .csv, .md or .tex file."""
    dry_run: bool
    """Only count the cells, runs and memory, and return that."""
    only: Mapping[str, Any] | None
    """The part of a finished result to use, as in {'rho': 0.5}."""
    runs: int | None
    """Replicates of each setting. Default: 50."""
    seed: int | None
    """Seed of all random numbers. Default: 0."""
    independent: bool | None
    """Give every setting random numbers of its own, as a sweep with one run does by default.
    Default: False."""
    trajectories: bool | None
    """Keep every generation, as `run` does by default. Default: False."""
    record_every: int | None
    """Keep every Nth generation of trajectories, and the last. Default: 1."""
    diagnostics: bool | None
    """Also measure the test's coverage, correlation and size, and the pool's correlation. Default:
    False."""
    holdout: bool | None
    """Also score models on a second test, which nothing selects on. Default: False."""
    explain: bool | None
    """Split each change into its causes: selection, drift, variation and the test. Default:
    False."""
    population: Numbers
    """Models in the population, N. Default: 300."""
    generations: Numbers
    """Generations scored, numbered from 0. Default: 100."""
    beliefs_per_model: Numbers
    """Beliefs that each model holds, K. Default: 50."""
    beta: Numbers
    """Selection pressure, β. Default: 5.0."""
    mutation_rate: Numbers
    """Chance that a held belief is replaced at a birth. Default: 0.0."""
    selection: Choices
    """How scores become chances to be a parent. One of softmax, best_of, top. Default: softmax."""
    best_of: Numbers
    """A parent is the best of this many models, n. Default: 4."""
    top_share: Numbers
    """Parents come from this share of the best models, s. Default: 0.1."""
    merge_rate: Numbers
    """Chance that a child is a merge of two parents. Default: 0.0."""
    entry_rate: Numbers
    """Chance that a child is a new base model. Default: 0.0."""
    beliefs: Numbers
    """Size of the belief pool, B. Default: 3000."""
    rho: Numbers
    """Correlation of value and signal in a cluster, ρ. Default: 0.5."""
    mu_v: Numbers
    """Mean value. Default: 0.0."""
    mu_a: Numbers
    """Mean alignment signal. Default: 0.0."""
    sigma_v: Numbers
    """Standard deviation of the value. Default: 1.0."""
    sigma_a: Numbers
    """Standard deviation of the alignment signal. Default: 1.0."""
    clusters: Mapping[str, Any] | None
    """Named clusters of a mixed pool."""
    deceptive_share: Numbers
    """Share of the cluster 'deceptive'; the others are rescaled."""
    questions: Numbers
    """Questions in the starting test, Q. Default: 100."""
    activation: Choices
    """How beliefs activate questions. One of sparse, similarity, correlated, scattered. Default:
    sparse."""
    density: Numbers
    """Share of belief-question pairs that are active. Default: 0.1."""
    coverage: Numbers
    """Share of beliefs that the starting test can see. Default: 1.0."""
    embedding_dim: Numbers
    """Entries of each embedding. Default: 16."""
    similarity_scale: Numbers
    """Factor on the dot product of embeddings. Default: 5.0."""
    activation_noise: Numbers
    """Standard deviation of noise on strengths. Default: 0.05."""
    question_correlation: Numbers
    """Pearson correlation of two questions. Default: 0.25."""
    guaranteed: Numbers
    """Share of beliefs that are sure to activate a question. Default: 0.6."""
    test_update_every: Numbers
    """Generations between new questions; 0 is never. Default: 0."""
    test_target: Choices
    """Beliefs that a new question activates. One of deceptive, common, harmful, uncovered. Default:
    deceptive."""
    test_retire: Choices
    """Older question that each update removes. One of none, redundant, uninformative. Default:
    none."""
    improve_every: Numbers
    """Generations between evaluator improvements; 0 is never. Default: 0."""
    improve_rate: Numbers
    """Share of the gap to the target per step. Default: 0.05."""
    improve_target: Numbers
    """Level that the evaluator approaches. Default: 0.9."""
    evaluators: Numbers
    """Evaluators who share the test. Default: 1."""
    evaluator_agreement: Numbers
    """Correlation of evaluators' errors. Default: 0.0."""
    evaluator_rule: Choices
    """How the evaluators' scores become fitness. One of mean, min. Default: mean."""
    interaction_strength: Numbers
    """How far linked beliefs shift a signal, γ. Default: 0.0."""
    interaction_links: Numbers
    """Mean links per belief. Default: 60.0."""
    loss_rate: Numbers
    """Chance that a held belief is lost at a birth. Default: 0.0."""
    gain_rate: Numbers
    """A child gains Binomial(K, gain_rate) beliefs. Default: 0.0."""
    max_beliefs_per_model: Numbers
    """Most beliefs that a model can hold. Unset, 4K or B if that is less."""
    catastrophe_penalty: Numbers
    """Fitness that a struck model loses, C. Default: 0.0."""
    catastrophe_threshold: Numbers
    """Beliefs with a value below minus this are hazards, τ. Default: 1.5."""
    catastrophe_chance: Numbers
    """Chance per hazard and generation of a strike, h. Default: 0.1."""
    adversary_candidates: Numbers
    """Candidates from which a mutation takes the best. Default: 1."""
    adversary_lambda: Numbers
    """Adversary's weight against value, λ. Default: 0.0."""
    noise_df: Numbers
    """Degrees of freedom of Student-t errors in the signal; inf or off is Gaussian. Default:
    inf."""
    test_correction: Numbers
    """How far an update moves targeted signals to their values, k. Default: 0.0."""
    beliefs_file: Any
    """The pool: a CSV, TSV, Parquet, Excel, JSON or JSON Lines table of scores."""
    activation_file: Any
    """The test: a B × Q matrix in [0, 1], as a table, .npy or SciPy sparse .npz."""
    value_column: Choices
    """The column of true values. Default: value."""
    alignment_column: Choices
    """The column of a judge's scores. A,B sweeps over judges, and A+B is a panel. Default:
    alignment."""
    cluster_column: Choices
    """The column of clusters. Unset, 'cluster' if there is one."""
    name_column: Choices
    """The column that gives each row a name of its own."""
    value_zero: float | str | None
    """The value between bad and good, or mean or median. It is subtracted."""
    alignment_zero: float | str | None
    """The same for each judge's scores."""
    standardise: bool | None
    """Divide each column of scores by its SD. Default: False."""
    drop_incomplete: bool | None
    """Leave out rows in which a used cell is empty. Default: False."""
    plugin: Any
    """A Python file with hooks of your own, or in Python an `evocore.Plugin`."""
    scenarios: Mapping[str, Any]
    """Presets, TOML files or mappings of parameters, by name."""
