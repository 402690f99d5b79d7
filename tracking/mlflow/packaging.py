"""The winner as a pyfunc model that needs no facesweep. Importing MLflow to write it would take seconds."""

import io
import json
import platform
import time
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from facecore.models.recognizer import Identities
from facecore.user_code.finder import distributions
from facecore.user_code.sources import OUR_PACKAGES
from tracking.analysis.results import Results
from tracking.mlflow import model
from tracking.mlflow.record import MODEL_NAME, Files

_LOADER = "facesweep_model"
_LIBRARIES = ("mlflow", "numpy", "scipy", "pandas", "pillow", "psutil", "natsort", "joblib", "threadpoolctl")
_FOR_USER_CODE = ("scikit-learn", "skops", "cloudpickle")


def model_files(results: Results, run_id: str, model_id: str) -> Files:
    """The files of the sweep's current model. Those named .yaml are JSON, which is YAML."""
    python, path = platform.python_version(), results.model_file.path
    code = [piece for piece in results.code if piece.digest in results.winner.code]
    imported = {package for piece in code for package in piece.packages}
    pins = requirements(imported if code else None)
    environments = {"virtualenv": "python_env.yaml", "conda": "conda.yaml"}
    flavor = {"loader_module": _LOADER, "code": "code", "data": path.name, "python_version": python}
    description = {
        "flavors": {"python_function": flavor | {"env": environments}},
        "signature": _signature(path, results),
        # MLflow then leaves the input's shape and dtype to the model, which takes every form of its training data.
        "is_signature_from_type_hint": True,
        "artifact_path": MODEL_NAME,
        "mlflow_version": version("mlflow"),
        "model_id": model_id,
        "model_uuid": model_id,
        "run_id": run_id,
        "utc_time_created": time.strftime("%Y-%m-%d %H:%M:%S.000000", time.gmtime()),
    }
    virtualenv = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    conda = {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": pins}]}
    documents = {"MLmodel": description, "python_env.yaml": virtualenv, "conda.yaml": conda | {"name": "mlflow-env"}}
    return {name: json.dumps(content, indent=2).encode() for name, content in documents.items()} | {
        "requirements.txt": "\n".join([*pins, ""]).encode(),
        f"code/{_LOADER}.py": Path(model.__file__).read_bytes(),
        model.CODE_ARCHIVE: _archive(OUR_PACKAGES if imported & {"tracking", "sweeps"} else ("facecore",)),
        path.name: path,
    }


def requirements(imported: set[str] | None) -> list[str]:
    """The libraries of a model, at their present versions. `imported` are the packages of any code of the user's."""
    names = [*_LIBRARIES, *(() if imported is None else _FOR_USER_CODE)]
    theirs = distributions((imported or set()) - {"sklearn", *names, *OUR_PACKAGES})
    pins = {name: version(name) for name in names} | theirs
    return [f"{name}=={number.partition('+')[0]}" for name, number in pins.items()]


def _signature(path: Path, results: Results) -> dict[str, str]:
    with np.load(path) as stored:  # not Recognizer.open, which would run the user's code
        header = json.loads(stored["header"].tobytes() if stored["header"].ndim else stored["header"].item())
    shape = header["image_shape"] or [header["n_values"]]
    threshold = float((results.summary.threshold or {}).get("value") or 0.0)
    parts: dict[str, Any] = {
        "inputs": [{"type": "tensor", "tensor-spec": {"dtype": "float64", "shape": [-1, *shape]}}],
        "outputs": [
            {"type": "double" if name == "confidence" else "string", "name": name, "required": True}
            for name in Identities._fields
        ],
        "params": [{"name": "threshold", "type": "double", "default": threshold, "shape": None}],
    }
    return {name: json.dumps(part) for name, part in parts.items()}


def _archive(packages: tuple[str, ...]) -> bytes:
    root, stream = Path(__file__).parents[2], io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for file in sorted(file for package in packages for file in (root / package).rglob("*.py")):
            archive.write(file, file.relative_to(root))
    return stream.getvalue()
