"""The loader of a logged model. Each model carries a copy of this file, and those of version 0.1.0 name it."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

CODE_ARCHIVE = "facesweep.zip"


class _Pyfunc:
    def __init__(self, path: str) -> None:
        # An installed facesweep opens every earlier model, and must not be hidden behind an older copy.
        if find_spec("facecore") is None:
            sys.path.append(str(Path(path).with_name(CODE_ARCHIVE)))
        from facecore.models.recognizer import Recognizer

        self.recognizer = Recognizer.open(path)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> "pd.DataFrame":
        """Images (n, h, w), rows (n, d) or a data frame, to a column for each field of `Recognizer.identify`."""
        import pandas as pd

        return pd.DataFrame(self.recognizer.identify(model_input, **(params or {}))._asdict())


def _load_pyfunc(path: str) -> _Pyfunc:
    return _Pyfunc(path)
