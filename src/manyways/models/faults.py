from manyways.models.transports.failures import FailureKind

Kind = FailureKind  # alias
