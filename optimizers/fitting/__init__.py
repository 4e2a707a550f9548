"""Fitting policies to a filled table, and choosing among them."""
