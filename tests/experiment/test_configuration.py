"""Precedence, clusters, scenarios and the TOML that replays them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import evocore
from evocore.experiment.to_toml import experiment_toml
from evocore.parameters import PARAMETERS
from synthetic import table_of_cells

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
layer = st.fixed_dictionaries(
    {},
    optional={
        "beta": st.decimals(0, 100, places=6).map(float),
        "rho": st.decimals(-1, 1, places=6).map(float),
        "questions": st.integers(1, 500),
        "mutation_rate": st.decimals(0, 1, places=6).map(float),
    },
)


def planned(text, command="sweep", **keywords):
    with TemporaryDirectory() as folder:
        path = Path(folder, "config.toml")
        path.write_bytes(text.encode())
        return evocore.plan(command, config=path, **keywords)


def parameters(experiment, scenario=0):
    return experiment.scenarios[scenario].parameters


@quick
@given(st.booleans(), layer, layer)
def test_flags_beat_the_file_which_beats_the_preset(preset_in_file, file, flags):
    preset = {"preset": "level3-mutation"}
    text = "# Mine\n" + tomli_w.dumps(file | (preset if preset_in_file else {}))
    found = parameters(planned(text, **flags, **({} if preset_in_file else preset)))
    meant = {"beta": 5, "rho": 0, "questions": 75, "mutation_rate": 0.01} | file | flags
    assert {key: getattr(found, key) for key in meant} == meant


def test_a_flag_at_its_default_still_overrides():
    experiment = planned('beta = "1:50"\nindependent = true', beta=5, independent=False)
    assert (experiment.axes, experiment.sampling.independent) == ({}, False)
    assert parameters(experiment) == {key: known.default for key, known in PARAMETERS.items()}


def test_a_flag_may_switch_off_what_a_preset_tuned():
    assert parameters(evocore.plan(preset="level4-combined", improve_every=0)).improve_every == 0


@quick
@given(
    st.sampled_from(list(evocore.presets())),
    layer,
    st.sampled_from([{}, {"beta": "log:0.1:10:4"}, {"noise_df": "3,inf", "population": [5]}]),
)
def test_a_resolved_experiment_replays(preset, fixed, swept):
    experiment = evocore.plan(preset=preset, seed=3, **fixed | swept)
    again = planned(experiment_toml(experiment, 1))
    assert (again, again.digest) == (experiment, experiment.digest)


def test_scenarios_with_any_names_replay():
    names = ("<b>x", "=1+1", "$a_{", "a.b", 'say "hi"')
    clusters = {name: {"share": 0.2} for name in names}
    scenarios = {name: {"beta": i, "clusters": clusters} for i, name in enumerate(names)}
    experiment = evocore.plan("compare", scenarios)
    assert planned(experiment_toml(experiment, 1), "compare") == experiment
    assert tuple(table_of_cells(experiment).scenario) == names
    assert experiment.scenarios[0].cluster_names == names


@pytest.mark.parametrize("name", evocore.presets())
def test_a_printed_preset_is_that_preset(name):
    assert parameters(planned(evocore.presets(name))) == parameters(evocore.plan(preset=name))


def test_the_identity_ignores_spelling_and_runs():
    one = evocore.plan(beta="1:3:1", rho=[0, -0.0, 1], population=300, runs=7)
    other = evocore.plan(rho="0,1.0", beta=np.arange(1, 4))
    assert one.digest == other.digest != evocore.plan(beta="1:3:1", rho="0,1", seed=1).digest


def test_clusters_are_edited_unless_they_are_a_whole_mixture():
    edited = planned("[clusters.deceptive]\nmu_a = 0.9", preset="level4")
    assert parameters(edited)["clusters.deceptive.mu_a"] == 0.9
    assert parameters(edited)["clusters.deceptive.mu_v"] == -0.7
    assert planned("[clusters.deceptive]", preset="level4") == evocore.plan(preset="level4")
    replaced = planned("clusters = {a = {share = 0.25}, b = {share = 0.75}}", preset="level4")
    assert list(parameters(replaced).clusters) == ["a", "b"]


def test_flags_apply_to_every_scenario(tmp_path):
    (tmp_path / "mine.toml").write_text("beta = 9\nquestions = 20")
    experiment = evocore.plan("compare", ["level4", tmp_path / "mine.toml"], beta=2)
    assert table_of_cells(experiment).to_dict("list") == {"scenario": ["level4", "mine"]}
    found = [(each.parameters.beta, each.parameters.questions) for each in experiment.scenarios]
    assert found == [(2, 75), (2, 20)]


def test_a_preset_flag_serves_only_scenarios_that_have_none():
    experiment = evocore.plan("compare", ["level4", {"beta": 9}], preset="level4")
    assert [each.parameters.questions for each in experiment.scenarios] == [75, 75]
    with pytest.raises(evocore.InputError, match="would replace this scenario's own, level4"):
        evocore.plan("compare", ["level4", "level4-mutation"], preset="level3")


def test_a_setting_must_have_an_effect_in_a_scenario_that_has_it():
    pair = ["level4", "level4-combined"]
    for flag in ({"test_target": "harmful"}, {"improve_target": 0.95}):
        experiment = evocore.plan("compare", pair, **flag)
        assert planned(experiment_toml(experiment, 1), "compare") == experiment
    with pytest.raises(evocore.InputError, match="test_target = harmful has no effect"):
        evocore.plan("compare", ["level4-dynamic", {"test_target": "harmful"}])


@pytest.mark.parametrize(
    ("scenarios", "keywords", "words"),
    [
        (["level4", "level3"], {"config": "several.toml"}, "scenarios is given twice"),
        (["level4", "level3"], {"scenarios": {"a": {}}}, "scenarios is given twice"),
        (["level4", "several.toml"], {}, "several.toml holds several scenarios"),
        (["level4", "mine"], {}, "Did you mean 'mine.toml'"),
        (["level4", "mine.toml"], {}, "level4 and mine differ in diagnostics"),
        ({"a": {}, "b": {"rho": 2}}, {}, "In b: rho = 2.0 is not allowed"),
        ([["level4", "level3"]], {}, "not allowed as a scenario"),
        ("level4", {}, "must be a list or a mapping"),
        ((), {"config": {"beta": 3}}, "must be a TOML file's path"),
    ],
)
def test_faulty_scenarios_are_explained(scenarios, keywords, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.toml").write_text("diagnostics = true")
    Path("several.toml").write_text("scenarios = {a = {beta = 1}, b = {beta = 2}}")
    with pytest.raises(evocore.InputError, match=words):
        evocore.plan("compare", scenarios, **keywords)


def test_a_tilde_is_the_home_folder_or_else_part_of_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    Path("pool.csv").write_text("value,alignment\n1,2\n-1,-2")
    Path("mine.toml").write_text('beliefs_file = "~/pool.csv"\nbeliefs_per_model = 1')
    assert parameters(evocore.plan(config="~/mine.toml")).beliefs == 2
    for key in ("config", "beliefs_file", "activation_file"):
        with pytest.raises(evocore.InputError, match="Cannot read"):
            evocore.plan(**{key: "~missing.csv"})
    with pytest.raises(evocore.InputError, match="no such folder"):
        evocore.load("~missing")


def test_a_file_from_notepad_reads_the_same():
    assert planned("\ufeffBeta = 3\r\nmutation-rate = 0.1\r\n") == evocore.plan(
        beta=3, mutation_rate=0.1
    )


def test_cells_run_through_the_last_axis_first():
    cells = table_of_cells(evocore.plan(rho="0,1", beta="1,2,3"))
    assert list(zip(cells.beta, cells.rho, strict=True)) == [
        (beta, rho) for beta in (1, 2, 3) for rho in (0, 1)
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("beta = 2\npreset = level4", "The line is 'preset = level4'.*need quotes"),
        ("beta = 1:20\n", "The line is 'beta = 1:20'"),
        ("clusters = 3", "clusters must hold"),
        ("[scenarios]\na = 3", "scenarios must hold"),
        ("[clusters.a]\nshare = 0.5", "sum to 1"),
        ("[clusters.a]\nshare = 1\nmu_x = 1", "Did you mean 'mu_"),
        ("[clusters.a]", "share"),
        ("[parameters]\nbeta = 3", "Unknown parameter 'parameters'"),
        ("runs = [10, 20]", "runs"),
        ("beta = 2020-01-01", "beta"),
        ("beta = [[1, 2]]", "beta"),
        ("preset = 3", "Unknown preset"),
        ("beliefs_file = 3", "beliefs_file"),
        ("beta = 1\nBETA = 2", "beta is given twice"),
    ],
)
def test_a_faulty_file_is_explained(text, words):
    with pytest.raises(evocore.InputError, match=words):
        planned(text)
