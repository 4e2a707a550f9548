from manyways.models.config.model_info import with_provider as with_provider  # alias
