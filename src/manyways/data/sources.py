from manyways.data.readers.sources import open_source as open_source  # alias
