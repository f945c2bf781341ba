"""What is typed reaches the experiment, and what is stored replays as the same experiment."""

import pandas as pd
import pytest

import evocore

SMALL = {"population": 8, "generations": 6, "runs": 3}
PLUGIN = """
import evocore

plugin = evocore.Plugin(duration=1.0, value_weight=1.0)


@plugin.fitness
def weighted(model, world):
    return world.duration * world.value_weight * model.fitness
"""


@pytest.fixture
def plugin(tmp_path):
    (path := tmp_path / "weighted.py").write_text(PLUGIN)
    return path


@pytest.mark.parametrize("name", ["duration", "value_weight"])
def test_a_design_column_that_names_a_parameter_is_never_skipped(name, plugin):
    design = {"id": [7, 8], name: [2, 3], "rho": [0.1, 0.2]}
    axes = evocore.plan("sweep", design=design, plugin=plugin).axes
    assert axes == {name: (2, 3), "rho": (0.1, 0.2)}


def test_a_design_column_that_cannot_be_swept_is_refused():
    beliefs = pd.DataFrame({"value": range(-30, 30), "alignment": range(30, -30, -1)})
    with pytest.raises(evocore.InputError) as refusal:
        evocore.plan("sweep", beliefs_file=beliefs, design={"value_zero": [0, 1], "beta": [1, 2]})
    assert refusal.value.parameter == "value_zero"


def test_optunas_own_columns_are_skipped_even_if_a_parameter_has_their_name(plugin):
    trials = pd.DataFrame({"value": [0.3, 0.4], "duration": [9.0, 8.0], "params_duration": [2, 3]})
    assert evocore.plan("sweep", design=trials, plugin=plugin).axes == {"duration": (2, 3)}


@pytest.mark.parametrize(
    ("key", "off"), [("test_update_every", 0), ("improve_every", 0), ("noise_df", float("inf"))]
)
def test_off_is_understood_wherever_a_level_is_given(key, off):
    result = evocore.sweep(**{key: "off,3"}, **SMALL)
    assert result.experiment.axes == {key: (off, 3)}
    assert evocore.plan("sweep", design={key: ["Off", "3"]}).axes == {key: (off, 3)}
    assert result.only(**{key: "off"}).runs[key].unique().tolist() == [off]


@pytest.mark.parametrize(
    "swept", [{"beliefs_per_model": "log:1:20:20"}, {"questions": "log:1:6:9"}]
)
def test_a_stored_log_range_replays_on_its_log_scale(swept, tmp_path):
    stored = evocore.sweep(**swept, **SMALL, out=tmp_path / "result")
    replay = evocore.sweep(config=stored.folder / "experiment.toml")
    before, after = (evocore.effects(result, metrics="fitness") for result in (stored, replay))
    assert after.table["term"].tolist() == [f"log10({key})" for key in swept]
    pd.testing.assert_frame_equal(after.table, before.table)


def test_a_refused_part_of_a_result_names_its_parameter():
    result = evocore.sweep(beta=[1, 2], trajectories=True, **SMALL)
    for verb, key, value in [("only", "beta", 3), ("only", "rho", 0), ("at", "generation", 6)]:
        with pytest.raises(evocore.InputError) as refusal:
            getattr(result, verb)(**{key: value})
        assert refusal.value.parameter == key
