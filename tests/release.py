"""The released version 0.1.0 itself, from git's history, to write workspaces of format 1."""

import io
import subprocess
import tarfile

import pytest

from tests.commands import ROOT, facesweep

RELEASE = "402290b"


def released_facesweep(folder):
    """A function that runs the released command. Its code is unpacked into `folder`."""
    packages = ["facecore", "tracking", "sweeps"]
    archive = subprocess.run(["git", "archive", RELEASE, *packages], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the released commit")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return lambda *arguments, **options: facesweep(*arguments, env={"PYTHONPATH": str(folder)}, **options)
