"""Operations on pixel values that images from files and from arrays share."""

import numpy as np

from facecore.arrays import Array
from facecore.data.options import Shape


def compact(values: Array) -> Array:
    """The values, C-contiguous, in the narrowest of uint8, uint16, float32 and float64 that loses nothing."""
    for dtype in (np.uint8, np.uint16, np.float32):
        # The first sample settles most cases, without a copy of them all.
        if values.dtype == dtype or (_fits(values[:1], dtype) and _fits(values, dtype)):
            return np.ascontiguousarray(values, dtype=dtype)
    return np.ascontiguousarray(values, dtype=np.float64)


def _fits(values: Array, dtype: type) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        return bool(np.array_equal(values.astype(dtype), values))


def resized(image: Array, size: Shape) -> Array:
    """Average blocks of pixels by the whole part of the factor, then interpolate the rest."""
    from PIL import Image

    if image.shape == size:
        return image
    source = Image.fromarray(image if image.dtype == np.uint8 else image.astype(np.float32))
    result = np.asarray(source.resize(size[::-1], Image.Resampling.BILINEAR, reducing_gap=1.0))
    return np.rint(result).astype(np.uint16) if image.dtype == np.uint16 else result


def grey(images: Array) -> Array:
    """The luma of (n, h, w, 3 or 4) colour images; at 8 bits, exactly as for an image file."""
    from PIL import Image

    if images.dtype == np.uint8:
        return np.stack([np.asarray(Image.fromarray(image).convert("L")) for image in images])
    return np.stack([image[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32) for image in images])


def thumbnails(images: Array, side: int, rows: Array | None = None) -> Array:
    """(n, side, side) float32 versions of the images, or of those in `rows`."""
    step = max(1, min(images.shape[1:]) // (5 * side))  # Large images have detail to spare.
    images, rows = images[:, ::step, ::step], np.arange(len(images)) if rows is None else rows
    left, right = (resized(np.eye(length, dtype=np.float32), (side, length)) for length in images.shape[1:])
    blocks = np.array_split(rows, len(rows) // 256 + 1)
    return np.concatenate([left @ images[block].astype(np.float32) @ right.T for block in blocks])


def standardised(samples: Array) -> Array:
    """Each sample as a centred row of length 1, so that products of rows are correlations."""
    rows = samples.reshape(len(samples), -1)
    rows = rows - rows.mean(axis=1, keepdims=True)
    result: Array = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    return result


def edges(images: Array, rows: Array | None = None) -> Array:
    """Standardised rows of the signs of the images' slopes, which depend little on the light."""
    small = thumbnails(images, 24, rows)
    return standardised(np.hstack([np.sign(np.diff(small, axis=axis)).reshape(len(small), -1) for axis in (1, 2)]))


def is_colour(image: Array) -> bool:
    """Whether (h, w, 3) values are one image, whose channels have the same edges, rather than three grey ones."""
    channels = edges(np.moveaxis(image[..., :3], -1, 0))
    return bool((channels @ channels[1]).min() > 0.7)
