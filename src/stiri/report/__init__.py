"""Figures, browser tracks and the HTML report, rendered from a run's result tables."""
