"""Sending results to MLflow. Importing this package does not import MLflow, which takes seconds."""

import os

# Read by MLflow when it is imported. Without them it sends telemetry and fetches a model catalogue.
QUIET_ENVIRONMENT = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


def keep_mlflow_quiet() -> None:
    """Call this before every import of MLflow."""
    os.environ.update(QUIET_ENVIRONMENT)
