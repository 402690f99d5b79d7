"""What must hold of a data set before any work is spent on it."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from facecore.data.ambiguity import AmbiguityError
from facecore.data.copies import without_copies
from facecore.data.dataset import Dataset
from facecore.data.messages import some
from facecore.data.options import Options
from facecore.errors import InputError
from facecore.text import counted


def checked(data: Dataset, options: Options) -> Dataset:
    """The data without repeated images and people below `min_images`, or an error if it cannot be split."""
    require_finite(data)
    remedy = "If that is wrong, choose the labels with data.y or data.label_pattern."
    _require_two_people(data, " ".join([remedy, *data.warnings]))
    rule = options.duplicates or data.duplicates or ("near" if data.splits is None else "none")
    rule = "none" if options.splits else rule
    if rule != data.duplicates:
        data = replace(without_copies(data, rule), duplicates=rule)
    if options.min_images is not None:
        data = _without_rare_people(data, options.min_images)
    # What was dropped may be the cause of what is wrong now.
    history = "".join(f" {warning}" for warning in data.warnings)
    _require_two_people(data, "Add images, or lower data.min_images." + history)
    return _warn_of_spellings(_with_enough_images(data, history) if options.will_split else data)


def require_finite(data: Dataset) -> None:
    """Raise if any sample holds NaN or an infinity."""
    if data.values.dtype.kind == "f" and (bad := ~np.isfinite(data.values).all(axis=1)).any():
        raise InputError(
            f"{data.name}: there are missing, NaN or infinite values in {some(data.sources[bad])}. "
            "Fill them in, or remove those samples."
        )


def _require_two_people(data: Dataset, remedy: str) -> None:
    if len(data.people) < 2:
        found = f"a single person ({data.people[0]})" if len(data.people) else "no person"
        raise InputError(f"{data.name} has {found}, and recognition needs at least two people. {remedy}")


def _without_rare_people(data: Dataset, min_images: int) -> Dataset:
    codes = data.codes if data.is_test is None else data.codes[~data.is_test]
    rare = np.bincount(codes, minlength=len(data.people)) < min_images
    if not rare.any():
        return data
    images = counted(min_images, "image" if data.is_test is None else "training image")
    return data.subset(~rare[data.codes]).warning(
        f"Dropped {counted(rare.sum(), 'person', 'people')} with fewer than {images}: {some(data.people[rare])}."
    )


def _with_enough_images(data: Dataset, history: str) -> Dataset:
    if data.is_test is None:
        if data.splits is None and len(lone := data.people[np.bincount(data.codes) < 2]):
            raise AmbiguityError(
                f"{data.name}: {counted(len(lone), 'person has', 'people have')} only one image, too few to both "
                f"train and test on: {some(lone, 10)}.{history}",
                [{"min_images": 2}] if len(lone) < len(data.people) - 1 else [],
                "Or check the labels: data.y or data.label_pattern chooses others.",
            )
        return data
    trained, tested = np.unique(data.y[~data.is_test]), np.unique(data.y[data.is_test])
    if not len(tested):
        raise InputError(f"{data.name}: no test image is left. Give test images that are new.{history}")
    if len(strangers := np.setdiff1d(tested, trained)) == len(tested) or len(trained) < 2:
        raise InputError(
            f"{data.name}: the training set has {some(trained, 3) or 'nobody'}, and the test set {some(tested, 3)}. "
            f"Train on two people or more, and give them the same labels in both.{history}"
        )
    if not len(strangers):
        return data
    return data.warning(
        f"{counted(len(strangers), 'person has', 'people have')} test images but no training image: "
        f"{some(strangers, 10)}. They are tested as strangers; data.min_images=1 drops them."
    )


def _warn_of_spellings(data: Dataset) -> Dataset:
    spellings = defaultdict(list)
    for person in data.people.astype(str).tolist():
        spellings[" ".join(person.casefold().split())].append(person)
    alike = [" and ".join(names) for names in spellings.values() if len(names) > 1]
    if not alike:
        return data
    return data.warning(f"Names that differ only in case or spacing count as different people: {some(alike)}.")
