from manyways.models.transports.http import OPENAI as OPENAI  # alias
