"""Opens an engine on the user's config, and shares one among the saved modules that were given none."""

import os
import weakref
from pathlib import Path

from manyways.core.usage import Caps
from manyways.models.engine import Engine

_default_engines: weakref.WeakKeyDictionary[Engine, dict[str, str]] = weakref.WeakKeyDictionary()


def open_engine(
    config: str | Path | None, concurrency: int | None, caps: Caps, store: bool, seed: int
) -> Engine:
    """Open an engine. With no `config`, it reads the one that $MANYWAYS_CONFIG names."""
    config = config or os.environ.get("MANYWAYS_CONFIG") or None
    return Engine(config=config, concurrency=concurrency, caps=caps, store=store, seed=seed)


def default_engine() -> Engine:
    """Return an engine with the config of $MANYWAYS_CONFIG, the reply store and no budget.

    Saved modules share one while its settings hold, since DSPy's trace keeps their predictors alive.
    """
    engine, variables = open_engine(None, None, Caps(), store=True, seed=0), dict(os.environ)
    for other, its_variables in list(_default_engines.items()):
        if not other.closed and (other.settings, its_variables) == (engine.settings, variables):
            engine.close()
            return other
    _default_engines[engine] = variables
    return engine
