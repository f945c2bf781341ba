"""The model, as Numba kernels: one file per step. `evolution.py` has the generation loop."""
