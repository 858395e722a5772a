"""Indices, standard errors, tests, summaries and contrasts, computed from branch estimates."""
