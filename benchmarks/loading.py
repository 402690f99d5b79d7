"""Time `load_dataset` on 4,000 JPEGs of 250×250, beside a plain Pillow loop over the same files."""

import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from facecore.arrays import Array
from facecore.data import load_dataset

IMAGES, PER_PERSON, SIDE = 4_000, 20, 250


def write_photos(folder: Path) -> None:
    """Colour JPEGs about as large as LFW's: the bundled faces, tinted and grainy, each under blotches of its own."""
    faces = load_dataset().images
    random = np.random.default_rng(0)
    for index in range(IMAGES):
        person, shot = divmod(index, PER_PERSON)
        if shot == 0:
            face = Image.fromarray(faces[person % len(faces)]).resize((SIDE, SIDE))
            tinted = np.asarray(ImageOps.colorize(face, "navy", "wheat", mid="sienna"))
            grainy = Image.fromarray((tinted + random.normal(0, 8, tinted.shape)).clip(0, 255).astype(np.uint8))
            (folder / f"person_{person}").mkdir()
        blotches = Image.fromarray(random.integers(256, size=(8, 8), dtype=np.uint8)).resize(grainy.size)
        Image.blend(grainy, blotches.convert("RGB"), 0.25).save(folder / f"person_{person}" / f"{shot}.jpg", quality=85)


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
