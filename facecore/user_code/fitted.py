"""Saving a fitted instance of the user's class."""

import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np

from facecore.arrays import Array
from facecore.errors import InputError
from facecore.user_code.output import off_standard_output
from facecore.user_code.snapshot import UserCode


def save_fitted(fitted: Any, code: UserCode) -> dict[str, Array]:
    """A model that holds the user's code runs it anyway, so it may hold a pickle. Any other is saved with skops."""
    with off_standard_output():
        if code.is_copied:
            from facecore.user_code.objects import pickled

            return {"pickled": np.frombuffer(pickled(fitted), np.uint8)}
        import skops.io

        return {"classifier": np.frombuffer(skops.io.dumps(fitted), np.uint8)}


def load_fitted(arrays: Mapping[str, Array], code: UserCode) -> Any:
    """What `save_fitted` saved. skops trusts the types of the class's package, scikit-learn, NumPy and SciPy."""
    with off_standard_output():
        if code.is_copied:
            return pickle.loads(arrays["pickled"].tobytes())
        import skops.io

        stored, package = arrays["classifier"].tobytes(), code.name.partition(":")[0].partition(".")[0]
        types = skops.io.get_untrusted_types(data=stored)
        if foreign := [name for name in types if name.partition(".")[0] not in ("sklearn", "numpy", "scipy", package)]:
            raise InputError(f"The fitted {code.name} holds {', '.join(foreign)}, from outside {package}.")
        return skops.io.loads(stored, trusted=types)
