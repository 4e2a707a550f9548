"""Recording finished jobs in MLflow, through its public client."""

from manyways.optimizers.tracking.runs import DataSetInfo, RunRecord, Tracked, prepare, score, spending, track

__all__ = ["DataSetInfo", "RunRecord", "Tracked", "prepare", "score", "spending", "track"]
