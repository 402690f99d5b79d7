"""A model with its feature step and its people's names, as saved to disk."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from facecore.arrays import Array, Floats
from facecore.configuration import Configuration
from facecore.data import Dataset
from facecore.errors import InputError
from facecore.features import extract_features
from facecore.models.model import Model, fit_model
from facecore.subspace.training import TrainingSet

FORMAT_VERSION = 1
UNKNOWN = "unknown"


class Identities(NamedTuple):
    person: Array  # text; "unknown" where the confidence is below the threshold
    confidence: Floats
    nearest: Array  # the name of the likeliest person's nearest training image


@dataclass(frozen=True, eq=False)
class Recognizer:
    model: Model
    people: Array
    sources: Array
    image_shape: tuple[int, int] | None
    n_values: int
    peak: float  # the brightest training value, which tells 0–1, 8-bit and 16-bit data apart

    @classmethod
    def fit(cls, faces: Dataset, config: Configuration, features: Array | None = None) -> "Recognizer":
        """Fit on every image. Pass `features` if they are already computed."""
        if features is None:
            features = extract_features(config.features, faces.values, faces.image_shape)
        training = TrainingSet(features, faces.codes, np.arange(len(features)), config.scale, seed=0)
        n_values, peak = faces.values.shape[1], float(faces.values.max())
        return cls(fit_model(training, config), faces.people, faces.sources, faces.image_shape, n_values, peak)

    def identify(self, images: Array, threshold: float = 0.0) -> Identities:
        """Name the people in images (n, h, w) or rows (n, d) of the training data's size and range."""
        images = np.asarray(images)
        if images.shape[1:] not in ((self.n_values,), self.image_shape):
            expected = f"(n, {self.n_values})" + (f" or {('n', *self.image_shape)}" if self.image_shape else "")
            raise InputError(f"The images have the shape {images.shape}. Give them as {expected}.".replace("'", ""))
        if not np.isfinite(images).all():
            raise InputError("The images hold NaN or infinite values. Remove or replace those.")
        rows = extract_features(self.model.config.features, images.reshape(len(images), -1), self.image_shape)
        prediction = self.model.identify(rows)
        person = np.where(prediction.confidence < threshold, UNKNOWN, self.people[prediction.labels].astype(str))
        return Identities(person, prediction.confidence, self.sources[prediction.closest])

    def save(self, file: BinaryIO | Path) -> None:
        header = {
            "format": FORMAT_VERSION,
            "params": self.model.config._asdict(),
            "image_shape": self.image_shape,
        }
        header |= {"n_values": self.n_values, "peak": self.peak}
        named = {"header": np.array(json.dumps(header)), "people": self.people, "sources": self.sources}
        np.savez(file, allow_pickle=False, **named, **self.model.arrays())

    @classmethod
    def open(cls, path: Path | str) -> "Recognizer":
        try:
            with np.load(path) as stored:
                arrays = dict(stored)
            header = json.loads(arrays["header"].item())
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is no readable model ({error}). Run the sweep again to save one.") from error
        if header["format"] > FORMAT_VERSION:
            raise InputError(f"{path} has model format {header['format']}. Upgrade facesweep to open it.")
        model = Model.from_arrays(Configuration(**header["params"]), arrays)
        shape = tuple(header["image_shape"]) if header["image_shape"] else None
        return cls(model, arrays["people"], arrays["sources"], shape, header["n_values"], header["peak"])
