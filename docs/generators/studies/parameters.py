"""Questions about the model's main parameters."""

from matplotlib.figure import Figure

import evocore
from evocore import Result
from studies import Study, expect, mean


def what_matters(result: Result, crossed: Result) -> tuple[Figure, str]:
    answer = evocore.sensitivity(result, metrics="deceptive_ratio,true_value")
    ratio, value = (
        answer.table[answer.table["metric"] == name].set_index("parameter") for name in answer.noise
    )
    whole, half = (
        [mean(crossed, "true_value", coverage=coverage, beta=beta) for beta in (1, 50)]
        for coverage in (1, 0.5)
    )
    expect(
        ratio.index[0] == "rho" and ratio["total_high"].iloc[1:].max() < 0.15,
        list(value.index[:2]) == ["coverage", "rho"],
        value.loc["coverage", "total_low"] > value.loc["rho", "total_high"],
        value.loc["beta", "first_high"] < value.loc["beta", "total_low"],
        whole[1] > whole[0] and half[0] > half[1],
    )
    return answer.plot(), (
        "Over these ranges, how well the test's signal follows value decides deception: ρ alone "
        f"explains {ratio.loc['rho', 'first']:.0%} of the variance of the expected deceptive "
        "ratio. True value depends most on how much the test sees. Coverage has a total "
        f"[Sobol index](designs.md#which-parameters-matter) of {value.loc['coverage', 'total']:.2f}"
        f", ρ of {value.loc['rho', 'total']:.2f} and the beliefs per model of "
        f"{value.loc['beliefs_per_model', 'total']:.2f}. Selection pressure has "
        f"{value.loc['beta', 'total']:.2f}, mostly from interactions: going from β = 1 to 50 takes "
        f"true value from {whole[0]:.2f} to {whole[1]:.2f} at full coverage, and from "
        f"{half[0]:.2f} to {half[1]:.2f} at half. Noise is {answer.noise['deceptive_ratio']:.0%} "
        f"of the variance of one run's deceptive ratio, and {answer.noise['true_value']:.0%} of "
        "its true value's."
    )


STUDIES = (
    Study(
        "What matters most",
        "Over the model's main parameters, what decides deception, and what decides true value?",
        (
            "evocore sensitivity --rho 0:1 --beta log:1:50 --mutation-rate log:0.001:0.05 "
            "--population log:30:1000 --generations 20:200 --beliefs-per-model log:10:100 "
            "--beliefs log:1000:10000 --questions log:20:200 --density 0.05:0.3 --coverage 0.2:1 "
            "--samples 4096",
            "evocore sweep --beta 1,50 --coverage 0.5,1 --mutation-rate 0.01 --runs 400",
        ),
        what_matters,
    ),
)
