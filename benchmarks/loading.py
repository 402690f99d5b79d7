"""Time `load_dataset` on 4,000 JPEGs of 250×250, beside a plain Pillow loop over the same files."""

import io
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from facecore.arrays import Array
from facecore.data import load_dataset

IMAGES, PER_PERSON, SIDE, MARGIN = 4_000, 20, 250, 5


def write_photos(folder: Path) -> None:
    """Distinct colour JPEGs about as large as LFW's: shifted crops of the bundled faces, tinted and grainy."""
    faces = load_dataset().images
    random = np.random.default_rng(0)
    canvas = SIDE + MARGIN
    for index in range(IMAGES):
        person, shot = divmod(index, PER_PERSON)
        if shot == 0:
            face = Image.fromarray(faces[person % len(faces)]).resize((canvas, canvas))
            tinted = np.asarray(ImageOps.colorize(face, "navy", "wheat", mid="sienna"))
            grainy = tinted + random.normal(0, 6, tinted.shape)
            photo = Image.fromarray(grainy.clip(0, 255).astype(np.uint8))
            (folder / f"person_{person}").mkdir()
        top, left = divmod(shot, MARGIN)
        content = io.BytesIO()
        photo.crop((left, top, left + SIDE, top + SIDE)).save(content, "JPEG", quality=85)
        (folder / f"person_{person}" / f"{shot}.jpg").write_bytes(content.getvalue())


def pillow_loop(folder: Path) -> Array:
    return np.stack([np.asarray(Image.open(path).convert("L")) for path in sorted(folder.glob("*/*.jpg"))])


def measure() -> tuple[float, float]:
    """Seconds for `load_dataset`, checks included, and for the plain loop."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_photos(folder)
        start = time.perf_counter()
        ours = len(load_dataset(folder).y)
        middle = time.perf_counter()
        plain = len(pillow_loop(folder))
        end = time.perf_counter()
    if not ours == plain == IMAGES:
        raise RuntimeError(f"Of {IMAGES} images, load_dataset read {ours} and the plain loop {plain}.")
    return middle - start, end - middle


if __name__ == "__main__":
    ours, plain = measure()
    print(f"load_dataset {ours:.2f} s, plain Pillow loop {plain:.2f} s: {plain / ours:.2f}× as fast")
