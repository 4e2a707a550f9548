from manyways.models.config.redaction import public_address as public_address, redact as redact  # noqa: I001  # alias
