"""The data sets known by name: the bundled faces, and scikit-learn's."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facecore.data.dataset import Dataset
from facecore.data.samples import from_arrays
from facecore.errors import InputError
from facecore.threads import temporary_settings

BUNDLED = Path(__file__).parent / "bundled" / "orl.npz"


def _orl() -> Dataset:
    with np.load(BUNDLED, allow_pickle=False) as saved:
        data = from_arrays(saved["images"], saved["people"], "orl")
    return replace(data, notes=("The bundled ORL faces, by AT&T Laboratories Cambridge, halved to 56×46.",))


def _digits() -> Dataset:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return from_arrays(digits.images, digits.target, "digits")


def _olivetti() -> Dataset:
    from sklearn.datasets import fetch_olivetti_faces

    faces = _fetched("olivetti", fetch_olivetti_faces)
    return from_arrays(faces.images, faces.target, "olivetti")


def _lfw() -> Dataset:
    from sklearn.datasets import fetch_lfw_people

    faces = _fetched("lfw", fetch_lfw_people, min_faces_per_person=2)
    data = from_arrays(faces.images, faces.target_names[faces.target], "lfw")
    return data.noting("Only the people with two or more images, in scikit-learn's crop and size.")


def _fetched(name: str, fetch: Callable[..., Any], **arguments: int) -> Any:
    from sklearn.datasets import get_data_home

    try:
        with temporary_settings():
            warnings.filterwarnings("ignore", "Retry downloading")
            return fetch(n_retries=1, delay=0.1, **arguments)
    except (OSError, EOFError) as error:
        raise InputError(
            f'"{name}" is downloaded on first use, and the download failed ({error}). Check the connection, '
            f"copy scikit-learn's cache into {get_data_home()}, or leave out the data to use the bundled faces."
        ) from error


NAMED: dict[str, Callable[[], Dataset]] = {"orl": _orl, "digits": _digits, "olivetti": _olivetti, "lfw": _lfw}
