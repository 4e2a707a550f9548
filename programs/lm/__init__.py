"""The bridge from DSPy's calls to the engine, which stores, paces and budgets them."""
