"""Every configuration of a grid."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from facecore.configuration import Configuration
from facecore.errors import ImpossibleError, InputError
from sweeps.execution.sweep_data import SweepData
from sweeps.spec.space import Space, listed
from tracking.store.labels import Label

MOST_POINTS = 3_000_000


class CannotExistError(InputError):
    """A sweep that this data cannot support. In a comparison it is a dash, with the `reason`."""

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason or message


class Grid(NamedTuple):
    """The configurations that can exist, how many each rule left out, and which stand under each label."""

    configs: list[Configuration]
    left_out: Counter[str]
    labels: dict[str, Label]


def count_points(spaces: Sequence[Space]) -> int:
    """The size of the grid before anything is left out. It refuses one past the limit without building it."""
    points = sum(
        math.prod(len(listed(values)) for values in space.axes_of(*stages).values())
        for space in spaces
        for stages in space.pipelines
    )
    if points > MOST_POINTS:
        raise InputError(
            f"The grid has {points:,} configurations, and the limit is {MOST_POINTS:,}. "
            "Use larger steps, or search it with search.sampler=tpe search.trials=300."
        )
    return points


def expand_grid(spaces: Sequence[Space], sweep_data: SweepData) -> Grid:
    """Raises CannotExistError if no configuration can exist."""
    configs: dict[Configuration, None] = {}
    left_out: Counter[str] = Counter()
    labels: dict[str, Label] = {}
    for space in spaces:
        for stages in space.pipelines:
            axes, label = space.axes_of(*stages), labels.setdefault(space.label or stages[0], Label())
            for values in itertools.product(*map(listed, axes.values())):
                try:
                    config = space.resolve(*stages, dict(zip(axes, values, strict=True)), sweep_data.limits)
                except ImpossibleError as error:
                    left_out[error.rule] += 1
                    label.reason = label.reason or error.rule
                else:
                    configs[config] = None
                    label.planned.add(config)
    if not configs:
        raise nothing_possible(left_out)
    for label in labels.values():
        label.reason = "" if label.planned else label.reason
    return Grid(list(configs), left_out, labels)


def nothing_possible(left_out: Counter[str]) -> CannotExistError:
    """The message for a space in which no configuration can exist."""
    reason = f"No configuration can exist on this data: {'; '.join(left_out)}."
    return CannotExistError(f"{reason} Change the space to fit.", reason)
