"""Copied into each logged model, and run by MLflow to load it. Old models hold this import, so it stays."""

import mlflow

from manyways.api.mlflow_pyfunc import ProgramModel

mlflow.models.set_model(ProgramModel())
