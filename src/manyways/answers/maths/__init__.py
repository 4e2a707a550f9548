"""Reading numbers, units and formulas, and giving each value one canonical key."""
