"""Plots and the HTML report. Nothing here touches pyplot or the global settings."""
