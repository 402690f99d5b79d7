"""What must hold of a data set before any work is spent on it."""

import zlib
from collections import defaultdict

import numpy as np

from facecore.data.dataset import Dataset
from facecore.data.messages import counted, some
from facecore.errors import InputError


def checked(data: Dataset, min_images: int | None) -> Dataset:
    """The data without repeated images and people below `min_images`, or an error if it cannot be split."""
    require_finite(data)
    remedy = "If that is wrong, choose the labels with data.y or data.label_pattern."
    _require_two_people(data, " ".join([remedy, *data.warnings]))
    data = _without_copies(data)
    if min_images is not None:
        data = _without_rare_people(data, min_images)
    # What was dropped may be the cause of what is wrong now.
    history = "".join(f" {warning}" for warning in data.warnings)
    _require_two_people(data, "Add images, or lower data.min_images." + history)
    _require_enough_images(data, history)
    return _warn_of_spellings(data)


def require_finite(data: Dataset) -> None:
    if data.values.dtype.kind == "f" and (bad := ~np.isfinite(data.values).all(axis=1)).any():
        raise InputError(
            f"{data.name}: there are missing, NaN or infinite values in {some(data.sources[bad])}. "
            "Fill them in, or remove those samples."
        )


def _require_two_people(data: Dataset, remedy: str) -> None:
    if len(data.people) < 2:
        found = f"a single person ({data.people[0]})" if len(data.people) else "no person"
        raise InputError(f"{data.name} has {found}, and recognition needs at least two people. {remedy}")


def _identical_groups(data: Dataset) -> list[list[int]]:
    by_checksum = defaultdict(list)
    for index, row in enumerate(data.values):
        by_checksum[zlib.crc32(row.data)].append(index)
    groups = []
    for suspects in by_checksum.values():
        while len(suspects) > 1:
            same = [i for i in suspects if np.array_equal(data.values[i], data.values[suspects[0]])]
            suspects = sorted(set(suspects) - set(same))
            if len(same) > 1:
                groups.append(same)
    return groups


def _without_copies(data: Dataset) -> Dataset:
    """A copy on each side of a split would be recognised for free, so no copy stays."""
    keep = np.ones(len(data.y), dtype=bool)
    copies, disputed = [], []
    for group in _identical_groups(data):
        keep[group] = False
        if len(set(data.y[group])) > 1:
            disputed.append(" = ".join(f"{data.sources[i]} ({data.y[i]})" for i in group[:4]))
            continue
        original = group[0 if data.is_test is None else int(np.argmin(data.is_test[group]))]
        keep[original] = True
        copies += [f"{data.sources[i]} = {data.sources[original]}" for i in group if i != original]
    if copies:
        data = data.warning(f"Dropped {counted(len(copies), 'duplicate image')}: {some(copies, 3)}.")
    if disputed:
        count = counted(len(disputed), "image")
        data = data.warning(f"Dropped every copy of {count} filed under two or more names: {some(disputed)}.")
    return data if keep.all() else data.subset(keep)


def _without_rare_people(data: Dataset, min_images: int) -> Dataset:
    codes = data.codes if data.is_test is None else data.codes[~data.is_test]
    rare = np.bincount(codes, minlength=len(data.people)) < min_images
    if not rare.any():
        return data
    images = counted(min_images, "image" if data.is_test is None else "training image")
    return data.subset(~rare[data.codes]).warning(
        f"Dropped {counted(rare.sum(), 'person', 'people')} with fewer than {images}: {some(data.people[rare])}."
    )


def _require_enough_images(data: Dataset, history: str) -> None:
    if data.is_test is None:
        if len(lone := data.people[np.bincount(data.codes) < 2]):
            raise InputError(
                f"{data.name}: {counted(len(lone), 'person has', 'people have')} only one image, too few to both "
                f"train and test on: {some(lone, 10)}. Set data.min_images = 2 to drop them.{history}"
            )
    elif not data.is_test.any():
        raise InputError(f"{data.name}: no test image is left. Give test images that are new.{history}")
    elif len(unknown := np.setdiff1d(data.y[data.is_test], data.y[~data.is_test])):
        raise InputError(
            f"{data.name}: the test set has people with no training image: {some(unknown, 10)}. "
            f"Check their spelling, or set data.min_images = 1 to drop them.{history}"
        )


def _warn_of_spellings(data: Dataset) -> Dataset:
    spellings = defaultdict(list)
    for person in data.people.astype(str).tolist():
        spellings[" ".join(person.casefold().split())].append(person)
    alike = [" and ".join(names) for names in spellings.values() if len(names) > 1]
    if not alike:
        return data
    return data.warning(f"Names that differ only in case or spacing count as different people: {some(alike)}.")
