"""Find identical and nearly identical images. A copy on each side of a split would be recognised for free."""

import zlib

import numpy as np

from facecore.arrays import Array, Integers
from facecore.data.dataset import Dataset
from facecore.data.messages import some
from facecore.data.pixels import standardised, thumbnails
from facecore.text import counted

_SIDE = 16
# Correlations of thumbnails. Distinct photographs in ORL, Yale and Yale B stay under 0.996.
_NEAR = 0.997
_CANDIDATE = 0.97
_BLOCK_CELLS = 8_000_000


def without_copies(data: Dataset, rule: str) -> Dataset:
    """`rule` is "near", "identical" or "none". One of the copies stays; with a fixed split, a training one."""
    if rule == "none":
        count = int((_identical(data) != np.arange(len(data.y))).sum())
        return data.warning(f"Kept {counted(count, 'duplicate image')}.") if count else data
    data = _dropped(data, _identical(data), ("duplicate image", "duplicate images"), "=", "")
    if rule == "identical" or not len(data.y) or min(data.image_shape or (0,)) < _SIDE:
        return data
    remedy = " data.duplicates='identical' keeps them."
    return _dropped(data, _near(data), ("near copy", "near copies"), "≈", remedy)


def _is_test(data: Dataset) -> Array:
    return np.zeros(len(data.y), bool) if data.is_test is None else data.is_test


def _identical(data: Dataset) -> Integers:
    """Each row's original, which may be itself."""
    values, original = data.values, np.arange(len(data.y))
    seen: dict[int, list[int]] = {}
    for row in np.argsort(_is_test(data), kind="stable").tolist():
        suspects = seen.setdefault(zlib.crc32(values[row].data), [])
        original[row] = next((other for other in suspects if np.array_equal(values[other], values[row])), row)
        if original[row] == row:
            suspects.append(row)
    return original


def _near(data: Dataset) -> Integers:
    """Each image's original. No two originals are near each other, so a slowly changing video keeps some frames."""
    # The shortest name is likeliest to be the original's: 1.png, not "1 copy.jpg".
    order = np.lexsort((np.char.str_len(data.sources), _is_test(data)))
    rows = standardised(thumbnails(data.images, _SIDE, order))
    original, step = np.arange(len(rows)), max(1, _BLOCK_CELLS // len(rows))
    for start in range(0, len(rows), step):
        close = np.tril(rows[start : start + step] @ rows[: start + step].T > _CANDIDATE, start - 1)
        for row in start + np.flatnonzero(close.any(axis=1)):
            earlier = np.flatnonzero(close[row - start])
            if len(earlier := earlier[original[earlier] == earlier]):
                earlier = earlier[np.argsort(rows[earlier] @ rows[row])[-8:]]
                correlation = _correlation_without_blur(rows[earlier], rows[row])
                original[row] = earlier[correlation.argmax()] if correlation.max() > _NEAR else row
    return order[original][np.argsort(order)]


def _correlation_without_blur(others: Array, row: Array) -> Array:
    """The correlations, less what resizing explains: blurring adds a multiple of the Laplacian."""
    mean = np.pad((others + row).reshape(-1, _SIDE, _SIDE), ((0, 0), (1, 1), (1, 1)), mode="edge")
    laplacian = np.diff(mean, 2, axis=1)[:, :, 1:-1] + np.diff(mean, 2, axis=2)[:, 1:-1]
    blur, difference = standardised(laplacian), others - row
    along = standardised(others + row)
    blur = standardised(blur - (blur * along).sum(axis=1, keepdims=True) * along)
    correlation: Array = 1 - ((difference**2).sum(axis=1) - (difference * blur).sum(axis=1) ** 2) / 2
    return correlation


def _dropped(data: Dataset, original: Integers, nouns: tuple[str, str], sign: str, remedy: str) -> Dataset:
    copies = np.flatnonzero(original != np.arange(len(original)))
    if not len(copies):
        return data
    disputed = np.unique(original[copies[data.y[copies] != data.y[original[copies]]]])
    if len(plain := copies[~np.isin(original[copies], disputed)]):
        pairs = some((f"{data.sources[row]} {sign} {data.sources[original[row]]}" for row in plain), 3)
        data = data.warning(f"Dropped {counted(len(plain), *nouns)}: {pairs}.{remedy}")
    if len(disputed):
        groups = [np.flatnonzero(original == row)[:4] for row in disputed]
        named = some(f" {sign} ".join(f"{data.sources[row]} ({data.y[row]})" for row in rows) for rows in groups)
        count = counted(len(disputed), "image")
        data = data.warning(f"Dropped every copy of {count} filed under two or more names: {named}.{remedy}")
    return data.subset(np.setdiff1d(original, disputed))
