"""Turning rows into examples: the question, the gold answers and their type."""
