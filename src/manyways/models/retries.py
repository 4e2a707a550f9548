import sys

from manyways.models.dispatch import routing

sys.modules[__name__] = routing  # alias
