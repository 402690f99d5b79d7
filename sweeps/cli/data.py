"""`inspect` and `predict`."""

import shlex
import unicodedata
import zipfile
from argparse import Namespace
from collections import Counter
from pathlib import Path

import numpy as np

from facecore.data.messages import some
from facecore.errors import InputError
from facecore.evaluation.protocol import SplitProtocol
from facecore.models.recognizer import Recognizer, is_model_file
from sweeps.cli.output import print_table
from sweeps.cli.reading import open_result
from sweeps.cli.running import source_and_overrides
from sweeps.console import Console
from sweeps.execution.sweep_data import SweepData
from sweeps.phases.preparation import read_data
from sweeps.spec.request import read_request
from tracking.store.files import replacing
from tracking.store.privacy import ignore_in_git
from tracking.store.workspace import Workspace
from tracking.store.writer import faces_mode

_NAMED = 60


def inspect(arguments: Namespace) -> int:
    """Print how a data set is read and what it can support, and draw its contact sheet."""
    path, overrides = source_and_overrides(arguments)
    is_spec = path is not None and path.lower().endswith(".toml")
    options = read_request(path if is_spec else {}, overrides).spec.data
    faces = read_data(options, None if is_spec else path, Console())
    counts = np.bincount(faces.codes)
    size = (
        "{}×{} (height×width)".format(*faces.image_shape) if faces.image_shape else f"{faces.values.shape[1]:,} values"
    )
    each = f"{counts.min()}" if counts.min() == counts.max() else f"{counts.min()} to {counts.max()}"
    print(f"{faces.name}: {len(faces.y):,} images of {len(counts):,} people, {each} each")
    print(f"Size: {size}; values from {faces.values.min():g} to {faces.values.max():g}")
    people = [f"{person} ({count})" for person, count in zip(faces.people[:_NAMED], counts, strict=False)]
    print("People:", ", ".join(people) + (f", and {len(counts) - _NAMED:,} more" if len(counts) > _NAMED else ""))
    if faces.groups is not None:
        print("Groups:", some((f"{group} ({n})" for group, n in Counter(faces.groups.tolist()).items()), _NAMED))
    print(*faces.notes, f"Fingerprint: {faces.fingerprint}", sep="\n")
    protocol = SplitProtocol.of(faces, options.protocol())
    limits = SweepData(faces, protocol).limits()
    print(f"Limits with {protocol.describe()} ({limits.images:,} training images):")
    unshrunk = min(limits.rank, limits.images - limits.people)
    print(f"  m_pca up to {limits.rank}; {unshrunk} for fisherfaces without shrinkage", end="; ")
    print(f"{min(limits.fewest, limits.dimensions) - 1} for class_subspace")
    print(f"  m_lda up to {min(limits.people - 1, limits.rank)}")
    if faces.image_shape:
        from tracking.report.figures.faces import contact_sheet

        workspace = Workspace(arguments.dir)
        ignore_in_git(workspace.root)
        sheet, sources = workspace.contact_sheet(faces.name), options.model_dump() | ({} if is_spec else {"path": path})
        with replacing(sheet, faces_mode(sources, sheet)) as stream:
            stream.write(contact_sheet(faces))
        print(f"Contact sheet: {sheet}")
    return 0


def predict(arguments: Namespace) -> int:
    """Print the person in each image."""
    workspace, words = Workspace(arguments.dir), arguments.words
    is_named = unicodedata.normalize("NFC", words[0]) in workspace.names()
    first = Path(words[0]).expanduser()
    if not is_named and (is_model_file(first) or (first.suffix == ".npz" and not zipfile.is_zipfile(first))):
        model, command, images = Recognizer.open(first), f"facesweep predict {shlex.quote(words[0])}", words[1:]
    else:
        is_named = is_named or not first.exists()
        folder = workspace.find(words[0] if is_named else None)
        model, command, images = (
            open_result(folder.name, arguments.dir).model,
            folder.command("predict"),
            words[is_named:],
        )
    if not (paths := [Path(word).expanduser() for word in images]):
        raise InputError(f"No image was given. Write: {command} IMAGE...")
    if arguments.threshold is None and model.calibration.problem:
        Console().warn(
            f"This model has no threshold, so every stranger is taken for a known person: {model.calibration.problem}."
        )
    rows, names = model.probes.read(paths)
    found = model.identify_rows(rows, arguments.threshold)
    print_table(
        {"image": names} | {name: values.tolist() for name, values in found._asdict().items()}, arguments.format
    )
    return 0
