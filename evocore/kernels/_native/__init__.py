"""All that extends Numba. Each piece is here for the gain that `docs/performance.md` gives, and
behaves as plain Python does, so the model can be read and changed without opening this folder."""
