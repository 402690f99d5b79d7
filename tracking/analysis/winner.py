"""The winner's model: the saved one while it is current, and otherwise fitted again from the store."""

import io

from facecore.arrays import Array
from facecore.configuration import Configuration
from facecore.data import Dataset
from facecore.errors import InputError
from facecore.models.recognizer import Recognizer
from facecore.user_code import USER_ERRORS
from tracking.analysis.results import Results
from tracking.text import describe


def winner_model(results: Results) -> Recognizer:
    """Never a model of another winner, whatever the sweep's folder holds by now."""
    content, _ = results.model_file.read(), results.code
    return fit_winner(results) if content is None else Recognizer.open(content)


def fit_winner(results: Results, features: Array | None = None) -> Recognizer:
    """Fit the winner on all the images. Pass its `features` if they are at hand."""
    return fit_recognizer(
        results.faces, results.winner, results.features(results.winner) if features is None else features
    )


def fit_recognizer(faces: Dataset, config: Configuration, features: Array) -> Recognizer:
    """`Recognizer.fit`, with a failure of the user's code as an InputError."""
    try:
        return Recognizer.fit(faces, config, features)
    except (InputError, MemoryError):
        raise
    except USER_ERRORS as error:
        raise InputError(
            f"{describe(config.params())} failed on all the images ({type(error).__name__}: {error}). "
            "Fix its code, and run the sweep again."
        ) from error


def save_winner(results: Results, features: Array) -> Recognizer:
    """Fit the winner, and keep it in the sweep's folder."""
    recognizer = fit_winner(results, features)
    results.model_file.write(model_bytes(recognizer))
    return recognizer


def model_bytes(recognizer: Recognizer) -> bytes:
    """Its file's content. Raises InputError if it cannot be saved, or could not be used afterwards."""
    stream = io.BytesIO()
    try:
        recognizer.save(stream)
        if recognizer.model.config.code.method is not None:
            reopened = Recognizer.open(stream.getvalue()).model
            reopened.identify(reopened.scaler.mean[None])
    except USER_ERRORS as error:
        raise InputError(
            f"{describe(recognizer.model.config.params())} cannot be saved ({type(error).__name__}: {error}). "
            "Keep locks, open files and the like out of its attributes, or drop them in __getstate__, and run again."
        ) from error
    return stream.getvalue()
