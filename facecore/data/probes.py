"""Preprocess new samples as a model's training data was: from arrays, data frames and files alike."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from facecore.arrays import Array, Floats
from facecore.data.dataset import Dataset, SourceFormat
from facecore.data.files import TABLE_SUFFIXES, File, expanded, files_in, is_archive, on_disk
from facecore.data.images.decoding import decode_all
from facecore.data.images.selection import image_files
from facecore.data.intensity import Intensity
from facecore.data.layout import as_images
from facecore.data.limits import require_memory
from facecore.data.matrices.files import read_npy
from facecore.data.messages import by, reading
from facecore.data.options import Shape
from facecore.data.pixels import compact, is_colour, resized, standardised, thumbnails
from facecore.data.samples import grey_samples
from facecore.errors import InputError
from facecore.text import counted

_LEAST_MARGIN = 0.02  # in correlation with the training images' mean gradients
_RELATIVE_MARGIN = 0.2  # of a typical training image's correlation
_SCRAMBLED = 1.3  # times as rough as the smoothest pixel order


@dataclass(frozen=True, eq=False)
class ProbeFormat:
    """What makes a probe a row like the training rows: its columns, pixel order, size and intensity range."""

    image_shape: Shape | None
    n_values: int
    source: SourceFormat = field(default_factory=SourceFormat)
    mean_gradients: Sequence[float] = ()  # of the training images; they show which way up a probe is
    margin: float = 0.0  # the lead in likeness to those that decides between two pixel orders

    @classmethod
    def of(cls, faces: Dataset) -> "ProbeFormat":
        """For a model that is trained on these faces."""
        source = faces.source_format
        if faces.image_shape is None:
            return cls(None, faces.values.shape[1], source)
        sample = faces.images[:: max(1, len(faces.y) // 500)]
        gradients = _gradients(sample)
        mean = gradients.mean(axis=0)
        # A table's columns may run from last to first.
        turned = sample[:, ::-1, ::-1] if source.selected and source.order == "rows" else sample.transpose(0, 2, 1)
        worst_error = ((_gradients(turned) - gradients) @ mean).max()
        margin = float(max(_LEAST_MARGIN, _RELATIVE_MARGIN * mean @ mean, worst_error))
        source = replace(source, intensity=source.intensity or Intensity.of(faces.values))
        return cls(faces.image_shape, faces.values.shape[1], source, mean.round(5).tolist(), margin)

    def to_json(self) -> dict[str, Any]:
        """For a model's header."""
        return asdict(self)

    @classmethod
    def from_json(cls, header: dict[str, Any]) -> "ProbeFormat":
        """From `to_json`, or from the header of a format 1 model."""
        shape = header["image_shape"] and tuple(header["image_shape"])
        if "peak" in header:
            return cls(shape, header["n_values"], SourceFormat(intensity=Intensity.of_peak(header["peak"])))
        source = SourceFormat.from_json(header["source"])
        return cls(shape, header["n_values"], source, header["mean_gradients"], header["margin"])

    def rows(self, samples: Any, name: str = "The probes") -> Floats:
        """(n, d) rows, from images or rows in the form of the source or of the `Dataset`, or from a data frame."""
        is_named = False
        if hasattr(samples, "columns"):
            samples, is_named = self._numbers(samples, name)
        with reading(name, "an array of numbers", "Give as many numbers for each sample as for the next."):
            samples = np.asarray(samples)
            samples = compact(samples if samples.dtype.kind in "biuf" else np.array(samples.tolist(), np.float64))
        if len(bad := np.argwhere(~np.isfinite(samples))):
            raise InputError(f"{name}: there are NaN or infinite values in row {bad[0, 0] + 1}. Fill them in.")
        if not (candidates := self._arrangements(samples, name) if samples.size else []):
            stacks = ", or images such as (n, {}, {})".format(*self.image_shape) if self.image_shape else ""
            raise InputError(
                f"{name}: the shape is {by(samples.shape)}. Give a row of {self.n_values:,} numbers for each "
                f"sample{stacks}."
            )
        if self.image_shape is None:
            return candidates[0].astype(np.float64)
        is_flat = samples.ndim <= 2 and np.prod(candidates[0].shape[1:]) <= max(samples.shape)
        images = candidates[0] if is_named else self._upright(candidates, is_flat, name)
        return self._preprocessed(images, self.image_shape, name, False)

    def read(self, paths: Sequence[Path]) -> tuple[Floats, list[str]]:
        """(n, d) rows and their names, from image files, folders or archives of them, .npy files and tables."""
        probes = [probe for path in paths for probe in self._read(expanded(path))]
        if not probes:
            raise InputError("There is nothing to recognise. Give image files, or a folder of them.")
        return np.array([row for _, row in probes]), [name for name, _ in probes]

    def _arrangements(self, samples: Array, name: str) -> list[Array]:
        """The samples as each form that fits would have them: the source's form first, then the `Dataset`'s."""
        source = self.source
        shapes = [shape for shape in dict.fromkeys((source.shape, self.image_shape)) if shape]
        stored = [*shapes, source.shape[::-1]] if source.order == "transposed" else shapes
        widths = {self.n_values, source.n_columns, *(height * width for height, width in shapes)}
        if samples.ndim == 1 or (samples.shape in stored and samples.shape[1] not in widths):
            samples = samples[None]
        if samples.ndim == 2:
            rows = samples if samples.shape[1] in widths else samples.T
            matrices = [rows[:, list(source.selected)], rows] if rows.shape[1] == source.n_columns else [rows]
            if not shapes:
                return [matrix for matrix in matrices if matrix.shape[1] == self.n_values]
            flat = [(matrix, shape) for matrix in matrices for shape in shapes if np.prod(shape) == matrix.shape[1]]
            return [
                as_images(matrix, shape, order)
                for matrix, shape in flat
                for order in (("columns", "rows") if source.order == "columns" and shape == source.shape else ("rows",))
            ]
        if samples.shape[:2] in stored and samples.shape[1:3] not in stored:
            is_one = samples.shape[2:] == (3,) and is_colour(samples)
            samples = samples[None] if is_one else np.moveaxis(samples, -1, 0)
        if not shapes or (images := grey_samples(samples, name)).ndim != 3 or min(images.shape[1:]) <= 4:
            return []
        if source.order == "transposed" and images.shape[:0:-1] == source.shape:
            return [images.transpose(0, 2, 1), *([images] if images.shape[1:] in shapes else [])]
        return [images]

    def _upright(self, candidates: list[Array], is_flat: bool, name: str) -> Array:
        """The only one, unless it looks as if its pixels ran by columns; or the one that decisively looks upright."""
        first = candidates[0]
        if len(candidates) == 1:
            by_columns = as_images(first.reshape(len(first), -1), first.shape[1:], "columns")
            if not (is_flat and self.mean_gradients and self._likeliest([first, by_columns]) == 1):
                return first
        elif (best := self._likeliest(candidates)) is not None:
            return candidates[best]
        remedy = "upright images (n, {}, {})".format(*first.shape[1:])
        if self.source.order == "transposed" and not is_flat:
            remedy = "upright images, each flattened row by row"
        raise InputError(
            f"{name}: it is not clear whether the pixels run by rows or by columns. Give {remedy}, as an array or "
            "an .npy file; or give image files."
        )

    def _likeliest(self, candidates: list[Array]) -> int | None:
        """The one that is not scrambled, or is by far the most like the training images. None if it is close."""
        samples = [images[:: max(1, len(images) // 64)].astype(np.float32) for images in candidates]
        roughness = np.array([sum(np.abs(np.diff(each, axis=axis)).mean() for axis in (1, 2)) for each in samples])
        likeness = np.array([_gradients(each).mean(axis=0) @ self.mean_gradients for each in samples])
        likeness[roughness > _SCRAMBLED * roughness.min()] = -np.inf
        second, best = np.argsort(likeness)[-2:]
        margin = self.margin * (2 if len(samples[0]) < 4 else 1)  # The mean of several images errs less.
        return int(best) if likeness[best] - likeness[second] > margin else None

    def _preprocessed(self, images: Array, shape: Shape, name: str, is_8_bit_file: bool) -> Floats:
        if intensity := self.source.intensity:
            images = intensity.apply(images.reshape(len(images), -1), name, is_8_bit_file).reshape(images.shape)
        return np.array([resized(image, shape).ravel() for image in images], np.float64)

    def _numbers(self, frame: Any, name: str) -> tuple[Array, bool]:
        """A data frame's samples, and whether its headings show that they are in the source's form."""
        from facecore.data.tables.columns import Table

        table, source = Table(frame.rename_axis(frame.index.name or "row"), name, Path()), self.source
        if source.feature_names and set(source.feature_names) <= table.kinds.keys():
            values = table.values(list(source.feature_names))
            if source.n_columns == values.shape[1]:  # In the source's order, like any other row of that width.
                values = values[:, np.argsort(source.selected)]
            return values, not source.feature_names[0].removeprefix("column ").isdigit()
        keys = table.of("list")[:1] or table.of("number")
        if len(keys) not in (1, self.n_values, source.n_columns):  # It has labels or an index too.
            keys = table.sample_columns()
        if not keys or table.kinds[keys[0]] not in ("list", "number"):
            raise InputError(f"{name} has no rows of numbers. Give the image files themselves, or their folder.")
        return table.values(keys), False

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
            raise InputError(f"{files[0].name}: the training data are plain vectors. Give a .npy or .csv file.")
        require_memory(16 * len(files) * self.n_values, f"{counted(len(files), 'image')} of {by(self.image_shape)}")
        height, width = self.source.shape or self.image_shape
        for file, result in zip(files, decode_all(files, (height, width), height * width), strict=True):
            if isinstance(result, InputError):
                raise result
            if not np.isfinite(image := result[0]).all():
                raise InputError(f"{file.name} holds NaN or infinite values. Fill them in.")
            yield file.name, self._preprocessed(image[None], self.image_shape, file.name, image.dtype == np.uint8)[0]


def _gradients(images: Array) -> Array:
    """The direction of each pixel's gradient, and how flat its edge lies, as eyes and mouths do in any light."""
    down, across = np.gradient(thumbnails(images, 24), axis=(1, 2))
    slope = np.hypot(down, across) + 1e-30
    return standardised(np.stack([down / slope, across / slope, (down**2 - across**2) / slope / slope], axis=1))
