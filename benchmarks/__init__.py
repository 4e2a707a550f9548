"""Measurements behind the figures in the docs. Each module runs with `python -m`."""

import manyways  # noqa: F401  (keeps DSPy and LiteLLM from downloading their price tables)
