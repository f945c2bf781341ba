"""Tables of points, as other tools and people write them."""

from io import StringIO
from math import inf
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401

POINTS = {"population": (300, 20), "rho": (0.3, -1.0), "activation": ("sparse", "similarity")}
CLEAN = "population,rho,activation\n300,0.3,sparse\n20,-1,similarity\n"
FORMS = {
    "clean": CLEAN,
    "pandas": ",population,rho,activation\n0,300.0,0.30000000000000004,sparse\n"
    "1,20.0,-1,similarity",
    "savetxt": "# population,rho,activation\n3.0e+02,3.0e-01,sparse\n2.0e+01,-1.0e+00,similarity\n",
    "spreadsheet": "My points\n\nID;Population;;Rho;Activation;Notes\n1;300;;0,3;Sparse;a\n;;;;;\n"
    "2;20;;−1;similarity ;\n",
    "optuna": "number,value,datetime_start,params_population,params_rho,params_activation,state\n"
    "0,1.5,2024-01-01,300,0.3,sparse,COMPLETE\n1,,,20,-1,similarity,FAIL\n",
}


def points_in(source, **others):
    plan = evocore.plan(design=source, **others)
    cells, size = plan.cells(range(plan.cell_count)), plan.cell_count
    return {key: tuple(np.broadcast_to(cells[key], size).tolist()) for key in plan.axes}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_a_table_gives_the_same_points_however_it_is_saved(text, tmp_path):
    (path := tmp_path / "points.csv").write_text(text)
    assert repr(points_in(path)) == repr(POINTS)


def test_frames_and_other_formats_give_them_too(tmp_path):
    frame = pd.read_csv(StringIO(CLEAN)).astype({"rho": "float32", "activation": "category"})
    frame.to_parquet(path := tmp_path / "points.parquet")
    (config := tmp_path / "job.toml").write_text('design = "points.parquet"')
    for source in (frame, frame.set_index("population"), frame.to_dict("series"), path):
        assert points_in(source) == POINTS
    assert evocore.plan("sweep", [config]).axes == POINTS
    assert points_in(None, config=config) == POINTS


def test_words_may_stand_for_values(tmp_path):
    (path := tmp_path / "points.csv").write_text("evaluator_rule,noise_df\nmin,off\nmean,3\n")
    assert points_in(path, evaluators=2) == {
        "evaluator_rule": ("min", "mean"),
        "noise_df": (inf, 3),
    }


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("20,", "20.5,", "row 3, column 'population': '20.5' .* a whole number"),
        ("0.3", "1.2", "row 2, column 'rho': '1.2' .* from -1 to 1"),
        ("0.3", "", "row 2, column 'rho': the empty cell"),
        ("0.3", "high", "row 2, column 'rho': 'high'"),
        ("similarity", "dense", "row 3, column 'activation': 'dense'"),
        ("rho", "roh", "column 'roh'.*Did you mean 'rho'"),
        ("rho", "", "row 2, .* no parameter's name"),
        ("rho", "params_population", "population is given twice"),
        ("population,rho,activation\n", "", "Add a header"),
    ],
)
def test_a_bad_cell_is_refused_with_its_place(old, new, words, tmp_path):
    (path := tmp_path / "points.csv").write_text(CLEAN.replace(old, new))
    with pytest.raises(evocore.InputError, match=words):
        points_in(path)


def test_fractions_from_a_sampler_are_refused_with_a_fix_that_works():
    frame = pd.DataFrame({"rho": [0.25], "population": [56.4], "Generations": [9.7]})
    with pytest.raises(evocore.InputError, match=r"row 1 .* column 'population'") as refusal:
        points_in(frame)
    fix = str(refusal.value).partition("design = ")[2].removesuffix(".")
    assert points_in(eval(fix)) == {"rho": (0.25,), "population": (56,), "generations": (10,)}


def test_the_command_runs_a_file_of_points_and_never_exports_over_it(cli):
    Path("points.csv").write_text(CLEAN)
    command = "sweep --design points.csv --runs 2 --generations 2 --beliefs 60 --no-plot --out a"
    assert cli(f"{command} --export points.csv").status == 2
    assert cli(command).status == 0
    assert list(evocore.load("a").runs["population"]) == [300, 300, 20, 20]


def test_a_cell_may_be_empty_only_where_the_table_shows_that_it_has_no_effect(tmp_path):
    rules = "selection;best_of;top_share;beta\nbest-of;16;;\ntop;;0,2;\nsoftmax;;;9\n"
    (path := tmp_path / "points.csv").write_text(rules)
    assert points_in(path) == {
        "beta": (5, 5, 9),
        "selection": ("best_of", "top", "softmax"),
        "best_of": (16, 4, 4),
        "top_share": (0.1, 0.2, 0.1),
    }
    path.write_text(rules.replace("16", ""))
    with pytest.raises(evocore.InputError, match="row 2, column 'best_of': the empty cell"):
        points_in(path)
    with pytest.raises(evocore.InputError, match="column 'best_of': the empty cell"):
        points_in({"rho": [0, 1], "best_of": [2, None]}, selection="best_of")


def test_an_empty_cell_is_not_idle_by_its_own_absence():
    with pytest.raises(evocore.InputError, match="improve_every"):
        evocore.plan(design={"improve_every": [5, None], "generations": [20, 20]})


def test_a_column_without_effect_may_be_wholly_empty():
    design = {"selection": ["softmax", "top"], "best_of": [None] * 2, "top_share": [None, 0.2]}
    assert points_in(design)["best_of"] == (4, 4)
