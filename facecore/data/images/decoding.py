"""Decode image files to upright grey pixels, on all cores."""

import io
from collections import Counter
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache

import numpy as np

from facecore.arrays import Array
from facecore.data.ambiguity import AmbiguityError
from facecore.data.dataset import Dataset
from facecore.data.files import File
from facecore.data.images.selection import suspect_images
from facecore.data.labels import natural_order
from facecore.data.limits import require_memory
from facecore.data.messages import by, reading, some
from facecore.data.options import Options, Shape
from facecore.data.pixels import resized
from facecore.errors import InputError
from facecore.text import counted
from facecore.threads import usable_cores

_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000")
_WHITE_IS_ZERO = (262, 0)  # A TIFF tag and its value.
_BATCH_PIXELS = 2_000_000
_BATCH_FILES = 32
_THREADED_PIXELS = 10_000  # On smaller images, threads lose more in trading the GIL than they gain.


def decode(file: File) -> Array:
    """(h, w) pixels as uint8, uint16 or float32, whichever the file holds."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    with reading(file.name, "an image", "Replace it, or leave it out with data.exclude."):
        content, heif = file.read(-1), []
        if content[4:8] == b"ftyp":  # Its library is slow to import.
            import pillow_heif

            pillow_heif.register_heif_opener()
            heif = ["HEIF"]
        try:
            image: Image.Image = Image.open(io.BytesIO(content), formats=[*_FORMATS, *heif])
        except UnidentifiedImageError:
            raise ValueError("it is damaged, or not PGM, PNG, JPEG, BMP, GIF, TIFF, WebP, AVIF or HEIC") from None
        except Image.DecompressionBombError:
            raise InputError(f"{file.name} has too many pixels to decode safely. Scale it down.") from None
        require_memory(12 * image.width * image.height, f"Decoding {file.name} ({by(image.size[::-1])})")
        image.draft("L", None)  # A JPEG stores its grey channel apart, so the colours need no decoding.
        image.load()
        with suppress(Exception):  # Pillow turns the image, and then fails to write a mistyped tag back.
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F" or image.mode.startswith("I"):  # Converting these to "L" would clip them at 255.
            pixels = np.asarray(image)
            whole = image.mode != "F" and pixels.min() >= 0 and pixels.max() <= 65535
            pixels = pixels.astype(np.uint16 if whole else np.float32)
            if whole and _WHITE_IS_ZERO in getattr(image, "tag_v2", {}).items():  # Pillow heeds it only at 8 bits.
                pixels = 2 ** getattr(image, "tag_v2")[258][0] - 1 - pixels  # noqa: B009
        else:
            image.info.pop("transparency", None)
            pixels = np.asarray(image if image.mode == "L" else image.convert("L"))
    return pixels


def from_images(files: Sequence[File], name: str, options: Options) -> Dataset:
    """The images in this order, with labels still to be filled in."""
    if options.shape or options.order:
        raise InputError(f"{name}: data.shape and data.order are for arrays. To resize images, set data.size.")
    names = tuple(file.name for file in files)
    images, warnings = options.once((name, names, options.size), lambda: _stacked(files, name, options))
    shape, y = (images.shape[1], images.shape[2]), np.zeros(len(files), np.int64)
    note = f"{counted(len(files), 'image file')}, read in grey at {by(shape)}."
    return Dataset(images.reshape(len(files), -1), y, shape, np.array(names), name, None, (note,), warnings)


def by_person(data: Dataset) -> Dataset:
    """Sorted by subset, person and path, so that the same images give the same splits in any container."""
    natural, person = natural_order(), cache(natural_order())
    is_test = [False] * len(data.y) if data.is_test is None else data.is_test.tolist()
    keys = list(
        zip(is_test, map(person, data.y.astype(str).tolist()), map(natural, data.sources.tolist()), strict=True)
    )
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return data if order == sorted(order) else data.subset(np.array(order))


def decode_all(
    files: Sequence[File], size: Shape | None, pixels: int, threaded: bool = True
) -> Generator[tuple[Array, Shape] | InputError, None, None]:
    """Each file's pixels and its own size, or why it has none. Threads suffice, as Pillow decodes without the GIL."""

    def attempt(file: File) -> tuple[Array, Shape] | InputError:
        try:
            image = decode(file)
            return resized(image, size) if size else image, (image.shape[0], image.shape[1])
        except InputError as error:
            return InputError(str(error))  # Without the traceback, which holds the file's content.

    step = max(1, min(_BATCH_FILES, _BATCH_PIXELS // pixels))
    pool = ThreadPoolExecutor(usable_cores() if threaded else 1)
    try:
        starts = range(0, len(files), step)
        for batch in pool.map(lambda start: [attempt(file) for file in files[start : start + step]], starts):
            yield from batch
    finally:
        pool.shutdown(cancel_futures=True)


def _stacked(files: Sequence[File], name: str, options: Options) -> tuple[Array, tuple[str, ...]]:
    first = decode(files[0])
    shape = options.size or first.shape

    def require_room(dtype: np.dtype) -> None:
        needed = 2 * len(files) * shape[0] * shape[1] * dtype.itemsize  # Dropping images makes a copy.
        require_memory(needed, f"{name}: {counted(len(files), 'image')} of {by(shape)}")

    require_room(first.dtype)
    images = np.zeros((len(files), *shape), first.dtype)
    sizes, depths, failures = [], [], []
    threaded = first.size >= _THREADED_PIXELS
    with closing(decode_all(files, options.size, shape[0] * shape[1], threaded)) as results:
        for index, result in enumerate(results):
            if isinstance(result, InputError):
                failures.append((files[index].name, result))
                continue
            image = result[0]
            sizes.append(result[1])
            depths.append(image.dtype.itemsize)
            if image.dtype.itemsize > images.dtype.itemsize:
                require_room(image.dtype)
                images = images.astype(image.dtype)
            if image.shape == shape:
                images[index] = image
            if options.progress:
                options.progress(index + 1, len(files))
    if failures:
        others = f" Nor can these be read: {some(file for file, _ in failures[1:])}." if failures[1:] else ""
        raise InputError(f"{name}: {failures[0][1]}{others}")
    if len(counts := Counter(sizes).most_common()) > 1 and not options.size:
        found = some(f"{by(size)} ({count:,}, such as {files[sizes.index(size)].name})" for size, count in counts)
        raise AmbiguityError(
            f"{name}: the images differ in size (height×width): {found}.",
            [{"size": counts[0][0]}],
            f"--size {by(counts[0][0]).replace('×', 'x')} does the same.",
        )
    warnings = _widen_8_bit(images, depths, files, name)
    return images, warnings + suspect_images([file.name for file in files], images, np.array(sizes), options)


def _widen_8_bit(images: Array, depths: list[int], files: Sequence[File], name: str) -> tuple[str, ...]:
    """Stretch 8-bit images, in place, to the range of the 16-bit ones among them. Returns the warnings."""
    if len(set(depths)) == 1:
        return ()
    if 4 in depths:
        raise InputError(
            f"{name}: floating-point images such as {files[depths.index(4)].name} have no fixed range, so they "
            "cannot be mixed with 8-bit or 16-bit ones. Save all the images in one form."
        )
    peak = int(images.max())
    for image, depth in zip(images, depths, strict=True):
        if depth == 1:
            image *= 257
    if peak >= 4096:
        return ()
    return (f"The 16-bit images reach only {peak:,} of 65,535, so they are far darker than the 8-bit ones.",)
