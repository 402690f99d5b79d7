"""The variables of .mat, .npz, .npy and HDF5 files, never through pickle."""

import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from facecore.arrays import Array
from facecore.data.layout import are_images
from facecore.data.limits import FEWER, require_memory
from facecore.data.messages import reading
from facecore.threads import temporary_settings

Variables = dict[str, Array | str]
"""Each variable's array, or else the reason why it cannot be read."""

VARIABLE_SUFFIXES = (".mat", ".npz", ".h5", ".hdf5", ".hdf")
_MAT_HEADER_BYTES = 128
_MAT_COMPRESSED = 15


def read_variables(path: Path) -> Variables:
    """Of a file with one of the `VARIABLE_SUFFIXES`."""
    return {".mat": _read_matlab, ".npz": _read_npz}.get(path.suffix.lower(), _read_hdf5)(path)


def _read_hdf5(path: Path) -> Variables:
    import h5py

    with reading(path, "an HDF5 file"), h5py.File(path) as file:
        items = _datasets(file)
        require_memory(3 * sum(item.nbytes for item in items.values()), f"Reading {path}", FEWER)
        return {
            key: "it is a table or another object; save it as numbers or text"
            if item.dtype.kind in "OV" and not h5py.check_string_dtype(item.dtype)
            else np.asarray(item[()])
            for key, item in items.items()
        }


def _datasets(file: Any) -> dict[str, Any]:
    items: dict[str, Any] = {}
    file.visititems(items.__setitem__)
    return {key.replace("/", "."): item for key, item in items.items() if hasattr(item, "nbytes")}


def _read_npz(path: Path) -> Variables:
    variables: Variables = {}
    with reading(path, "an .npz file"), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        require_memory(3 * sum(member.file_size for member in members), f"Reading {path}", FEWER)
        for member in members:
            key = member.filename.removesuffix(".npy")
            try:
                with archive.open(member) as stream:
                    variables[key] = np.lib.format.read_array(stream, allow_pickle=False)
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                variables[key] = "it is pickled, and unpickling can run code; save it with .astype(str) or as numbers"
    return variables


def read_npy(path: Path) -> Array:
    """The one array of an .npy file."""
    with reading(path, "an .npy file", "Save numbers or text, not pickled objects."), path.open("rb") as stream:
        require_memory(3 * path.stat().st_size, f"Reading {path}", FEWER)
        return np.lib.format.read_array(stream, allow_pickle=False)


def _read_matlab(path: Path) -> Variables:
    """A struct's fields are named as in MATLAB: set.X."""
    from pymatreader import read_mat

    with reading(path, "a MATLAB file"), temporary_settings():
        warnings.simplefilter("ignore")  # What it cannot read is reported by name instead.
        require_memory(3 * _unpacked_bytes(path), f"Reading {path}", FEWER)
        found = {key: value for key, value in read_mat(path).items() if not key.startswith(("__", "#"))}
        return dict(_flattened(found, ""))


def _flattened(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, Array | str]]:
    for key, value in sorted(fields.items()):
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif stacks := _stacks(value):
            yield prefix + key, np.concatenate(stacks)
            yield f"{prefix}{key}.counts", np.array([len(stack) for stack in stacks])
        else:
            yield prefix + key, _array(value)


def _stacks(value: Any) -> list[Array]:
    """The cells with their samples first, if each cell holds several images: those of one person."""
    cells = list(map(_array, value)) if isinstance(value, list) or getattr(value, "dtype", None) == np.object_ else []
    arrays = [cell for cell in cells if isinstance(cell, np.ndarray) and cell.dtype.kind in "iuf"]
    if len(arrays) < max(2, len(cells)) or (axes := max(array.ndim for array in arrays)) not in (2, 3):
        return []
    shapes = {array.shape for array in arrays}
    if len(shapes) == 1 and (axes == 2 or arrays[0].shape[-1] in (3, 4)):  # One image in each.
        return []
    for axis in (0, -1) if isinstance(value[0], list) else (-1, 0):
        stacks = [np.moveaxis(array, axis, 0) if array.ndim == axes else array[None] for array in arrays]
        if len({stack.shape[1:] for stack in stacks}) == 1 and are_images(stacks[0]):
            return stacks
    return []


def _array(value: Any) -> Array | str:
    if hasattr(value, "toarray"):
        require_memory(24 * value.shape[0] * value.shape[1], "Filling in a sparse matrix", FEWER)
        value = value.toarray()
    try:
        array = np.asarray(value.tolist() if getattr(value, "dtype", None) == np.object_ else value)
    except ValueError:
        return "its cells differ in size; save images of one size, or save them as image files"
    if array.dtype.kind in "OV":
        return "it is a string array, a table or another object; save it as numbers or with cellstr"
    return array


def _unpacked_bytes(path: Path) -> int:
    """From the headers alone: a small compressed file can hold a very large array."""
    from scipy.io.matlab import matfile_version

    with path.open("rb") as stream:
        version = matfile_version(stream)[0]
        if version == 0:
            return path.stat().st_size
        if version == 2:
            import h5py

            with h5py.File(path) as file:
                return sum(item.nbytes for item in _datasets(file).values())
        stream.seek(0)
        tag = struct.Struct("<II" if stream.read(_MAT_HEADER_BYTES).endswith(b"IM") else ">II")
        total = 0
        while len(head := stream.read(tag.size)) == tag.size:
            kind, size = tag.unpack(head)
            end = stream.tell() + size
            if kind == _MAT_COMPRESSED:
                size = tag.unpack(zlib.decompressobj().decompress(stream.read(4096), tag.size))[1]
            total += size
            stream.seek(end)
        return total
