"""The variables of .npz and .npy files, never through pickle."""

import zipfile
from pathlib import Path

import numpy as np

from facecore.arrays import Array
from facecore.data.limits import FEWER, require_memory
from facecore.data.messages import reading
from facecore.data.variables import Variables


def read_npz(path: Path) -> Variables:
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
    with (
        reading(path, "an .npy file", "Save numbers or text, not pickled objects."),
        path.open("rb") as stream,
    ):
        require_memory(3 * path.stat().st_size, f"Reading {path}", FEWER)
        return np.lib.format.read_array(stream, allow_pickle=False)
