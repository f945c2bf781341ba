"""Defaults, preset, file and keywords, resolved into an experiment."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, get_args

from evocore import catalogue
from evocore.errors import InputError, suggest
from evocore.experiment import layers, own_data, ranges, rules, sobol
from evocore.experiment.design import Command, Experiment, Scenario, Values
from evocore.experiment.factors import ScaleName, for_scenarios, from_grid, from_points
from evocore.experiment.layers import FILES, Layer
from evocore.experiment.precision import PILOT_RUNS, Precision, margins_of
from evocore.files import user_path
from evocore.inputs.scales import check_scales
from evocore.metrics import Metric
from evocore.parameters import (
    Parameters,
    Sampling,
    allows_own,
    declared,
    declaring,
    explained,
    refusal,
    spec_of,
    specs,
)
from evocore.plugins.scenarios import check_metrics, load_plugins, metrics_of
lazy from evocore.experiment.points import read_points

Source = str | PathLike[str] | Mapping[str, Any]
"""A scenario: a preset's name, a TOML file, or a mapping of parameters."""
Sources = Sequence[Source] | Mapping[str, Source]


class _Sweep(NamedTuple):
    points: Values
    command: Command


class _Draft(NamedTuple):
    scenario: Scenario
    axes: dict[str, tuple[Any, ...]]
    sampling: Layer
    chosen: Layer
    """What the user changed from both the default and the preset."""
    spans: dict[str, ranges.Span]
    """The axes that are to be sampled between their ends."""
    scales: dict[str, ScaleName]
    """Those that ranges name."""


_OF_THE_JOB: dict[str, tuple[Command, ...]] = {
    "design": ("sweep",),
    "samples": ("sensitivity",),
    "precision": ("sweep", "run", "compare"),
    "pairs": ("compare",),
}
"""Keys that are not parameters, and the commands that take them."""
_NOT_SCENARIOS = {".py": "--plugin"} | dict.fromkeys(
    (".csv", ".tsv", ".xlsx", ".parquet"), "--design for points, or --beliefs-file for scores"
)


def resolve(command: Command, sources: Sources, keywords: Mapping[str, Any]) -> Experiment:
    """The experiment that these arguments describe. Raises `InputError` if there is none."""
    if command not in (commands := get_args(Command)):
        raise InputError(f"Cannot plan {command!r}: it must be one of {', '.join(commands)}.")
    flags = layers.tidy({key: value for key, value in keywords.items() if value is not None})
    config = layers.read_config(flags.pop("config")) if "config" in flags else {}
    if not config and (config := _file_of_scenarios(sources)):
        sources = ()
    scenarios = _scenarios(sources, flags.pop("scenarios", None), config.pop("scenarios", None))
    stored_by = layers.pop_engines([config, *scenarios.values()])
    plugins = load_plugins(config, scenarios, flags)
    with declaring(plugins):
        experiment = _experiment(command, config, scenarios, flags, metrics_of(plugins))
    check_metrics(experiment)
    return replace(experiment, stored_by=stored_by) if stored_by else experiment


def _experiment(
    command: Command,
    config: Layer,
    scenarios: dict[str, Layer],
    flags: Layer,
    definitions: dict[str, Metric],
) -> Experiment:
    job = _job_keys(command, [config, *scenarios.values(), flags])
    points = _points(job["design"], flags) if "design" in job else {}
    drafts: list[_Draft] = []
    reader = own_data.Reader()
    for name, own in scenarios.items():
        try:
            drafts += _drafts(name, config, own, flags, _Sweep(points, command), reader)
        except InputError as error:
            raise InputError(f"In {name}: {error}" if len(scenarios) > 1 else str(error)) from None
    first = drafts[0]
    for draft in drafts[1:]:
        _check_alike(first, draft)
    if points and (others := first.axes.keys() - points.keys()):
        raise InputError(f"{min(others)} cannot be a range beside design. Make it a column there.")
    # With one run of each cell, a shared world would make its luck look like the model's answer.
    lone_runs = command == "sweep" and bool(first.axes) and first.sampling.get("runs") == 1
    usual = {"trajectories": command == "run", "independent": command == "sensitivity" or lone_runs}
    with explained():
        sampling = Sampling(**usual | first.sampling)
    sample, names = None, [draft.scenario.name for draft in drafts]
    if command == "sensitivity":
        if len(drafts) > 1:
            raise InputError("sensitivity takes one scenario. Run it for each.")
        sobol.check_sampling(sampling)
        points, sample = sobol.sampled(first.axes, first.spans, job.get("samples"), sampling.seed)
        if "runs" not in first.sampling:
            sampling = sampling.model_copy(update={"runs": sobol.usual_runs(sample)})
    sides = {key: len(levels) for key, levels in first.axes.items()}
    ranges.check_grid(
        {"scenario": len(drafts)} | ({"design": len(points[min(points)])} if points else sides)
    )
    swept = from_points(points, first.scales) if points else from_grid(first.axes, first.scales)
    experiment = Experiment(
        command,
        tuple(draft.scenario for draft in drafts),
        for_scenarios(names, swept),
        sampling,
        definitions=definitions,
        sample=sample,
        fixed_pairing="independent" in first.sampling or command != "sweep",
    )
    _check_shape(experiment)
    rules.check_effect(experiment, (pair for draft in drafts for pair in draft.chosen.items()))
    rules.check_cells(experiment)
    if "precision" not in job:
        return experiment
    margins = margins_of(job["precision"], experiment.metrics)
    asked = Precision(margins, job.get("pairs") == "all", of_differences=command == "compare")
    return replace(experiment.with_sampling(runs=PILOT_RUNS), precision=asked)


def _job_keys(command: Command, stacked: list[Layer]) -> Layer:
    """Take them out of the layers. Of `runs` and `precision`, the later layer's counts."""
    job: Layer = {}
    for layer in stacked:
        if "runs" in layer:
            if "precision" in layer:
                raise InputError("Give runs or precision, not both: precision chooses the runs.")
            job.pop("precision", None)
        job |= {key: layer.pop(key) for key in _OF_THE_JOB if key in layer}
    for key in job:
        if command not in (takers := _OF_THE_JOB[key]):
            also = " and threshold" * (key == "precision")
            raise InputError(
                f"{key} has no effect in {command}: it is for {', '.join(takers)}{also}."
            )
    return job


def _points(given: Any, flags: Layer) -> Values:
    points = read_points(given)
    if twice := points.keys() & flags.keys():
        raise InputError(f"{min(twice)} is given twice: by itself, and in design.")
    return points


def _file_of_scenarios(sources: Sources) -> Layer:
    """A TOML file that is given alone and holds several scenarios. It serves as the config file."""
    match sources:
        case [str() | PathLike() as source] if Path(source).suffix.lower() == ".toml":
            layer = layers.read_config(source)
            return layer if "scenarios" in layer else {}
    return {}


def _scenarios(*ways: Sources | None) -> dict[str, Layer]:
    """Each scenario's own layer, from the one way in which any were given. Else one, unnamed."""
    given = [sources for sources in ways if sources]
    if len(given) > 1:
        raise InputError(
            "scenarios is given twice. Give them by position, by name or in the config file."
        )
    return _named(given[0]) if given else {"": {}}


def _named(sources: Sources) -> dict[str, Layer]:
    if isinstance(sources, Mapping):
        return {str(name): _scenario_layer(source) for name, source in sources.items()}
    if isinstance(sources, str) or not isinstance(sources, Sequence):
        raise InputError(f"scenarios = {sources!r} is not allowed: it must be a list or a mapping.")
    names = [
        f"scenario {number}" if isinstance(source, Mapping) else str(source)
        for number, source in enumerate(sources, 1)
    ]
    short = [Path(name).name.removesuffix(".toml") for name in names]
    if len(set(short)) == len(short):
        names = short
    elif len(set(names)) < len(names):
        raise InputError(f"The scenario {max(names, key=names.count)} is given twice.")
    return {name: _scenario_layer(source) for name, source in zip(names, sources, strict=True)}


def _scenario_layer(source: Source) -> Layer:
    if isinstance(source, Mapping):
        return layers.tidy(source)
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"{source!r:.60} is not allowed as a scenario: each must be a preset's name, a TOML "
            "file or a mapping of parameters."
        )
    presets, path = catalogue.descriptions(), user_path(source)
    if source in presets:
        return {"preset": source}
    if (record := path / "experiment.toml").is_file():
        raise InputError(
            f"{source} is a stored result, not a scenario. To run it again with other options, "
            f"give --config {record} (in Python, config=...). In Python, evocore.load opens it."
        )
    if flag := _NOT_SCENARIOS.get(path.suffix.lower()):
        raise InputError(f"{source} is not a scenario, which is a preset or TOML file. Use {flag}.")
    if not path.suffix and not path.is_file():
        nearest = [f"{source}.toml"] if Path(f"{path}.toml").is_file() else list(presets)
        raise InputError(f"{source!r} is neither a preset nor a file. {suggest(source, nearest)}")
    layer = layers.read_config(source)
    if "scenarios" in layer:
        raise InputError(f"{source} holds several scenarios. Give it alone, as the config file.")
    return layer


def _file_choices(layer: Layer, named: bool) -> list[tuple[str, Layer]]:
    """Each combination of data files, with a name. A list of files makes a scenario of each."""
    data = {key: own_data.listed(layer[key]) for key in FILES if key in layer}
    lists = {key: given for key, given in data.items() if isinstance(given, list)}
    if lists and named:
        raise InputError(f"{next(iter(lists))} must be one file when there are scenarios.")
    choices = [dict(zip(lists, files, strict=True)) for files in product(*lists.values())]
    names = [" + ".join(own_data.name_of(*each) for each in choice.items()) for choice in choices]
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return [(name, data | choice) for name, choice in zip(names, choices, strict=True)]


def _drafts(
    name: str, config: Layer, own: Layer, flags: Layer, sweep: _Sweep, reader: own_data.Reader
) -> list[_Draft]:
    """One scenario, or one for each of a list of data files."""
    if (preset := _preset([own])) and preset != _preset([own, flags]):
        raise InputError(
            f"preset = {flags['preset']!r} is not allowed: it would replace this scenario's own, "
            f"{preset}, and keep the name. It is only for scenarios that have none."
        )
    choices = _file_choices(config | own | flags, bool(name))
    drafts = [
        _draft(name or it, [config, own, flags, files], sweep, reader) for it, files in choices
    ]
    is_record = layers.is_record(config | own)
    for draft in drafts:
        # A record was run once, so it replays with its own data whatever is refused today.
        if table := draft.scenario.parameters.beliefs_file:
            replays = is_record and table.name == table.copy_name
            check_scales(draft.scenario.parameters, signs=not replays)
        if is_record:
            for key in draft.chosen.keys() - flags.keys():
                del draft.chosen[key]
    return drafts


def _preset(stacked: list[Layer]) -> str | None:
    presets = [str(layer["preset"]).strip().lower() for layer in stacked if "preset" in layer]
    return presets[-1] if presets else None


def _draft(name: str, stacked: list[Layer], sweep: _Sweep, reader: own_data.Reader) -> _Draft:
    preset, points = _preset(stacked), sweep.points
    plugin = next((layer["plugin"] for layer in stacked if "plugin" in layer), None)
    inherited = typed = layers.preset_layer(preset)
    for layer in [*stacked, {key: column[0] for key, column in points.items()}]:
        typed = layers.stack(
            typed, {key: layer[key] for key in layer if key not in ("preset", "plugin")}
        )
    spans = {}
    scales: dict[str, ScaleName] = {
        key: "log" if text.strip().lower().startswith("log:") else "linear"
        for key, text in typed.items()
        if isinstance(text, str) and ranges.is_range(key, text) and "," not in text
    }
    if sweep.command == "sensitivity":
        spans = {key: span for key in typed if (span := ranges.span(key, typed[key]))}
        typed = typed | {key: (span.low, span.high) for key, span in spans.items()}
    else:
        ranges.check_grid(
            {key: ranges.length(key, typed[key]) for key in typed if key not in FILES}
        )
    values = {key: each if key in FILES else ranges.parse(key, each) for key, each in typed.items()}
    values = reader.load({**values, **points})
    chosen = {
        key: value
        for key, value in values.items()
        if value not in (spec_of(key).default, inherited.get(key))
        # Whoever asks for the top 0.1 means that rule, although 0.1 is the default share.
        or (key in ("best_of", "top_share") and "selection" not in values)
    }
    if "beliefs_file" in values:
        if layers.cluster_names(chosen):
            raise InputError("clusters has no effect here: beliefs_file gives the whole pool.")
        values = layers.without_clusters(values)
    values |= _sizes_of_files(values, chosen)
    sampling = {key: values.pop(key) for key in specs(Sampling) if key in values}

    swept = in_declared_order([key for key in values if isinstance(values[key], tuple)], declared())
    first = values | {key: values[key][0] for key in swept}
    for key in (key for key in swept if key not in points):
        # Every parameter allows one interval, so its extremes vouch for the rest.
        levels = values[key]
        for level in {min(levels), max(levels), *(each for each in levels if each != each)}:
            _parameters(first | {key: level})
    own = {key: first.get(key, it) for key, it in (plugin.defaults if plugin else {}).items()}
    scenario = Scenario(
        name or preset or "default", _parameters(first | {"plugin": plugin}), preset, own
    )
    return _Draft(scenario, {key: values[key] for key in swept}, sampling, chosen, spans, scales)


def in_declared_order(keys: Iterable[str], parameters: Iterable[str]) -> list[str]:
    """The order of a grid's axes, which does not depend on how they were given."""
    order = list(parameters)
    return sorted(keys, key=lambda key: (order.index(key.partition(".")[0]), key))


def _sizes_of_files(values: Layer, chosen: Layer) -> Layer:
    sizes: Layer = {}
    if table := values.get("beliefs_file"):
        sizes["beliefs"] = len(table.value)
    if matrix := values.get("activation_file"):
        rows, columns = matrix.shape
        sizes = {"beliefs": rows, "questions": columns}
    for key, size in sizes.items():
        if chosen.get(key, size) != size:
            raise InputError(f"{key} = {chosen[key]} is not allowed: the data file has {size}.")
    return sizes


def _parameters(values: Layer) -> Parameters:
    clusters: dict[str, Layer] = {name: {} for name in layers.cluster_names(values)}
    for key, value in values.items():
        if key.startswith("clusters."):
            name, _, own = key.removeprefix("clusters.").rpartition(".")
            clusters[name][own] = value
        elif key not in specs() and not allows_own(value):
            raise refusal(key, value)
    values = {key: value for key, value in values.items() if key in specs()}
    with explained():
        return Parameters.model_validate(values | {"clusters": clusters})


def _check_alike(one: _Draft, other: _Draft) -> None:
    """Scenarios share their axes and their sampling."""
    ours, theirs = (draft.axes | draft.sampling for draft in (one, other))
    if keys := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
        raise InputError(
            f"The scenarios {one.scenario.name} and {other.scenario.name} differ in "
            f"{', '.join(keys)}. Give ranges, runs, seed and recording once, for all scenarios."
        )


def _check_shape(experiment: Experiment) -> None:
    command = experiment.command
    swept = {key: len(levels) for key, levels in experiment.varying.items()}
    if command == "compare" and swept.pop("scenario", 1) < 2:
        advice = f" For the values of {min(swept)}, use sweep and then effects." if swept else ""
        raise InputError(f"compare needs at least two scenarios: presets or TOML files.{advice}")
    if command in ("run", "compare") and swept:
        key = next(iter(swept))
        raise InputError(
            f"{key} has {swept[key]} values, and {command} takes one. Use sweep for a range."
        )
