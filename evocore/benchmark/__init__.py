"""Throughput and memory on this machine."""
