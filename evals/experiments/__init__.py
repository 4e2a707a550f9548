"""Comparisons of methods, DSPy's optimizers as baselines, and the papers' studies."""
