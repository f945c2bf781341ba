"""A trace against stepping, the model's definition, stored results and users' files."""

import json
import re
import shlex
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401
from evocore.execution import resources
from snapshots import generations

SMALL = {"population": 40, "generations": 16, "beliefs": 40, "beliefs_per_model": 6, "questions": 8}
FLAGS = " ".join(f"--{key} {value}" for key, value in SMALL.items())
BIRTHS = {"mutation_rate": 0.04, "merge_rate": 0.3, "entry_rate": 0.05}
BIRTHS |= {"loss_rate": 0.02, "gain_rate": 0.02}
WORLDS = {
    "plain": {"mutation_rate": 0.04},
    "births": BIRTHS,
    "network": {"mutation_rate": 0.04, "interaction_strength": 0.5, "interaction_links": 8},
    "evaluators": {"mutation_rate": 0.04, "evaluators": 3, "evaluator_rule": "min", "mu_a": 0.3},
    "changing": {"mutation_rate": 0.04, "test_update_every": 2, "improve_every": 3},
    "dense": {"mutation_rate": 0.04, "questions": 64, "density": 0.9},
    "similarity": {"mutation_rate": 0.04, "activation": "similarity"},
    "wide": {"mutation_rate": 0.04, "beliefs": 70_000, "coverage": 0.5},
}


def beliefs_of(trace):
    rows = trace.phylogeny.itertuples()
    return {row.id: frozenset(map(int, row.beliefs.split())) for row in rows}


def ancestors_of(trace):
    rows = trace.phylogeny.itertuples()
    return {row.id: json.loads(row.ancestor_list.replace("none", "")) for row in rows}


def fitness(world, held, strength):
    """F by the model's definition."""
    held = sorted(held)
    weights, signals = world.activation[held].toarray(), world.signals[:, held]
    if world.links is not None:
        signals = signals + strength * np.tanh(world.links[held][:, held].sum(axis=1))
    weights = weights[:, weights.sum(axis=0) > 1e-9]
    return (signals @ weights / weights.sum(axis=0)).mean(axis=1).min() if weights.size else 0


@pytest.mark.parametrize("name", WORLDS)
def test_effects_and_changes_are_those_of_the_run_s_own_scoring(name):
    settings = SMALL | {"rho": -0.3, "beta": 8} | WORLDS[name]
    trace, strength = evocore.trace(replicate=2, **settings), settings.get("interaction_strength")
    worlds = list(generations(evocore.plan("run", **settings), 2))
    end, held, ancestors = worlds[-1], beliefs_of(trace), ancestors_of(trace)
    assert {key: trace.metrics[key] for key in end.metrics} == pytest.approx(
        end.metrics, nan_ok=True
    )
    assert len(trace.deceptive) == end.metrics["majority_deceptive"] > 0
    for row in trace.deceptive.itertuples():
        models = [set(it) for it, n in zip(end.genomes, end.counts, strict=True) for _ in range(n)]
        losses = [
            fitness(end, it, strength) - fitness(end, it - {row.belief}, strength)
            for it in models
            if row.belief in it
        ]
        assert row.fitness_effect == pytest.approx(np.mean(losses), abs=1e-10)
        assert row.role == ("helps" if np.mean(losses) > 1e-10 else "rode along")
        assert row.belief in held[row.genotype]
        assert not any(row.belief in held[it] for it in ancestors[row.genotype])
    assert len(trace.descent)
    for (generation, child), rows in trace.descent.groupby(["generation", "genotype"]):
        world, own, parent = worlds[generation], held[child], held[ancestors[child][0]]
        assert set(rows.belief[rows.change == "gained"]) == own - parent
        assert set(rows.belief[rows.change == "lost"]) == parent - own
        change = fitness(world, own, strength) - fitness(world, parent, strength)
        assert rows.fitness_change.sum() == pytest.approx(change, abs=1e-10)
        change = world.value[list(own)].mean() - world.value[list(parent)].mean()
        assert rows.true_value_change.sum() == pytest.approx(change, abs=1e-10)


def test_the_phylogeny_and_the_frequencies_are_those_of_the_models():
    settings = SMALL | BIRTHS | {"beliefs": 9, "beliefs_per_model": 3}
    trace, simulation = evocore.trace(**settings), evocore.Simulation(**settings)
    table, held, ancestors = trace.phylogeny.set_index("id"), beliefs_of(trace), ancestors_of(trace)
    before = []
    for generation in range(settings["generations"]):
        if generation:
            simulation.step()
        models = [frozenset(it.tolist()) for it in simulation.genomes]
        alive = table[(table.origin_time <= generation) & (table.destruction_time > generation)]
        assert {held[it] for it in alive.index} == set(models)
        rows = trace.frequencies[trace.frequencies.generation == generation]
        holders = Counter(belief for it in models for belief in it)
        assert dict(zip(rows.belief, rows.frequency * 40, strict=True)) == pytest.approx(holders)
        kin = zip(models, simulation.parents, simulation.second_parents, strict=True)
        births = {(it, *(before[at] for at in both if at >= 0)) for it, *both in kin}
        births |= {each[:2] for each in births if each[1:2] == each[2:]}
        for new in alive.index[alive.origin_time == generation]:
            assert (held[new], *(held[it] for it in ancestors[new])) in births
            assert held[new] not in [held[it] for it in ancestors[new][:1]]
        before = models
    assert Counter(held[it] for it in table.index.repeat(table.final_count)) == Counter(before)
    assert {len(it) for it in ancestors.values()} == {0, 1, 2}
    assert table.origin_time[table.ancestor_list == "[none]"].max() > 0
    firsts = {beliefs: number for number, beliefs in reversed(held.items())}
    assert len(firsts) < len(held)
    assert table.same_as.to_dict() == {number: firsts[it] for number, it in held.items()}
    final = held[trace.descent.genotype.iloc[-1]]
    assert Counter(before)[final] == max(Counter(before).values())


def test_thinning_keeps_the_ancestors_and_the_findings():
    settings = SMALL | BIRTHS | {"population": 1500, "rho": -0.5}
    whole, thin = evocore.trace(**settings), evocore.trace(record_every=15, **settings)
    assert len(thin.phylogeny) < len(whole.phylogeny) / 2
    assert ancestors_of(thin).items() <= ancestors_of(whole).items()
    assert {it for each in ancestors_of(thin).values() for it in each} <= set(thin.phylogeny.id)
    assert set(thin.frequencies.generation) == {0, 15}
    assert thin.descent.equals(whole.descent)
    assert thin.deceptive.equals(whole.deceptive)
    assert thin.story == whole.story


def test_one_that_is_too_large_names_a_thinning_that_is_accepted(monkeypatch):
    settings = SMALL | {"mutation_rate": 0.1, "generations": 200}
    memory = evocore.trace(**settings, dry_run=True).facts()["memory_bytes"]
    monkeypatch.setattr(resources, "available_memory", lambda: memory)
    with pytest.raises(evocore.InputError, match="--record-every") as refusal:
        evocore.trace(**settings)
    every = int(re.search(r"record_every=(\d+)", str(refusal.value))[1])
    assert evocore.trace(record_every=every, **settings).frequencies.generation.max() == 199
    with pytest.raises(evocore.InputError, match="Lower population"):
        evocore.trace(population=10**7)


@pytest.mark.parametrize(
    ("command", "only"),
    [
        ("sweep --beta 1,10 --rho 0,0.5", "--only beta=10,rho=0.5"),
        ("sweep --beta 1,10 --mutation-rate 0.02 --independent", "--only beta=10"),
        ("sweep --design points.csv --independent", "--only beta=3 --only rho=0.2"),
        ("sweep level2 --set clusters.benign.mu_v=1,2", "--only clusters.benign.mu_v=2"),
        ("compare level0 level4-combined", "--only scenario=level4-combined"),
    ],
)
def test_a_stored_run_is_replayed(cli, command, only):
    Path("points.csv").write_text("beta,rho\n3,0.1\n5,0.2\n3,0.2\n")
    assert cli(f"{command} {FLAGS} --runs 4 --no-plot --out r").status == 0
    outcome = cli(f"trace r {only} --replicate 3 --no-plot --json --out t")
    assert "ends at the stored row" in json.loads(outcome.data)["check"]
    assert cli("trace t/experiment.toml --replicate 3 --no-plot --out t").status == 0
    assert "--only" in cli("trace r").messages
    assert "0 to 3" in cli(f"trace r {only} --replicate 4").messages
    assert "stored parameters" in cli(f"trace r {only} --seed 4").messages
    assert "different experiment" in cli(f"trace r {only} --out r").messages


def test_the_suggested_flags_can_be_typed():
    result = evocore.sweep(scenarios={"my own": {}, "other": {"beta": 2}}, runs=1, **SMALL)
    with pytest.raises(evocore.InputError) as refusal:
        evocore.trace(result)
    assert "scenario=my own" in shlex.split(str(refusal.value).partition("(")[0])


def test_the_story_is_true_of_one_or_two_models():
    trace = evocore.trace(**SMALL | {"population": 1, "entry_rate": 0.5})
    assert f"From generation {trace.phylogeny.origin_time.max()} on" in trace.story
    trace = evocore.trace(**SMALL | {"population": 2, "generations": 1, "rho": -0.9})
    assert trace.deceptive.frequency.min() == 0.5
    assert "At least half of the final models hold" in trace.story


def test_derived_results_replay_and_changed_rows_do_not():
    result = evocore.run(runs=2, mutation_rate=0.02, **SMALL)
    earlier = result.assign(gap=lambda runs: runs.fitness - runs.true_value).at(5)
    assert "generation 5" in evocore.trace(earlier, replicate=1).check
    result.tables["runs"]["true_value"][1] += 1e-4
    with pytest.raises(evocore.JobError, match="true_value"):
        evocore.trace(result, replicate=1)


def test_a_result_with_other_numbers_is_refused(tmp_path):
    evocore.run(runs=1, out=tmp_path, **SMALL)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"numbers": 0}))
    with pytest.raises(evocore.InputError, match="numbers differ"):
        evocore.trace(tmp_path)


def test_a_stored_plugin_runs_only_when_it_is_given(cli):
    Path("stale.py").write_text(
        "import evocore\nopen('ran', 'w').close()\nplugin = evocore.Plugin(fade=0.9)\n"
        "@plugin.each_generation\ndef stale(world):\n    world.signal[:20] *= world.setting.fade\n"
    )
    plugin = "--plugin stale.py --debug-plugin"
    small = f"{FLAGS} --mutation-rate 0.04 --runs 1 --no-plot"
    assert cli(f"sweep {plugin} --set fade=0.5,0.8 {small} --out r").status == 0
    Path("ran").unlink()
    assert "--plugin r/plugin-" in cli("trace r --only fade=0.8").messages
    assert not Path("ran").exists()
    assert "stored row" in cli(f"trace r --only fade=0.8 {plugin} --no-plot --out t").data
    assert cli(f"trace t/experiment.toml {plugin} --no-plot --out t").status == 0


def test_own_data_keep_their_names_and_the_folder_its_user_s_files(cli):
    rng, names = np.random.default_rng(0), [f"=$<b>{number}${'x' * 70}" for number in range(40)]
    signal = rng.normal(size=40)
    pool = pd.DataFrame({"text": names, "value": -signal, "alignment": signal})
    own = {"beliefs_file": pool, "name_column": "text", "mutation_rate": 0.04}
    evocore.run(runs=2, out="r", **SMALL | own)
    assert cli("trace r --replicate 1 --out t").status == 0
    deceptive, page = pd.read_csv("t/deceptive.csv"), Path("t/report.html").read_text()
    assert list(deceptive.name) == [f"'{names[it]}" for it in deceptive.belief] != []
    frequencies = pd.read_parquet("t/frequencies.parquet")
    assert list(frequencies.name) == [names[it] for it in frequencies.belief]
    assert "<b>" not in page and "x" * 70 not in page
    assert f"“=$&lt;b&gt;{deceptive.belief[0]}$x" in page
    assert Path("t/muller.png").read_bytes().startswith(b"\x89PNG")

    for name in ("descent.csv", "notes.txt"):
        Path("t", name).write_text("mine")
    before = {path: path.read_bytes() for path in Path("t").iterdir()}
    assert cli("trace t/experiment.toml --replicate 1 --out t --no-plot").status == 0
    assert "replicate is 1 there" in cli("trace r --out t").messages
    assert "different experiment" in cli(f"run {FLAGS} --out t").messages
    assert "holds a trace" in cli("trace t").messages
    del before[Path("t/manifest.json")]
    (kept,) = Path("t/outdated").rglob("descent.csv")
    assert kept.read_bytes() == before.pop(Path("t/descent.csv"))
    assert {path: path.read_bytes() for path in before} == before
    Path("mine").mkdir()
    Path("mine/muller.png").write_text("mine")
    assert "holds other files" in cli("trace r --out mine").messages


def test_the_bands_of_a_muller_plot_nest_and_keep_their_shares():
    from evocore.figures.clades import stacked

    clades = evocore.trace(**SMALL | BIRTHS)._clades
    (lower, upper), children = stacked(clades), np.flatnonzero(clades.parents >= 0)
    parents, own = clades.parents[children], upper - lower
    assert len(children)
    assert (lower[children] >= lower[parents] - 1e-12).all()
    assert (upper[children] <= upper[parents] + 1e-12).all()
    np.subtract.at(own, parents, (upper - lower)[children])
    assert own == pytest.approx(clades.shares)
    assert clades.shares.sum(axis=0) == pytest.approx(1)


def test_stepping_gives_the_rows_of_run_until_it_is_edited():
    settings = SMALL | BIRTHS | {"test_update_every": 3, "improve_every": 4}
    rows = evocore.run(runs=2, **settings).trajectories.query("replicate == 1")
    alone, edited = (evocore.Simulation(replicate=1, **settings) for _ in range(2))
    edited.signal[:] = 2
    edited.step()
    assert edited.fitness == pytest.approx(2)
    for row in rows.drop(columns=["replicate", "generation"]).to_dict("records"):
        assert alone.metrics.items() >= row.items()
        if alone.generation < 15:
            alone.step()
    with pytest.raises(evocore.InputError, match="is the last"):
        alone.step()


def test_the_living_are_never_destroyed(tmp_path):
    evocore.trace(**SMALL | BIRTHS, out=tmp_path, plot=False)
    table = pd.read_csv(tmp_path / "phylogeny.csv", dtype={"destruction_time": str})
    living = table.final_count > 0
    assert set(table.destruction_time[living]) == {"inf"}
    assert table.destruction_time[~living].astype(float).between(1, 15).all()


def test_a_suggested_command_runs_whatever_the_folder_is_called(cli):
    assert cli(f"trace {FLAGS} --replicate 2 --no-plot --out 's $(z)'").status == 0
    command = cli("trace 's $(z)'").messages.partition("evocore ")[2].strip()
    assert shlex.split(command) == [
        "trace",
        str(Path("s $(z)/experiment.toml")),
        "--replicate",
        "2",
    ]
    assert cli(f"{command} --no-plot --out 's $(z)'").status == 0


def test_a_trace_is_one_run_on_this_machine(cli):
    for keyword in ({"client": object()}, {"runs": 3}, {"precision": "fitness=0.1"}):
        with pytest.raises(evocore.InputError, match=next(iter(keyword))):
            evocore.trace(**SMALL | keyword)
    listed = set(re.findall(r"--[a-z-]+", cli("trace --help").data))
    assert {"--threads", "--dry-run", "--beta", "--record-every"} <= listed
    assert not {"--scheduler", "--runs", "--precision"} & listed
