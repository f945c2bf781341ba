"""Gets an experiment's batches computed: here or on Dask, in memory or into a folder."""
