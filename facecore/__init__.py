"""Subspace face recognition: data sets, splits and scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from facecore.data import Dataset, load_dataset
    from facecore.errors import ImpossibleError, InputError
    from facecore.evaluation.splits import split
    from facecore.features import extract_features
    from facecore.models.baselines import CRC, LPP, Centroid, KernelFisher, NullLDA
    from facecore.models.decomposition import PCA, scatter_ranks
    from facecore.models.estimators import LDA, Blend, ClassSubspace, Eigenfaces, FisherEnsemble, Fisherfaces
    from facecore.models.recognizer import Recognizer

__all__ = [
    "CRC",
    "LDA",
    "LPP",
    "PCA",
    "Blend",
    "Centroid",
    "ClassSubspace",
    "Dataset",
    "Eigenfaces",
    "FisherEnsemble",
    "Fisherfaces",
    "ImpossibleError",
    "InputError",
    "KernelFisher",
    "NullLDA",
    "Recognizer",
    "extract_features",
    "load_dataset",
    "scatter_ranks",
    "split",
]

# Light modules first: scikit-learn takes a second to import, and a sweep never needs it.
_MODULES = (
    "errors",
    "evaluation.splits",
    "data",
    "features",
    "models.recognizer",
    "models.estimators",
    "models.baselines",
    "models.decomposition",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES:
            if (found := getattr(import_module(f"facecore.{module}"), name, None)) is not None:
                return found
    raise AttributeError(f"module 'facecore' has no attribute {name!r}")
