"""Recording finished jobs in MLflow, through its public client."""

from manyways.optimizers.tracking.record import DataSetInfo, RunRecord, score, spending
from manyways.optimizers.tracking.writer import Tracked, prepare, track

__all__ = ["DataSetInfo", "RunRecord", "Tracked", "prepare", "score", "spending", "track"]
