"""Subspace face recognition: data sets, splits and scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from facecore.analysis import PCA, scatter_ranks
    from facecore.data import Dataset, load_dataset
    from facecore.errors import ImpossibleError, InputError
    from facecore.estimators import LDA, Blend, ClassSubspace, Eigenfaces, FisherEnsemble, Fisherfaces
    from facecore.features import extract_features
    from facecore.recognizer import Recognizer
    from facecore.splits import split

__all__ = [
    "LDA",
    "PCA",
    "Blend",
    "ClassSubspace",
    "Dataset",
    "Eigenfaces",
    "FisherEnsemble",
    "Fisherfaces",
    "ImpossibleError",
    "InputError",
    "Recognizer",
    "extract_features",
    "load_dataset",
    "scatter_ranks",
    "split",
]

# Light modules first: scikit-learn takes a second to import, and a sweep never needs it.
_MODULES = ("errors", "splits", "data", "features", "recognizer", "estimators", "analysis")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES:
            if (found := getattr(import_module(f"facecore.{module}"), name, None)) is not None:
                return found
    raise AttributeError(f"module 'facecore' has no attribute {name!r}")
