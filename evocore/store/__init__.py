"""Result folders on disk. docs/results.md describes the format.

manifest.py  What a folder holds, and an experiment's way into and out of that record.
folder.py    Locks a folder and writes files into it, without ever losing a user's file.
tables.py    The finished rows, as Parquet.
shards.py    The rows and checkpoints of an unfinished job.
runs.py      Opens a folder for an experiment's runs: resumes, extends, stores and reads them.
"""
