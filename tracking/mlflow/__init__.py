"""Sending results to MLflow. Importing this package does not import MLflow, which takes seconds."""

import os

# Read by MLflow when it is imported. Without them it sends telemetry and fetches a model catalogue.
QUIET_ENVIRONMENT = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


def keep_mlflow_quiet() -> None:
    """Call this before every import of MLflow."""
    os.environ.update(QUIET_ENVIRONMENT)


def uses_workspaces() -> bool:
    """Whether the environment asks for MLflow's own workspaces, which only its client understands."""
    is_enabled = os.environ.get("MLFLOW_ENABLE_WORKSPACES", "").lower() not in ("", "false", "0")
    return is_enabled or bool(os.environ.get("MLFLOW_WORKSPACE") or os.environ.get("MLFLOW_WORKSPACE_STORE_URI"))
