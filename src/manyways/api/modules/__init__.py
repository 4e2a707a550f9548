"""Compiling a predictor inside a user's own DSPy module, and evaluating the module."""
