from manyways.data.readers.text import text_file as text_file  # alias
