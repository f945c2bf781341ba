"""A job on a Dask cluster. Start reading at dispatcher.py."""
