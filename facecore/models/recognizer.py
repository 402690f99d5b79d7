"""A model with its feature step and its people's names, as saved to disk."""

import io
import json
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from facecore import format1
from facecore.arrays import Array, Floats, Integers
from facecore.configuration import CodeDigests, Configuration
from facecore.data import Dataset, ProbeFormat
from facecore.errors import InputError
from facecore.features import FeatureKey
from facecore.models.calibration import Calibration, calibrate
from facecore.models.model import Model, fit_model
from facecore.pipeline import code_of, with_new_axes
from facecore.subspace.training import TrainingSet
from facecore.user_code import UNRECORDED, UserCode, register

FORMAT_VERSION = 2
UNKNOWN = "unknown"


class Identities(NamedTuple):
    """What `Recognizer.identify` gives, with an entry for each image."""

    person: Array  # text; "unknown" where the confidence is below the threshold
    confidence: Floats  # the share of strangers who would match less well, if the model is calibrated
    nearest: Array  # the name of the likeliest person's nearest training image
    closest: Array  # the likeliest person, also where `person` is "unknown"


@dataclass(frozen=True, eq=False)
class Recognizer:
    """A fitted model that names the people in new images. Get one from `result.model` or `Recognizer.open`."""

    model: Model
    people: Array
    sources: Array
    probes: ProbeFormat
    calibration: Calibration

    @property
    def threshold(self) -> float:
        """The confidence below which `identify` says "unknown" by default; 0 if the model could not be calibrated."""
        return self.calibration.threshold

    @property
    def image_shape(self) -> tuple[int, int] | None:
        """The (height, width) of the training images, or None for plain vectors."""
        return self.probes.image_shape

    @classmethod
    def fit(cls, faces: Dataset, config: Configuration, features: Array | None = None) -> "Recognizer":
        """Fit on every image, and calibrate. Pass `features` if they are already computed.

        People who are only in a fixed test set stay strangers.
        """
        if features is None:
            features = FeatureKey.of(config).extract(faces.values, faces.image_shape)
        images = enrolled_images(faces)
        model = fit_model(TrainingSet(features, faces.codes, images, config.scale, seed=0), config)
        return cls(
            model, faces.people, faces.sources, ProbeFormat.of(faces), calibrate(features, faces.codes, config, images)
        )

    def identify(self, images: Any, threshold: float | None = None) -> Identities:
        """Name the people in images (n, h, w), rows (n, d) or a data frame, as the source or the `Dataset` held them.

        They are brought to the training images' pixel order, size and intensity range, or refused. Below the confidence
        `threshold` (by default the model's own) the person is "unknown"; 0 names everyone.
        """
        return self.identify_rows(self.probes.rows(images), threshold)

    def identify_rows(self, rows: Floats, threshold: float | None = None) -> Identities:
        """Name the people in rows that come from `probes.rows` or `probes.read`."""
        rows = FeatureKey.of(self.model.config).extract(rows, self.image_shape)
        prediction = self.model.identify(rows)
        confidence, closest = (
            self.calibration.confidence(self.model, rows, prediction),
            self.people[prediction.labels].astype(str),
        )
        person = np.where(confidence < (self.threshold if threshold is None else threshold), UNKNOWN, closest)
        return Identities(person, confidence, self.sources[prediction.closest], closest)

    def save(self, file: BinaryIO | Path) -> None:
        """Write an .npz file that needs no other: it holds a copy of any code of the user's."""
        config = self.model.config
        code = [piece.to_json() for piece in code_of(config) if piece.digest != UNRECORDED]
        header = {"format": FORMAT_VERSION, "params": dict(config), "digests": config.code, "code": code}
        header |= self.probes.to_json() | {"calibration": vars(self.calibration)}
        named = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
        np.savez(file, allow_pickle=False, people=self.people, sources=self.sources, **named, **self.model.arrays())

    @classmethod
    def open(cls, source: Path | str | bytes) -> "Recognizer":
        """Read a model from its file, or from that file's bytes. This runs any code of the user's that it holds."""
        name = "The model" if isinstance(source, bytes) else source
        try:
            with np.load(io.BytesIO(source) if isinstance(source, bytes) else source) as stored:
                arrays = dict(stored)
            header = json.loads(arrays["header"].tobytes() if arrays["header"].ndim else arrays["header"].item())
        except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise InputError(f"{name} is not a readable model ({error}). Run the sweep again to save one.") from error
        if header["format"] > FORMAT_VERSION:
            raise InputError(f"{name} has model format {header['format']}. Upgrade facesweep to open it.")
        if header["format"] == 1:
            header = format1.model_header(header)
        for code in header["code"]:
            register(UserCode.from_json(code))
        config = with_new_axes(Configuration.of(header["params"], CodeDigests(*header["digests"])))
        model = Model.from_arrays(config, arrays)
        calibration = Calibration(**header["calibration"])
        return cls(model, arrays["people"], arrays["sources"], ProbeFormat.from_json(header), calibration)


def enrolled_images(faces: Dataset) -> Integers:
    """The images that a saved model is fitted on."""
    trained = faces.codes if faces.is_test is None else faces.codes[~faces.is_test]
    return np.flatnonzero(np.isin(faces.codes, trained))


def is_model_file(path: Path) -> bool:
    """Whether `Recognizer.save` wrote it."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {"header.npy", "reference.npy"} <= set(archive.namelist())
    return False
