"""Computes an experiment's runs in batches: locally or on Dask, in memory or into a folder.

Start reading at executor.py.
"""
