"""The winner's model: the saved one while it is current, and otherwise fitted again from the store."""

import io

from facecore.arrays import Array
from facecore.errors import InputError
from facecore.models.recognizer import Recognizer
from facecore.user_code import USER_ERRORS
from tracking.analysis.results import Results
from tracking.text import describe

_CHECKED_IMAGES = 8


def winner_model(results: Results) -> Recognizer:
    """Never a model of another winner, whatever the sweep's folder holds by now."""
    content, _ = results.model_file.read(), results.code
    return fit_winner(results) if content is None else Recognizer.open(content)


def fit_winner(results: Results, features: Array | None = None) -> Recognizer:
    """Fit the winner on all the images. Pass its `features` if they are at hand."""
    winner, faces = results.winner, results.faces
    try:
        return Recognizer.fit(faces, winner, results.features(winner) if features is None else features)
    except (InputError, MemoryError):
        raise
    except USER_ERRORS as error:
        raise InputError(
            f"The winner, {describe(winner.params())}, failed on all the images ({type(error).__name__}: {error}). "
            "Mend its code, and run the sweep again."
        ) from error


def save_winner(results: Results, features: Array) -> None:
    """Raises InputError if it cannot be saved, or could not be used afterwards."""
    recognizer, stream = fit_winner(results, features), io.BytesIO()
    try:
        recognizer.save(stream)
        if recognizer.model.config.code.method is not None:
            rows, reopened = features[:_CHECKED_IMAGES], Recognizer.open(stream.getvalue())
            reopened.model.identify(rows)
    except USER_ERRORS as error:
        raise InputError(
            f"The winner, {describe(results.winner.params())}, cannot be saved ({type(error).__name__}: {error}). "
            "Keep locks, open files and the like out of its attributes, or drop them in __getstate__, and run again."
        ) from error
    results.model_file.write(stream.getvalue())
