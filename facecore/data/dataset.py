"""A labelled set of face images or plain vectors."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.data.intensity import Intensity
from facecore.data.labels import natural_order
from facecore.data.limits import require_memory
from facecore.data.messages import by, reading
from facecore.data.pixels import compact
from facecore.errors import InputError

FORMAT_VERSION = 2
HEADER = "facesweep_dataset"
UNUSED, TRAIN, TEST = 0, 1, 2
_PER_SAMPLE = ("values", "y", "sources", "is_test", "groups")
_IN_HEADER = ("name", "image_shape", "notes", "warnings", "duplicates")


@dataclass(frozen=True)
class SourceFormat:
    """How the source held its samples, so that probes in the same form can be preprocessed alike."""

    shape: tuple[int, ...] = ()  # upright (height, width), before any resizing
    order: str = "rows"  # "columns" for flat images that ran column by column; "transposed" for a stack on its side
    feature_names: tuple[str, ...] = ()  # of the table's columns that became the values
    selected: tuple[int, ...] = ()  # where some of `n_columns` were dropped or reordered, the indices of the rest
    n_columns: int = 0
    intensity: Intensity | None = None  # as it was before resizing, which blurs the traces of a normalisation

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "SourceFormat":
        """The inverse of `asdict`."""
        intensity = fields.get("intensity") and Intensity(**_tupled(fields["intensity"]))
        return cls(**_tupled(fields | {"intensity": intensity}))


def _tupled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples with their labels, and any split that came with them. `load_dataset` makes one."""

    values: Array
    """(n, d), in a compact dtype. Images are upright, and flattened row by row."""
    y: Array
    """(n,) labels: int64 or text."""
    image_shape: tuple[int, int] | None
    """(height, width), or None for plain vectors."""
    sources: Array
    """(n,) where each sample came from: a relative path, or such as "image 17"."""
    name: str
    is_test: Array | None = None
    """(n,) mask of the test images, where the data fixes the split."""
    notes: tuple[str, ...] = ()
    """How the data was read, and what was skipped."""
    warnings: tuple[str, ...] = ()
    """What a user should see on every run, such as images that were dropped."""
    splits: Array | None = None
    """(seeds, n) published splits: each image is UNUSED, TRAIN or TEST in each."""
    groups: Array | None = None
    """(n,) text by which results are broken down, such as the lighting. No part of the fingerprint."""
    source_format: SourceFormat = SourceFormat()
    duplicates: str | None = None
    """The rule by which copies were dropped. It holds if the data set is loaded again."""

    def __repr__(self) -> str:
        form = by(self.image_shape) if self.image_shape else f"{self.values.shape[1]} values"
        return f"<Dataset {self.name!r}: {len(self.y)} samples of {form}, {len(self.people)} people>"

    @cached_property
    def X(self) -> Floats:
        """(n, d) values as float64."""
        if self.values.dtype != np.float64:
            require_memory(8 * self.values.size, f"{self.name}: {by(self.values.shape)} values as floats")
        return np.asarray(self.values, dtype=np.float64)

    @cached_property
    def images(self) -> Array:
        """(n, height, width) view of the values."""
        if self.image_shape is None:
            raise InputError(f"{self.name} holds plain vectors. If they are images, set data.shape.")
        return self.values.reshape(len(self.values), *self.image_shape)

    @cached_property
    def people(self) -> Array:
        """The distinct labels, in natural order."""
        people = np.unique(self.y)
        if people.dtype.kind != "U":
            return people
        return np.array(sorted(people.tolist(), key=natural_order()), dtype=str)

    @cached_property
    def codes(self) -> Integers:
        """(n,) indices into `people`."""
        return np.argsort(self.people)[np.unique(self.y, return_inverse=True)[1]]

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the values, labels, shape and given splits; not of the dtype, path or file format."""
        values = compact(self.values)
        is_test = None if self.is_test is None else self.is_test.tolist()
        described = [values.shape, values.dtype.name, self.image_shape, self.y.astype(str).tolist(), is_test]
        digest = hashlib.sha256(json.dumps(described, default=int).encode())
        digest.update(values.astype(values.dtype.newbyteorder("<"), copy=False).data)
        if self.splits is not None:
            digest.update(self.splits.astype(np.uint8).tobytes())
        return digest.hexdigest()[:32]

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The name of each of the d values if they are a table's columns, and otherwise none."""
        return names if len(names := self.source_format.feature_names) == self.values.shape[1] else ()

    @property
    def provenance(self) -> dict[str, Any]:
        """For JSON: where the samples came from, and in what form. Data sets of one fingerprint can differ in it."""
        return {**json.loads(json.dumps(self._header(), default=int)), "sources": self.sources.tolist()}

    def with_provenance(self, provenance: dict[str, Any]) -> "Dataset":
        """The same samples, with the `provenance` of another data set."""
        return replace(self, sources=np.array(provenance["sources"]), **_from_header(provenance))

    def subset(self, keep: Array) -> "Dataset":
        """The samples that a mask or an index array selects."""
        kept = {key: array[keep] for key in _PER_SAMPLE if (array := getattr(self, key)) is not None}
        return replace(self, splits=None if self.splits is None else self.splits[:, keep], **kept)

    def with_format(self, **changes: Any) -> "Dataset":
        """With these fields of `source_format` changed."""
        return replace(self, source_format=replace(self.source_format, **changes))

    def noting(self, *notes: str) -> "Dataset":
        """With these notes added."""
        return replace(self, notes=(*self.notes, *notes))

    def warning(self, *warnings: str) -> "Dataset":
        """With these warnings added."""
        return replace(self, warnings=(*self.warnings, *warnings))

    def save(self, file: BinaryIO | Path) -> None:
        """Write an .npz archive that `open` reads back without loss."""
        if isinstance(file, Path):
            with file.open("wb") as stream:  # Given a path, NumPy would append ".npz" to it.
                self.save(stream)
            return
        arrays = {key: getattr(self, key) for key in (*_PER_SAMPLE, "splits")}
        arrays[HEADER] = json.dumps({"version": FORMAT_VERSION, **self._header()}, default=int)
        np.savez(file, **{key: array for key, array in arrays.items() if array is not None})

    @classmethod
    def open(cls, path: Path | str) -> "Dataset":
        """Read what `save` wrote, in this release or an earlier one."""
        with (
            reading(path, "a saved data set"),
            Path(path).open("rb") as stream,
            np.load(stream, allow_pickle=False) as saved,
        ):
            header = json.loads(saved[HEADER].item())
            if header["version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {header['version']}, and this facesweep reads up to "
                    f"{FORMAT_VERSION}. Upgrade facesweep."
                )
            return cls(
                **{key: saved.get(key) for key in (*_PER_SAMPLE, "splits")},
                **_from_header(header),
            )

    def _header(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _IN_HEADER} | {"source_format": asdict(self.source_format)}


def _from_header(header: dict[str, Any]) -> dict[str, Any]:
    fields = _tupled({key: header.get(key) for key in _IN_HEADER})
    return fields | {"source_format": SourceFormat.from_json(header.get("source_format", {}))}
