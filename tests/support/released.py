"""Comparing what a release wrote with what is written today."""

import pytest


def narrowed(new, old):
    """Return `new` without the keys that `old` lacks, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: narrowed(new[key], old[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(narrowed, new, old))
    return pytest.approx(new) if isinstance(new, float) else new
