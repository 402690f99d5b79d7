"""Recognise one image file, and decode it to upright grey pixels."""

import io
import re
from contextlib import suppress

import numpy as np

from facecore.arrays import Array
from facecore.data.files import File
from facecore.data.limits import require_memory
from facecore.data.messages import by, reading
from facecore.errors import InputError

_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000")
# A file with such a name is meant as an image, so it is an error, not clutter, if it cannot be read.
IMAGE_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|p[bgpn]m|bmp|gif|tiff?|webp|hei[cf]|avif|jp2)$", re.IGNORECASE)
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\0{3}\x0cjP  |\x89PNG|P[1-6]\s+[#\d]|BM.{4}\0{4}|GIF8[79]a|II[*+]\0|MM\0[*+]"
    rb"|RIFF.{4}WEBP|.{4}ftyp(avif|hei[cx]|mif1)",
    re.DOTALL,
)
_WHITE_IS_ZERO = (262, 0)  # A TIFF tag and its value.


def is_image(file: File) -> bool:
    """By its suffix, or else by its first bytes."""
    if IMAGE_SUFFIX.search(file.name):
        return True
    with reading(file.name, "a file", "Check its permissions, or leave it out with data.exclude."):
        return bool(_SIGNATURE.match(file.read(32)))


def decoded(file: File) -> Array:
    """(h, w) pixels as uint8, uint16 or float32, whichever the file holds."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    with reading(file.name, "an image", "Replace it, or leave it out with data.exclude."):
        content, heif = file.read(-1), []
        if content[4:8] == b"ftyp":  # Its library is slow to import.
            import pi_heif

            pi_heif.register_heif_opener()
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
