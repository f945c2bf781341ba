"""Numba extensions that know nothing of the model: structs, spans, vectors and single
instructions. The rest of the kernels can be read without these."""
