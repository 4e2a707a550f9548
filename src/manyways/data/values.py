from manyways.data.readers.values import JsonNumber, as_text, excerpt  # noqa: F401  # alias
