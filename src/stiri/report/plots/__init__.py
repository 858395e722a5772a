"""Functions that each draw one Matplotlib figure from a dataset's tables."""
