"""Measuring programs: evaluations and comparisons, their metrics, the report and the papers' studies."""
