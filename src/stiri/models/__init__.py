"""The catalogue of substitution models, their equilibria and their exact simulation."""
