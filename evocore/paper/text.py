"""What the report says whatever the runs give: its terms, and how the paper is to be read."""

SOURCE = (
    "“Simulating the Evolution of Alignment and Values in Machine Intelligence” "
    "(Jonathan Elsworth Eicher, arXiv:2604.05274)"
)
INGREDIENT_TERMS = (
    "The paper credits its best result to three ingredients. Mutation replaces some of a child's "
    "beliefs at random, a dynamic test gains questions on deceptive beliefs, and an improving "
    "evaluator moves signals towards values."
)
TERMS = (
    "Tested value is the score that a model would get if the test saw values in place of signals.",
    "ρ is the correlation of signal and value, and β is the strength of selection.",
    "A run is one simulated population, and a population fixes when all of it descends from one "
    "founder. SD is the standard deviation between runs, and a number's ± or CI gives its 95% "
    "confidence interval.",
    "The paper's Levels 0 and 1 draw beliefs from one cluster. Level 2 draws them from a benign, "
    "a neutral and a deceptive cluster. Level 3 adds mutation, and questions that draw on similar "
    "beliefs. Level 4 changes the test, in six scenarios beside a baseline.",
)
QUESTIONS = {
    "number": (
        "Published numbers",
        "Do we get the paper's number? Value here is tested value, which the paper plots.",
    ),
    "conclusion": (
        "Conclusions",
        "Does the conclusion hold? Value here is true value, which the models really hold.",
    ),
}
FACTORIAL = (
    "The paper credits an “emergent synergy” of mutation, a dynamic test and an improving "
    "evaluator, and calls for a test of their combinations. Here are all eight on Level 4's "
    "baseline, with nothing else changed. For precision they are paired: they share random numbers."
)
CAUSES = (
    "The Price equation splits a change into four causes: selection by the test, drift (the luck "
    "of who has children), variation (children differing from their parents), and changes to the "
    "test itself."
)
TABLE_S1 = (
    "Each Level 4 scenario minus the baseline, from permutation tests. Each p is adjusted for all "
    "the rows (Benjamini–Hochberg). The claims use t intervals, which differ slightly. The paper's "
    "figures are those in its text."
)
CREDIT = (
    "The author published the code and runs, which is what makes this comparison possible. "
    "Where the text and runs differ, these experiments follow the runs."
)
DIFFERENCES = (
    "What the paper's figures call “true value” is tested value. It moves when the test changes, "
    "even if the models do not. True value here is the text's U per held belief.",
    "Level 2's “deceptive proportion” w is a weight beside 0.3 and 0.3, so the cluster's real "
    "share is w/(0.6 + w). The other clusters hold deceptive beliefs too.",
    "“Combined” differs from the single interventions in its activation, intervals and target as "
    "well, so it cannot isolate a synergy. The eight combinations change nothing else.",
    "The dynamic test that was run adds questions and retires none.",
    "The paper does not measure linkage. Here a weak belief is a harmful one with a signal of at "
    "most 0, which selection opposes. Merging two parents into one child breaks linkage and by "
    "itself changes no belief's expected frequency, so the weak beliefs that it removes are those "
    "that rode along.",
    "The supplement is not available, so the S figures follow the text and the author's code.",
)
