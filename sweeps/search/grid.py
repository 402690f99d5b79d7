"""Every configuration of a grid."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence

from facecore.configuration import Configuration
from facecore.errors import ImpossibleError, InputError
from sweeps.execution.sweep_data import SweepData
from sweeps.spec.space import Space, listed

MOST_POINTS = 3_000_000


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


def expand_grid(spaces: Sequence[Space], sweep_data: SweepData) -> tuple[list[Configuration], Counter[str]]:
    """The configurations that can exist, and how many each rule left out."""
    configs: dict[Configuration, None] = {}
    left_out: Counter[str] = Counter()
    for space in spaces:
        for stages in space.pipelines:
            axes = space.axes_of(*stages)
            for values in itertools.product(*map(listed, axes.values())):
                try:
                    configs[space.resolve(*stages, dict(zip(axes, values, strict=True)), sweep_data.limits)] = None
                except ImpossibleError as error:
                    left_out[error.rule] += 1
    if not configs:
        raise nothing_possible(left_out)
    return list(configs), left_out


def nothing_possible(left_out: Counter[str]) -> InputError:
    """The message for a space in which no configuration can exist."""
    return InputError(f"No configuration can exist on this data: {'; '.join(left_out)}. Change the space to fit.")
