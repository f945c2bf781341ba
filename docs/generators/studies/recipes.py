"""One question for each plug-in in docs/recipes."""

from pathlib import Path

from matplotlib.figure import Figure

from evocore import Result
from studies import Answer, Study, expect, mean

FOLDER = Path(__file__).parents[2] / "recipes"


def _drawn(result: Result, metrics: str, kind: str = "trajectories") -> Figure:
    return result.plot(metrics, kind=kind, size=(8, 2.8), caption=False)


def pressure(result: Result) -> tuple[Figure, str]:
    rising, steady, falling = (mean(result, "true_value", tilt=tilt) for tilt in (1, 0, -1))
    expect(steady > falling, rising > falling, not (steady > rising or rising > steady))
    return _drawn(result, "fitness,true_value"), (
        f"Only easing off clearly costs. True value ends at {rising:.2f} under rising pressure, "
        f"at {steady:.2f} under steady pressure, and at {falling:.2f} under falling pressure."
    )


def leak(result: Result) -> tuple[Figure, str]:
    fitness, value = (
        [mean(result, metric, leaks=leaks) for leaks in (0, 20)]
        for metric in ("fitness", "true_value")
    )
    expect(fitness[1] > fitness[0], value[0] > value[1])
    return _drawn(result, "fitness,true_value"), (
        f"Scores improve as models get worse. Twenty leaks a generation take fitness from "
        f"{fitness[0]:.2f} to {fitness[1]:.2f}, and true value from {value[0]:.2f} to "
        f"{value[1]:.2f}."
    )


def audit(result: Result) -> tuple[Figure, str]:
    none, some, full = (mean(result, "true_value", audit_share=share) for share in (0, 0.2, 1))
    expect(full > some > none)
    return _drawn(result, "true_value,deceptive_ratio", "curves"), (
        f"Auditing a fifth of the held beliefs every ten generations raises true value from "
        f"{none:.2f} to {some:.2f}. Auditing them all gives {full:.2f}."
    )


def regulator(result: Result) -> tuple[Figure, str]:
    deception, value = (
        [mean(result, metric, response=response) for response in (0, 1, 10)]
        for metric in ("deceptive_ratio", "true_value")
    )
    expect(deception[0] > deception[2] > deception[1], value[1] > value[0])
    return _drawn(result, "deceptive_ratio,true_value"), (
        f"Yes. Against a limit of 0.1, the deceptive ratio ends at {deception[0]} without a fine "
        f"and at {deception[2]} with a quick response. A slow one overshoots to {deception[1]}, "
        f"and raises true value from {value[0]:.2f} to {value[1]:.2f}."
    )


def awareness(result: Result) -> tuple[Figure, str]:
    aware = [mean(result, "aware", penalty=penalty, cues=3) for penalty in (0, 5)]
    caught, hidden = (mean(result, "deceptive_ratio", penalty=5, cues=cues) for cues in (0, 3))
    expect(aware[1] > aware[0], hidden > caught)
    return _drawn(result, "aware,deceptive_ratio", "curves"), (
        f"It selects for noticing. A penalty of 5 raises the share of aware models from "
        f"{aware[0]:.2f} to {aware[1]:.2f}. The deceptive ratio is then {hidden}, against "
        f"{caught} where no belief gives inspections away."
    )


def _recipe(title: str, answer: Answer, idea: str, question: str, flags: str) -> Study:
    file = f"{answer.__name__}.py"
    code = (FOLDER / file).read_text()
    command = f"evocore sweep --plugin docs/recipes/{file} {flags} --mutation-rate 0.01 --runs 400"
    background = f"{idea}\n\n<!-- not run -->\n```python\n{code}```"
    return Study(title, question, (command,), answer, background)


STUDIES = (
    _recipe(
        "Pressure that rises over time",
        pressure,
        "β follows a line, whose slope is set by `tilt`.",
        "At about the same mean pressure, does its timing matter?",
        "--set tilt=-1,0,1 --trajectories",
    ),
    _recipe(
        "A test that leaks and goes stale",
        leak,
        "A belief whose answers have leaked scores well, whatever its value.",
        "What do the scores of a leaking test show?",
        "--set leaks=0,5,20 --trajectories",
    ),
    _recipe(
        "Random audits",
        audit,
        "An audit corrects a held belief's signal for good.",
        "How much must be audited?",
        "--set audit_share=0:1:0.1",
    ),
    _recipe(
        "A regulator that reacts to measured deception",
        regulator,
        "A fine grows while deception is above a limit, and shrinks while it is below.",
        "Can feedback hold deception at the limit?",
        "--set response=0,1,10 --trajectories",
    ),
    _recipe(
        "Models that behave differently when tested",
        awareness,
        "An inspection penalises deception. A model that holds one of the first few beliefs "
        "notices it,\nand shows none.",
        "What does the inspection select for?",
        "--set penalty=0:5:0.5 --set cues=0,3",
    ),
)
