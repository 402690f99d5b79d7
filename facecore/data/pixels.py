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


def white(peak: float) -> int:
    """The top of the intensity range (0 to 1, 8-bit or 16-bit) that has this brightest value."""
    return 1 if peak <= 2 else 255 if peak < 512 else 65535  # Filters overshoot a little.


def rescaled(images: Array, like_peak: float) -> Array:
    """The images in the intensity range of data whose brightest value is `like_peak`."""
    peak = 255 if images.dtype == np.uint8 else white(float(images.max()))
    return images if peak == white(like_peak) else images.astype(np.float64) * white(like_peak) / peak
