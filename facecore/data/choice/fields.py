"""Find the labels, the split and the groups among fields: columns or variables with one value for each sample."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from facecore.arrays import Array
from facecore.data.choice.questions import Question
from facecore.data.choice.readings import Reading, choose, could_be_people, grouping, in_order, readings_in_order
from facecore.data.choice.sides import is_marker, side, sides_named, with_sides, without_side
from facecore.data.dataset import TEST, TRAIN, UNUSED, Dataset
from facecore.data.labels import as_text, clean_labels
from facecore.data.messages import some
from facecore.data.options import Options
from facecore.errors import InputError

Fields = Mapping[str, Array]

LABEL_NAME = re.compile(
    r"(label|lbl|person|subject|identity|identities|class|target|individual|name|who|gnd|y)(s|es)?[ _-]?(id|name)?s?",
    re.IGNORECASE,
)
_SPLIT_NAME = re.compile(r"split|partition|fold|usage|phase|(?<![a-z])(sub|data)?set$|train.*test", re.IGNORECASE)
_TRUTH = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}
_MOST_SIDES = 10


def is_label_name(key: str) -> bool:
    """Such as label, subject_id, Y_train or set.gnd."""
    return bool(LABEL_NAME.fullmatch(without_side(re.split("[.:]", key)[-1])))


def is_split_name(key: str) -> bool:
    """Such as isTest or partition."""
    return bool(side(key) == TEST or is_marker(key) or _SPLIT_NAME.search(key))


def label_field(data: Dataset, fields: Fields, option: str = "y", one_each: bool = False) -> Reading:
    """The field that holds the labels. `one_each` allows one image of each person, as in a gallery."""
    readings = [Reading(as_text(values), key, {option: key}) for key, values in fields.items()]
    repeating = [reading for reading in readings if could_be_people(reading.labels)]
    named = [reading for reading in (repeating if not one_each else readings) if is_label_name(reading.origin)]
    if not named and not repeating:
        named = [reading for reading in readings if is_label_name(reading.origin)] or readings * one_each
    alone = len({grouping(reading.labels) for reading in named}) == 1
    if len(named) > 1 and not alone:
        raise Question(
            f"{data.name}: the labels could be in {some(r.origin for r in named)}.", [r.choice for r in named]
        )
    in_their_order: Callable[[], Iterable[Reading]] = (lambda: readings_in_order(data)) if option == "y" else tuple
    return choose(
        data,
        named[0] if named else None,
        lambda: readings,
        customary=alone,
        long_shots=in_their_order,
        otherwise="" if repeating else "Nothing here looks like labels. If they are here, name them with data.y.",
    )


def labelled(data: Dataset, reading: Reading) -> Dataset:
    """The data with these labels."""
    y = clean_labels(reading.labels, data.sources, data.name)
    return replace(data, y=y).noting(f"People from {reading.origin}: {data.sources[0]} is {y[0]}.")


def by_count(data: Dataset, options: Options) -> Reading:
    """The labels that a whole `data.per_person` gives."""
    if not isinstance(each := options.per_person, int | np.integer):
        raise InputError(f"{data.name} has no variable {each!r} for data.per_person. Give a whole number.")
    return Reading(in_order(data, each), f"their order, {each} each", {})


def split_field(data: Dataset, fields: Fields, options: Options) -> tuple[Array, str] | None:
    """Each sample's side and the field that gives it, if there is one."""
    texts = {key: np.char.lower(as_text(values)) for key, values in fields.items() if key != options.y}
    if options.test_where not in (None, "none"):
        key, _, value = (part.strip() for part in str(options.test_where).partition("="))
        if key not in texts or not 0 < (is_test := texts[key] == (value.lower() or "1")).sum() < len(is_test):
            raise InputError(
                f"{data.name}: data.test_where '{options.test_where}' must select some of the samples. "
                f"Write NAME=VALUE, where the name is one of: {some(texts, 12) or 'none here'}."
            )
        return np.where(is_test, TEST, TRAIN), key
    if options.states_split:
        return None
    few = {key: cells for key, cells in texts.items() if 1 < len(set(cells)) <= _MOST_SIDES and key != options.group}
    found = {key: sides for key, cells in few.items() if (sides := _sides(data, key, as_text(fields[key]))) is not None}
    if len({sides.tobytes() for sides in found.values()}) == 1:
        return next((sides, key) for key, sides in found.items())
    tests = [f"{key}={few[key][sides == TEST][0]}" for key, sides in found.items()]
    for key, cells in () if found or options.test_path else few.items():
        if not is_label_name(key) and (is_split_name(key) or (not options.y and _halves_people(cells, texts))):
            values, counts = np.unique(cells, return_counts=True)
            tests += [f"{key}={value}" for value in values[np.argsort(counts, kind="stable")][:3]]
    if tests:
        keys = some(dict.fromkeys(test.partition("=")[0] for test in tests))
        choices = [{"test_where": test} for test in (*tests[:6], *["none"] * (not found))]
        raise Question(f"{data.name}: {keys} could mark a test set.", choices)
    return None


def described(data: Dataset, fields: Fields, candidates: Iterable[str], options: Options) -> tuple[Dataset, list[str]]:
    """The data with its labels, split and groups, and the fields that gave them. `candidates` could be labels."""
    sides, split = split_field(data, fields, options) or (None, "")
    if sides is not None:
        data = replace(data, is_test=sides == TEST)
    if options.y:
        reading = Reading(fields[options.y], options.y, {})
    elif options.per_person:
        reading = by_count(data, options)
    else:
        rest = {key: fields[key] for key in candidates if key not in (split, options.group) or is_label_name(key)}
        reading = label_field(data, rest, one_each=bool(options.test_path))
    data = labelled(data, reading)
    if options.group in fields:
        data = replace(data, groups=as_text(fields[str(options.group)]))
    used = [key for key in (reading.origin, split, options.group) if key in fields]
    return data if sides is None else with_sides(data, sides, split), list(map(str, used))


def _sides(data: Dataset, key: str, cells: Array) -> Array | None:
    """From words such as train and test, or from a flag with a name such as isTest."""
    if is_marker(key) and set(flags := np.char.lower(cells).tolist()) <= _TRUTH.keys():
        return np.array([TRAIN if _TRUTH[flag] == (side(key) == TRAIN) else TEST for flag in flags])
    sides = sides_named(cells.tolist())
    if sides is not None and (unknown := [row for row, cell in enumerate(cells) if side(cell) == UNUSED]):
        row = unknown[0]
        raise InputError(f'{data.name}, {data.sources[row]}: {key} holds "{cells[row]}". Write "train" or "test".')
    return sides


def _halves_people(cells: Array, texts: Fields) -> bool:
    """Whether this is a 0/1 flag of which nearly every person, by some other field, has both values."""
    return set(cells) <= _TRUTH.keys() and any(
        2 < len(set(people)) <= len(set(zip(people, cells, strict=True))) / 1.9 for people in texts.values()
    )
