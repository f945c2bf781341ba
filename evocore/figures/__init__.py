"""Plots, tables for print and the HTML page. Nothing here touches pyplot or its settings."""

from evocore.figures import export as export
