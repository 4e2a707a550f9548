"""Proposers: the sources of the ways that a compile chooses among. `presets.py` lists the default ones."""
