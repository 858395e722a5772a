"""Estimation of the substitution process on each branch from the columns of a tile."""
