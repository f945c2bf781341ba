"""From what a user typed to one validated, immutable experiment.

Start at planning.py, which reads the input, and experiment.py, which defines what it makes.
"""
