"""The paper's experiments, claims and figures, written with evocore's public API alone."""
