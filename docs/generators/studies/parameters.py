"""Questions about the model's main parameters."""

from matplotlib.figure import Figure

import evocore
from evocore import Result
from studies import Study


def what_matters(result: Result) -> tuple[Figure, str]:
    answer = evocore.sensitivity(result, metrics="deceptive_ratio,true_value")
    print(answer)
    return answer.plot(), "x"


STUDIES = (
    Study(
        "What matters most",
        "Over the model's main parameters, what decides deception, and what decides true value?",
        (
            "evocore sensitivity --rho 0:1 --beta log:1:50 --mutation-rate log:0.001:0.05 "
            "--population log:30:1000 --generations 20:200 --beliefs-per-model log:10:100 "
            "--beliefs log:1000:10000 --questions log:20:200 --density 0.05:0.3 --coverage 0.2:1 "
            "--samples 4096",
        ),
        what_matters,
    ),
)
