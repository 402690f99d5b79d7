"""Bring new samples into the form of a model's training data: from arrays, data frames and files alike."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from facecore.arrays import Array, Floats
from facecore.data.dataset import Dataset, Storage
from facecore.data.files import TABLE_SUFFIXES, File, expanded, files_in, is_archive, on_disk
from facecore.data.images.folders import image_files
from facecore.data.images.stacking import decoded_in_turn
from facecore.data.intensity import Intensity
from facecore.data.limits import require_memory
from facecore.data.matrices.files import read_npy
from facecore.data.messages import by, reading, some
from facecore.data.options import Shape
from facecore.data.pixels import compact, is_colour, resized, standardised, thumbnails
from facecore.data.samples import grey_samples
from facecore.errors import InputError
from facecore.text import counted

_CLEARLY_MORE_ALIKE = 0.01


@dataclass(frozen=True, eq=False)
class ProbeFormat:
    """The road from a probe to a row like the training rows: columns, pixel order, size and intensity."""

    image_shape: Shape | None
    n_values: int
    storage: Storage = field(default_factory=Storage)
    outline: Sequence[float] = ()  # of the mean training image; it tells a `Dataset`'s rows from the source's

    @classmethod
    def of(cls, faces: Dataset) -> "ProbeFormat":
        """For a model that is trained on these faces."""
        if faces.image_shape is None:
            return cls(None, faces.values.shape[1], faces.storage)
        outline = _outlines(faces.images[:: max(1, len(faces.y) // 500)]).mean(axis=0).round(5).tolist()
        storage = replace(faces.storage, intensity=faces.storage.intensity or Intensity.of(faces.values))
        return cls(faces.image_shape, faces.values.shape[1], storage, outline)

    def to_json(self) -> dict[str, Any]:
        """For a model's header."""
        return asdict(self)

    @classmethod
    def from_json(cls, header: dict[str, Any]) -> "ProbeFormat":
        """From `to_json`, or from the header of a format 1 model."""
        shape = (header["image_shape"][0], header["image_shape"][1]) if header["image_shape"] else None
        if "peak" in header:
            return cls(shape, header["n_values"], Storage(intensity=Intensity.of_peak(header["peak"])))
        return cls(shape, header["n_values"], Storage.from_json(header["storage"]), header["outline"])

    def rows(self, samples: Any, name: str = "The probes") -> Floats:
        """(n, d) rows, from images or rows in the form of the source or of the `Dataset`, or from a data frame."""
        if hasattr(samples, "columns"):
            samples = self._numbers(samples, name)
        with reading(name, "an array of numbers", "Give as many numbers for each sample as for the next."):
            samples = np.asarray(samples)
            samples = compact(samples if samples.dtype.kind in "biuf" else np.array(samples.tolist(), np.float64))
        if len(bad := np.argwhere(~np.isfinite(samples))):
            raise InputError(f"{name}: there are NaN or infinite values in row {bad[0, 0] + 1}. Fill them in.")
        if not (readings := list(self._readings(samples, name)) if samples.size else []):
            stacks = f", or images such as (n, {by(self.image_shape).replace('×', ', ')})" if self.image_shape else ""
            raise InputError(
                f"{name}: the shape is {by(samples.shape)}. Give a row of {self.n_values:,} numbers for each "
                f"sample{stacks}."
            )
        if self.image_shape is None:
            return readings[0].astype(np.float64)
        images = self._upright(readings) if self.outline and readings[1:] else readings[0]
        return self._mapped(images, self.image_shape, name, False)

    def read(self, paths: Sequence[Path]) -> tuple[Floats, list[str]]:
        """(n, d) rows and their names, from image files, folders or archives of them, .npy files and tables."""
        probes = [probe for path in paths for probe in self._read(expanded(path))]
        if not probes:
            raise InputError("There is nothing to recognise. Give image files, or a folder of them.")
        return np.array([row for _, row in probes]), [name for name, _ in probes]

    def _upright(self, readings: list[Array]) -> Array:
        """The first, unless another is clearly smoother, or clearly more like the training images."""
        samples = [images[:64].astype(np.float32) for images in readings]
        roughness = np.array([sum(np.abs(np.diff(each, axis=axis)).mean() for axis in (1, 2)) for each in samples])
        likeness = np.array([_outlines(each).mean(axis=0) @ self.outline for each in samples])
        likeness[0] += _CLEARLY_MORE_ALIKE
        return readings[int(np.where(roughness <= 1.1 * roughness.min(), likeness, -np.inf).argmax())]

    def _readings(self, samples: Array, name: str) -> Iterator[Array]:
        """The samples as each form that fits would have them, the source's form first."""
        storage = self.storage
        shapes = [shape for shape in dict.fromkeys((storage.shape, self.image_shape)) if shape]
        forms = [*shapes, *(shape[::-1] for shape in shapes if storage.order == "columns")]
        widths = {self.n_values, storage.width, *(height * width for height, width in shapes)}
        if samples.ndim == 1 or (samples.shape in forms and samples.shape[1] not in widths):
            samples = samples[None]
        if samples.ndim == 2:
            rows = samples if samples.shape[1] in widths else samples.T
            picked = [rows[:, list(storage.picks)]] if rows.shape[1] == storage.width else []
            for values in (*picked, rows):
                if not shapes and values.shape[1] == self.n_values:
                    yield values
                for height, width in (shape for shape in shapes if shape[0] * shape[1] == values.shape[1]):
                    both = values.reshape(-1, height, width), values.reshape(-1, width, height).transpose(0, 2, 1)
                    yield from both[:: -1 if storage.order == "columns" else 1]
        elif shapes:
            if samples.shape[:2] in forms and samples.shape[1:3] not in forms:
                samples = (
                    samples[None] if samples.shape[2:] == (3,) and is_colour(samples) else np.moveaxis(samples, -1, 0)
                )
            if (images := grey_samples(samples, name)).ndim == 3 and min(images.shape[1:]) > 4:
                if storage.order == "columns" and images.shape[:0:-1] == storage.shape:
                    yield images.transpose(0, 2, 1)
                yield images

    def _mapped(self, images: Array, shape: Shape, name: str, eight_bit: bool) -> Floats:
        if intensity := self.storage.intensity:
            images = intensity.apply(images.reshape(len(images), -1), name, eight_bit).reshape(images.shape)
        return np.array([resized(image, shape).ravel() for image in images], np.float64)

    def _numbers(self, frame: Any, name: str) -> Array:
        from facecore.data.tables.columns import Columns

        table = Columns(frame.rename_axis("row") if frame.index.name is None else frame, name, Path())
        keys = table.of("list")[:1] or table.of("number")
        if self.storage.columns and set(self.storage.columns) <= table.kinds.keys():
            values = table.values(list(self.storage.columns))
            if self.storage.width != values.shape[1]:
                return values
            return values[:, np.argsort(self.storage.picks)]  # As stored, like any other row of that width.
        if len(keys) not in (1, self.n_values, self.storage.width):  # It has labels or an index too.
            keys = table.samples()
        if not keys or table.kinds[keys[0]] not in ("list", "number"):
            raise InputError(f"{name} has no rows of numbers. Give the image files themselves, or their folder.")
        return table.values(keys)

    def _read(self, path: Path) -> Iterator[tuple[str, Array]]:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give image files, or a folder of them.")
        if path.is_file() and path.suffix.lower() in (".npy", *TABLE_SUFFIXES):
            from facecore.data.tables.files import read_table

            rows = self.rows(read_npy(path) if path.suffix.lower() == ".npy" else read_table(path), str(path))
            yield from ((f"{path} row {number}", row) for number, row in enumerate(rows, 1))
        elif path.is_dir() or is_archive(path):
            with files_in(path) as files:
                if not (images := image_files(files, ())[0]):
                    raise InputError(f"{path} holds no images. Give image files, or a folder of them.")
                yield from self._decoded([File(str(path / file.name), file.read) for file in images])
        else:
            yield from self._decoded([File(str(path), on_disk(path, path.name).read)])

    def _decoded(self, files: list[File]) -> Iterator[tuple[str, Array]]:
        if self.image_shape is None:
            names = some((file.name for file in files), 1)
            raise InputError(f"{names}: the training data are plain vectors, not images. Give a .npy or .csv file.")
        require_memory(16 * len(files) * self.n_values, f"{counted(len(files), 'image')} of {by(self.image_shape)}")
        height, width = self.storage.shape or self.image_shape
        for file, result in zip(files, decoded_in_turn(files, (height, width), height * width), strict=True):
            if isinstance(result, InputError):
                raise result
            if not np.isfinite(image := result[0]).all():
                raise InputError(f"{file.name} holds NaN or infinite values. Fill them in.")
            yield file.name, self._mapped(image[None], self.image_shape, file.name, image.dtype == np.uint8)[0]


def _outlines(images: Array) -> Array:
    """Where each image brightens downwards, and where its edges lie flat, as eyes and mouths do in any light."""
    down, across = np.gradient(thumbnails(images, 24), axis=(1, 2))
    slope = np.hypot(down, across) + 1e-30
    return standardised(np.stack([down / slope, across / slope, (down**2 - across**2) / slope / slope], axis=1))
