"""The variables of .mat, .npz, .npy and HDF5 files, never through pickle."""

import zipfile
from pathlib import Path

import numpy as np

from facecore.arrays import Array
from facecore.data.limits import FEWER, require_memory
from facecore.data.matrices.matlab import read_matlab
from facecore.data.messages import reading

Variables = dict[str, Array | str]
"""Each variable's array, or else the reason why it cannot be read."""

VARIABLE_SUFFIXES = (".mat", ".npz", ".h5", ".hdf5", ".hdf")


def read_variables(path: Path) -> Variables:
    """Of a file with one of the `VARIABLE_SUFFIXES`."""
    return {".mat": read_matlab, ".npz": _read_npz}.get(path.suffix.lower(), _read_hdf5)(path)


def _read_hdf5(path: Path) -> Variables:
    import h5py

    with reading(path, "an HDF5 file"), h5py.File(path) as file:
        keys: list[str] = []
        file.visit(keys.append)
        items = {key.replace("/", "."): file[key] for key in keys if isinstance(file[key], h5py.Dataset)}
        require_memory(3 * sum(item.nbytes for item in items.values()), f"Reading {path}", FEWER)
        return {
            key: "it is a table or another object; save it as numbers or text"
            if item.dtype.kind in "OV" and not h5py.check_string_dtype(item.dtype)
            else np.asarray(item[()])
            for key, item in items.items()
        }


def _read_npz(path: Path) -> Variables:
    variables: dict[str, Array | str] = {}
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
    with (
        reading(path, "an .npy file", "Save numbers or text, not pickled objects."),
        path.open("rb") as stream,
    ):
        require_memory(3 * path.stat().st_size, f"Reading {path}", FEWER)
        return np.lib.format.read_array(stream, allow_pickle=False)
