"""The winner as an MLflow model: `mlflow.pyfunc.load_model("runs:/<parent run>/model")`."""

import json
import platform
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def model_artifacts(model: Path, version: str) -> dict[str, bytes | Path]:
    """The files of a pyfunc model. They are written here because importing MLflow takes seconds; JSON is YAML."""
    python = platform.python_version()
    flavor = {"loader_module": __name__, "data": "model.npz", "python_version": python}
    flavor_environment = {"env": {"virtualenv": "python_env.yaml"}}
    environment = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    return {
        "model/MLmodel": json.dumps({"flavors": {"python_function": flavor | flavor_environment}}, indent=2).encode(),
        "model/python_env.yaml": json.dumps(environment, indent=2).encode(),
        "model/requirements.txt": f"facesweep=={version}\n".encode(),
        "model/model.npz": model,
    }


class _Pyfunc:
    def __init__(self, path: str) -> None:
        from facecore.models.recognizer import Recognizer

        self.recognizer = Recognizer.open(path)

    def predict(self, model_input: Any) -> "pd.DataFrame":
        """Images (n, h, w) or rows (n, d), to the columns person, confidence and nearest."""
        import pandas as pd

        return pd.DataFrame(self.recognizer.identify(model_input)._asdict())


def _load_pyfunc(path: str) -> _Pyfunc:
    return _Pyfunc(path)
