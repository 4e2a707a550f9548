from manyways.optimizers import tracking  # alias
from manyways.optimizers.tracking import Tracked, prepare  # noqa: F401


def track(*, trials, **record):
    return tracking.track(tracking.RunRecord(**record))
