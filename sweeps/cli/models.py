"""`fit` and `scores`: using any configuration of a sweep."""

import io
import sys
from argparse import Namespace
from pathlib import Path

from facecore.errors import InputError
from facecore.models.recognizer import is_model_file
from facecore.text import counted
from sweeps.cli.reading import open_result
from sweeps.console import Console
from sweeps.refitting import refit
from tracking.analysis.scores import pair_scores
from tracking.analysis.selection import find_row
from tracking.analysis.summary import threshold_text
from tracking.analysis.winner import model_bytes
from tracking.store.files import replacing
from tracking.store.privacy import mode_of
from tracking.store.writer import faces_mode
from tracking.text import describe, write_csv


def fit(arguments: Namespace) -> int:
    """Refit a configuration, and save it as a model."""
    names, out = [word for word in arguments.words if "=" not in word], _destination(arguments.out)
    if len(names) > 1:
        raise InputError(f"{names[1]!r} is not an override. Write key=value, and give new data with --data.")
    if out.exists() and out.stat().st_size and not is_model_file(out):
        raise InputError(f"{out} exists and is not a facesweep model, so it is left alone. Give another --out.")
    overrides = [word for word in arguments.words if "=" in word] + [f"data.size={arguments.size}"] * bool(
        arguments.size
    )
    results = open_result(next(iter(names), None), arguments.dir).results
    recognizer = refit(results, find_row(results, arguments.use), arguments.data, overrides, Console())
    content = model_bytes(recognizer)
    mode = faces_mode({"path": arguments.data}, out) if arguments.data else mode_of(results.folder.path)
    with replacing(out, mode) as stream:
        stream.write(content)
    data = f"{counted(len(recognizer.model.images), 'image')} of {len(recognizer.model.labels):,} people"
    print(f"Fitted {describe(recognizer.model.config.params())} on {data}: {out}")
    print(f"Threshold: {threshold_text(recognizer.calibration.facts())}")
    return 0


def scores(arguments: Namespace) -> int:
    """Write a configuration's score for every pair of a test image and an enrolled person, as CSV."""
    out, results = arguments.out and _destination(arguments.out), open_result(arguments.name, arguments.dir).results
    found = pair_scores(results, find_row(results, arguments.use))
    if not out:
        write_csv(sys.stdout, found.COLUMNS, found.lines(results.faces))
        return 0
    with replacing(out) as stream:
        text = io.TextIOWrapper(stream, "utf-8", newline="")
        write_csv(text, found.COLUMNS, found.lines(results.faces))
        text.detach()
    return 0


def _destination(path: str) -> Path:
    if (out := Path(path).expanduser()).is_dir():
        raise InputError(f"--out {out} is a folder. Give a file's name.")
    return out
