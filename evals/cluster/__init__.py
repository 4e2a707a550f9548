"""Spreading questions over a Ray cluster."""
