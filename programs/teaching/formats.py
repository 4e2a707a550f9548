from manyways.programs.asking.formats import ReasoningFormat as Format  # noqa: F401  # alias
