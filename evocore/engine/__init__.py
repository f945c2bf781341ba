"""Turns a batch of runs into kernel calls."""
