"""Which files are images to read: by their kind and by `data.exclude`, which is also suggested for odd ones."""

import glob
import re
from collections.abc import Sequence
from fnmatch import translate
from functools import cache

import numpy as np

from facecore.arrays import Array
from facecore.data.ambiguity import as_arguments
from facecore.data.files import IMAGE_SUFFIX, File
from facecore.data.labels import natural_order
from facecore.data.messages import reading, skipped, some
from facecore.data.options import Options
from facecore.text import counted

_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\0{3}\x0cjP  |\x89PNG|P[1-6]\s+[#\d]|BM.{4}\0{4}|GIF8[79]a|II[*+]\0|MM\0[*+]"
    rb"|RIFF.{4}WEBP|.{4}ftyp(avif|hei[cx]|mif1)",
    re.DOTALL,
)
_HIDDEN = re.compile(r"(^|/)(\.(?!\./)|(__macosx|thumbs\.db|desktop\.ini|@eadir)(/|$))", re.IGNORECASE)
_BLANK = 0.06  # of the usual contrast
_MOST_GLOBS = 8


def image_files(files: Sequence[File], exclude: Sequence[str]) -> tuple[list[File], list[str], list[str]]:
    """The images among the files in natural order, with notes on what was skipped, and warnings."""
    excluded, notes, warnings = exclusions([file.name for file in files], exclude)
    hidden = {file.name for file in files if _HIDDEN.search(file.name)}
    files = [file for file in files if file.name not in hidden and file.name not in excluded]
    others = {file.name for file in files if not _is_image(file)}
    notes += skipped(sorted(hidden), "hidden or system file")
    notes += skipped(sorted(others), "non-image file", " in looking for images")
    images = [file for file in files if file.name not in others]
    return sorted(images, key=lambda file: natural_order()(file.name)), notes, warnings


def exclusions(paths: Sequence[str], globs: Sequence[str]) -> tuple[set[str], list[str], list[str]]:
    """The paths in which a glob matches a name or a run of names, in any case; with notes and warnings."""
    excluded, notes, warnings = set(), [], []
    for text in globs:
        if matched := _matched(paths, text) or [path for part in text.split(",") for path in _matched(paths, part)]:
            notes.append(f"Left out {counted(len(set(matched)), 'file')} matching {text}: {some(sorted(matched), 3)}.")
        else:
            warnings.append(f"data.exclude: {text} matches no file.")
        excluded.update(matched)
    return excluded, notes, warnings


def globs_for(unwanted: Sequence[str], paths: Sequence[str], options: Options) -> tuple[str, ...]:
    """`data.exclude` with a few more globs, which match these paths and no others. Empty if it takes many."""
    matched = cache(lambda text: set(_matched(paths, text)))
    globs: list[str] = []
    left = set(unwanted)
    while left and len(globs) < _MOST_GLOBS:
        path = min(left)
        ends = [f"*{glob.escape(path[found.start() :])}" for found in re.finditer(r"[-_. ](?=[^/]*$)", path)]
        tries = [glob.escape(path.partition("/")[0]), *reversed(ends), glob.escape(path)]
        fitting = [text for text in (text.replace(",", "?") for text in tries) if matched(text) <= set(unwanted)]
        globs.append(max(fitting or tries[-1:], key=lambda text: (len(matched(text)), "*" not in text)))
        left -= matched(globs[-1]) | {path}
    return () if left else (*options.exclude, *globs)


def suspect_images(paths: Sequence[str], images: Array, sizes: Array, options: Options) -> tuple[str, ...]:
    """Warnings of blank frames, of files marked as in face.pgm.bad, and of images that were much enlarged."""
    step = max(1, min(images.shape[1:]) // 16)
    with np.errstate(invalid="ignore"):
        contrast = images[:, ::step, ::step].std(axis=(1, 2))
    enlarged = (np.array(images.shape[1:]) / sizes).min(axis=1)
    marked = [bool(IMAGE_SUFFIX.search(path.rpartition(".")[0])) and not IMAGE_SUFFIX.search(path) for path in paths]
    kinds = {
        "blank or nearly so": contrast < _BLANK * np.median(contrast),
        "marked by a second suffix": np.array(marked),
        f"enlarged up to {enlarged.max():.0f} times": enlarged >= 2,
    }
    found = {kind: np.array(paths)[mask].tolist() for kind, mask in kinds.items() if mask.any()}
    warnings = [
        f"{counted(len(names), 'image is', 'images are')} {kind}: {some(names, 3)}." for kind, names in found.items()
    ]
    unwanted = sorted({name for names in found.values() if 2 * len(names) < len(paths) for name in names})
    if unwanted and (globs := globs_for(unwanted, paths, options)):
        warnings.append(f"To leave those out, add {as_arguments({'exclude': globs})}")
    return tuple(warnings)


def _is_image(file: File) -> bool:
    """By its suffix, or else by its first bytes."""
    if IMAGE_SUFFIX.search(file.name):
        return True
    with reading(file.name, "a file", "Check its permissions, or leave it out with data.exclude."):
        return bool(_SIGNATURE.match(file.read(32)))


def _matched(paths: Sequence[str], text: str) -> list[str]:
    match = re.compile(translate("*/" + text.replace("\\", "/").removeprefix("./").strip("/").casefold() + "/*")).match
    return [path for path in paths if match(f"/{path.casefold()}/")]
