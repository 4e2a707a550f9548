from manyways.models.embedded.transport import EmbeddedTransport as EmbeddedTransport  # alias
