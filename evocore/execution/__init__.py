"""Gets an experiment's batches computed: here or on a cluster, in memory or into a folder."""
