"""From what a user typed to an experiment.

`read_draft` stacks the defaults, the preset, the files and the keywords, and checks each value.
A study then chooses its cells, and `Draft.build` checks them and returns the experiment.
"""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from evocore import catalogue
from evocore.errors import InputError, no_effect, not_allowed, suggest
from evocore.experiment import configuration, own_data, ranges, rules
from evocore.experiment.configuration import Layer
from evocore.experiment.experiment import Experiment, Precision, Sample, Scenario, Values
from evocore.experiment.factors import ScaleName, for_scenarios, from_grid, from_points
from evocore.files import user_path
from evocore.inputs.scales import check_scales
from evocore.metrics import chosen_metrics
from evocore.parameters import DATA_FILES, SAMPLING, Sampling, declared, declaring, parameter
from evocore.plugins import scenarios as plugin_scenarios
lazy from evocore.experiment.points import read_points

type Source = str | PathLike[str] | Mapping[str, Any]
"""A scenario: a preset's name, a TOML file, or a mapping of parameters."""
type Sources = Sequence[Source] | Mapping[str, Source]

PILOT_RUNS = 40
"""An experiment with a precision has this many runs, until its pilot has chosen the number."""
_NOT_SCENARIOS = {".py": "--plugin"} | dict.fromkeys(
    (".csv", ".tsv", ".xlsx", ".parquet"), "--design for points, or --beliefs-file for scores"
)


class _Reading(NamedTuple):
    """One scenario as it was read. See `Draft` for the fields that they share."""

    scenario: Scenario
    axes: Values
    spans: dict[str, ranges.Span]
    scales: dict[str, ScaleName]
    """The scale of each axis that was given as a range."""
    sampling: Layer
    chosen: Layer
    """The values that must have an effect, since the user chose them."""


@dataclass(frozen=True)
class Draft:
    """What the user gave, before a study has made its table of cells."""

    scenarios: tuple[Scenario, ...]
    axes: Values
    """The levels of each parameter that was given as a list or a range."""
    spans: Mapping[str, ranges.Span]
    """Those of the axes that are to be sampled between their ends."""
    points: Values
    """The columns of `design`, if it was given."""
    sampling: Layer
    """The runs, seed and recording options that were given."""
    options: Layer
    """The study's own keys, such as `samples`."""
    _readings: Sequence[_Reading]
    _stored_by: frozenset[int]

    def refuse_ranges(self, study: str, advice: str = "Use sweep for a range.") -> None:
        """Refuse several values of a parameter, for a study that takes one."""
        for key, levels in self.axes.items():
            if len(levels) > 1:
                raise InputError(
                    f"{key} has {len(levels)} values, and {study} takes one. {advice}", key
                )

    def build(
        self,
        study: str,
        points: Values | None = None,
        sample: Sample | None = None,
        **defaults: Any,
    ) -> Experiment:
        """Make the experiment, with these points or else every combination of the axes' levels.

        `defaults` are the study's own for `runs`, `independent` and the like.
        """
        names, scales = [scenario.name for scenario in self.scenarios], self._readings[0].scales
        if points := points or self.points:
            ranges.check_grid({"scenario": len(names), "design": len(points[min(points)])})
            swept = from_points(points, scales)
        else:
            sides = {key: len(levels) for key, levels in self.axes.items()}
            ranges.check_grid({"scenario": len(names)} | sides)
            swept = from_grid(self.axes, scales)
        plugins = list(filter(None, (scenario.parameters.plugin for scenario in self.scenarios)))
        experiment = Experiment(
            study,
            self.scenarios,
            for_scenarios(names, swept),
            Sampling(**defaults | self.sampling),
            definitions=plugin_scenarios.metrics_of(plugins),
            sample=sample,
            stored_by=self._stored_by,
            fixed_pairing="independent" in self.sampling,
        )
        with declaring(plugins):
            rules.check_effect(experiment, [*reading.chosen.items() for reading in self._readings])
        rules.check_cells(experiment)
        plugin_scenarios.check_metrics(experiment)
        if "precision" not in self.options:
            return experiment
        precision = Precision(_read_margins(self.options["precision"], experiment.metrics))
        return replace(experiment.with_sampling(runs=PILOT_RUNS), precision=precision)


def read_draft(
    study: str,
    sources: Sources,
    keywords: Mapping[str, Any],
    options: Collection[str] = (),
    sampled: bool = False,
) -> Draft:
    """Read and check the scenarios and keywords of a study.

    `options` are the keys that it takes besides parameters. If it is `sampled`, a range such as
    0:1 stands for all the values between its ends, and not for a list.
    """
    flags = configuration.tidy({key: value for key, value in keywords.items() if value is not None})
    config = configuration.read_config(flags.pop("config")) if "config" in flags else {}
    if not config and (config := _file_of_scenarios(sources)):
        sources = ()
    scenarios = _scenario_layers(
        sources, flags.pop("scenarios", None), config.pop("scenarios", None)
    )
    stored_by = configuration.pop_engines([config, *scenarios.values()])
    given = _pop_options(study, options, [config, *scenarios.values(), flags])
    readings: list[_Reading] = []
    with declaring(plugin_scenarios.load_plugins(config, scenarios, flags)):
        points = read_points(given["design"]) if "design" in given else {}
        if key := min(points.keys() & flags.keys(), default=None):
            raise InputError(f"{key} is given twice: by itself, and in design.", key)
        reader = _ScenarioReader(config, flags, points, sampled)
        for name, layer in scenarios.items():
            try:
                readings += reader.read(name, layer)
            except InputError as error:
                if len(scenarios) > 1:
                    error.args = (f"In {name}: {error}",)
                raise
    first = readings[0]
    for other in readings[1:]:
        _check_alike(first, other)
    if points and (key := min(first.axes.keys() - points.keys(), default=None)):
        raise InputError(f"{key} cannot be a range beside design. Make it a column there.", key)
    return Draft(
        tuple(reading.scenario for reading in readings),
        first.axes,
        first.spans,
        points,
        first.sampling,
        given,
        readings,
        stored_by,
    )


def plan_run(sources: Sources = (), keywords: Mapping[str, Any] = {}) -> Experiment:
    """Plan one setting, with its trajectories."""
    draft = read_draft("run", sources, keywords, ["precision"])
    if len(draft.scenarios) > 1:
        raise InputError("run takes one scenario. Use compare or sweep for several.", "scenario")
    draft.refuse_ranges("run")
    return draft.build("run", trajectories=True)


def in_declared_order(keys: Iterable[str], parameters: Iterable[str]) -> list[str]:
    """Sort a grid's axes, so that their order does not depend on how they were given."""
    order = list(parameters)
    return sorted(keys, key=lambda key: (order.index(key.partition(".")[0]), key))


def _pop_options(study: str, taken: Collection[str], layers: list[Layer]) -> Layer:
    """Take a study's own keys out of the layers. Of `runs` and `precision`, the later counts."""
    options: Layer = {}
    for layer in layers:
        if "runs" in layer:
            if "precision" in layer:
                raise InputError(
                    "Give runs or precision, not both: precision chooses the runs.", "precision"
                )
            options.pop("precision", None)
        options |= {key: layer.pop(key) for key in {*taken, "design", "precision"} if key in layer}
    if key := min(options.keys() - taken, default=None):
        raise InputError(f"{key} has no effect in {study}. It is for sweep.", key)
    return options


def _read_margins(typed: Any, metrics: Sequence[str]) -> dict[str, float]:
    """Read a precision: `true_value=0.01,fitness=0.02`, or a mapping."""
    parts = typed if isinstance(typed, list | tuple) else str(typed).split(",")
    pairs = [str(part).rpartition("=")[::2] for part in parts]
    margins = {}
    for name, number in (typed.items() if isinstance(typed, Mapping) else pairs) or [("", "")]:
        margin = 0.0
        with suppress(TypeError, ValueError):
            margin = float(number)
        if not (name and 0 < margin < inf):
            raise not_allowed(
                "precision",
                typed,
                "it must be a metric and a number above 0, as in true_value=0.01.",
            )
        margins[chosen_metrics(metrics, [str(name).strip()])[0]] = margin
    return margins


# Finding the scenarios


def _file_of_scenarios(sources: Sources) -> Layer:
    """Read a TOML file that is given alone and holds several scenarios, as the config file."""
    match sources:
        case [str() | PathLike() as source] if Path(source).suffix.lower() == ".toml":
            layer = configuration.read_config(source)
            return layer if "scenarios" in layer else {}
    return {}


def _scenario_layers(*ways: Sources | None) -> dict[str, Layer]:
    """Return each scenario's own layer, by name.

    Scenarios may be given in only one of these ways. Without any, there is one that has no name.
    """
    match [sources for sources in ways if sources]:
        case []:
            return {"": {}}
        case [Mapping() as named]:
            return {str(name): _scenario_layer(source) for name, source in named.items()}
        case [[*listed]]:
            return dict(zip(_scenario_names(listed), map(_scenario_layer, listed), strict=True))
        case [other]:
            raise not_allowed("scenarios", other, "it must be a list or a mapping.")
    raise InputError(
        "scenarios is given twice. Give them by position, by name or in the config file.",
        "scenarios",
    )


def _scenario_names(sources: Sequence[Source]) -> list[str]:
    """Name scenarios after their presets or files, without folders if that tells them apart."""
    names = [
        f"scenario {number}" if isinstance(source, Mapping) else str(source)
        for number, source in enumerate(sources, 1)
    ]
    if len(set(names)) < len(names):
        raise InputError(f"The scenario {max(names, key=names.count)} is given twice.", "scenarios")
    short = [Path(name).name.removesuffix(".toml") for name in names]
    return short if len(set(short)) == len(short) else names


def _scenario_layer(source: Source) -> Layer:
    """Read a preset's name, a TOML file or a mapping into a layer."""
    if isinstance(source, Mapping):
        return configuration.tidy(source)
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
            f"give --config {shlex.quote(str(record))} (in Python, config=...). "
            "In Python, evocore.load opens it."
        )
    if flag := _NOT_SCENARIOS.get(path.suffix.lower()):
        raise InputError(f"{source} is not a scenario, which is a preset or TOML file. Use {flag}.")
    if path.suffix.lower() != ".toml" and not path.is_file():
        nearest = [f"{source}.toml"] if Path(f"{path}.toml").is_file() else list(presets)
        advice = suggest(source, nearest) or "A list of values has commas and no spaces."
        raise InputError(f"{source!r} is no preset, file or folder. {advice}")
    layer = configuration.read_config(source)
    if "scenarios" in layer:
        raise InputError(f"{source} holds several scenarios. Give it alone, as the config file.")
    return layer


# Reading one scenario


class _ScenarioReader:
    """Stacks a scenario's own layer between the config file and the keywords."""

    def __init__(self, config: Layer, flags: Layer, points: Values, sampled: bool) -> None:
        self._config, self._flags, self._points, self._sampled = config, flags, points, sampled
        self._data = own_data.Reader()

    def read(self, name: str, own: Layer) -> list[_Reading]:
        """Read one scenario, or one for each of a list of data files."""
        config, flags = self._config, self._flags
        if (preset := _last_preset([own])) and preset != _last_preset([own, flags]):
            raise not_allowed(
                "preset",
                flags["preset"],
                f"it would replace this scenario's own, {preset}, and keep the name. "
                "It is only for scenarios that have none.",
            )
        # A stored experiment was run once, so it replays whatever would be refused today.
        is_record, readings = configuration.is_record(config | own), []
        for files_name, files in _file_choices(config | own | flags, bool(name)):
            reading = self._read(name or files_name, [config, own, flags, files])
            if table := reading.scenario.parameters.beliefs_file:
                replays = is_record and table.name == table.copy_name
                check_scales(reading.scenario.parameters, signs=not replays)
            if is_record:
                reading = reading._replace(
                    chosen={key: value for key, value in reading.chosen.items() if key in flags}
                )
            readings.append(reading)
        return readings

    def _read(self, name: str, layers: list[Layer]) -> _Reading:
        preset = _last_preset(layers)
        plugin = next((layer["plugin"] for layer in layers if "plugin" in layer), None)
        inherited = typed = configuration.preset_layer(preset)
        for layer in [*layers, {key: column[0] for key, column in self._points.items()}]:
            typed = configuration.stack(
                typed, {key: layer[key] for key in layer if key not in ("preset", "plugin")}
            )
        scales: dict[str, ScaleName] = {
            key: scale for key in typed if (scale := ranges.named_scale(key, typed[key]))
        }
        spans = {
            key: span for key in typed if self._sampled and (span := ranges.span(key, typed[key]))
        }
        values = self._data.load(self._parse(typed, spans))

        chosen = _chosen(values, inherited)
        if "beliefs_file" in values:
            if configuration.cluster_names(chosen):
                raise no_effect("clusters", "beliefs_file gives the whole pool.")
            values = configuration.without_clusters(values)
        values |= _sizes_of_files(values, chosen)
        sampling = {key: values.pop(key) for key in SAMPLING if key in values}
        swept = (key for key in values if isinstance(values[key], tuple))
        axes = {key: values[key] for key in in_declared_order(swept, declared())}
        first = values | {key: levels[0] for key, levels in axes.items()} | {"plugin": plugin}
        scenario = Scenario.of(name or preset or "default", first, preset)
        return _Reading(scenario, axes, spans, scales, sampling, chosen)

    def _parse(self, typed: Layer, spans: Mapping[str, ranges.Span]) -> Layer:
        """Convert and check the values. A swept parameter gets a tuple, and a span its two ends."""
        given = {key: value for key, value in typed.items() if key not in DATA_FILES}
        given |= {key: (span.low, span.high) for key, span in spans.items()}
        if not self._sampled:
            ranges.check_grid({key: ranges.length(key, value) for key, value in given.items()})
        values = typed | {key: ranges.parse(key, value) for key, value in given.items()}
        values |= self._points
        for key in given:
            if isinstance(values[key], tuple) and not parameter(key).sweepable:
                if key in SAMPLING:
                    raise parameter(key).refusal(typed[key])
                if len(values[key]) > 1:
                    raise InputError(f"{key} takes one value. To try several, give scenarios.", key)
                values[key] = values[key][0]
        return values


def _chosen(values: Layer, inherited: Layer) -> Layer:
    """Keep the values that the user changed from both the default and the preset."""
    return {
        key: value
        for key, value in values.items()
        if value not in (parameter(key).default, inherited.get(key))
        # Whoever asks for the top 0.1 means that rule, although 0.1 is the default share.
        or (parameter(key).implies or key) not in values
    }


def _last_preset(layers: list[Layer]) -> str | None:
    presets = [str(layer["preset"]).strip().lower() for layer in layers if "preset" in layer]
    return presets[-1] if presets else None


def _file_choices(layer: Layer, named: bool) -> list[tuple[str, Layer]]:
    """Name each combination of data files. A list of files makes a scenario of each file."""
    data = {key: own_data.listed(layer[key]) for key in DATA_FILES if key in layer}
    lists = {key: given for key, given in data.items() if isinstance(given, list)}
    if named and (key := min(lists, default=None)):
        raise InputError(f"{key} must be one file when there are scenarios.", key)
    choices = [dict(zip(lists, files, strict=True)) for files in product(*lists.values())]
    names = [" + ".join(own_data.name_of(*pair) for pair in choice.items()) for choice in choices]
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return [(name, data | choice) for name, choice in zip(names, choices, strict=True)]


def _sizes_of_files(values: Layer, chosen: Layer) -> Layer:
    """Return the numbers of beliefs and questions that a user's data fix."""
    sizes: Layer = {}
    if table := values.get("beliefs_file"):
        sizes["beliefs"] = len(table.value)
    if matrix := values.get("activation_file"):
        sizes["beliefs"], sizes["questions"] = matrix.shape
    for key, size in sizes.items():
        if chosen.get(key, size) != size:
            raise not_allowed(key, chosen[key], f"the data file has {size}.")
    return sizes


def _check_alike(one: _Reading, other: _Reading) -> None:
    """Refuse scenarios that differ in their axes or their sampling."""
    ours, theirs = ({**reading.axes, **reading.sampling} for reading in (one, other))
    if keys := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
        raise InputError(
            f"The scenarios {one.scenario.name} and {other.scenario.name} differ in "
            f"{', '.join(keys)}. Give ranges, runs, seed and recording once, for all scenarios.",
            *keys,
        )
