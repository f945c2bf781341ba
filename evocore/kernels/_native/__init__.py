"""All that extends Numba. Each piece is here for plug-ins or for a gain in `docs/performance.md`.

All behave as plain Python does, so the model can be read and changed without opening this folder.
"""
