"""Turning rows into examples: which column holds what, the question, and the gold answer."""
