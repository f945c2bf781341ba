"""Plots, tables as text, and the HTML page. Nothing here writes a file or touches pyplot."""
