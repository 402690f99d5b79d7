"""Choose among the ways to read a source, or stop and print the options that select each.

The pixels can reject a labelling and rank the others, but never choose one: images also look alike by pose or light.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from facecore.arrays import Array, Integers
from facecore.data.dataset import Dataset
from facecore.data.labels import could_be_people, grouping
from facecore.data.layout import line_length
from facecore.data.options import Options
from facecore.data.pixels import edges, standardised
from facecore.errors import InputError
from facecore.text import counted

Overrides = dict[str, Any]
"""Values for `data.*` options."""

_MOST_SUGGESTIONS = 8
_MOST_NESTED = 4
_MOST_IMAGES = 3000
_MOST_QUERIES = 500
_COPY_CORRELATION = 0.97  # A copy would agree on the pose and the shot too.


class AmbiguityError(InputError):
    """What is unclear, and the options that could settle it, the likeliest first."""

    def __init__(self, cause: str, suggestions: Iterable[Overrides], otherwise: str = "") -> None:
        super().__init__(cause)
        self.suggestions, self.otherwise = list(suggestions), otherwise


class Labelling(NamedTuple):
    """A label for each image, where they come from in words, and the options that select them."""

    labels: Array
    origin: str
    overrides: Overrides


class Accuracy(NamedTuple):
    """The leave-one-out 1-NN accuracy of a labelling, and that of shuffled labels."""

    observed: float
    chance: float
    n_queries: int

    @property
    def kappa(self) -> float:
        """0 at chance, 1 without errors."""
        return (self.observed - self.chance) / max(1 - self.chance, 1e-9)

    @property
    def is_significant(self) -> bool:
        """Whether it is four standard errors above chance."""
        return self.observed - self.chance > 4 * math.sqrt((self.chance * (1 - self.chance) + 1e-4) / self.n_queries)

    @property
    def score(self) -> float:
        """For ranking. Merging people loses no accuracy, so of two accurate labellings, the finer scores more."""
        return max(self.kappa, 0) ** 3 * -math.log(max(self.chance, 1e-9))

    def overrules(self, guess: "Accuracy", is_conventional: bool) -> bool:
        """Whether this rival is good enough to stop that guess from being taken."""
        if is_conventional:
            return self.is_significant and self.kappa > max(0.3, 4 * guess.kappa) and guess.observed <= 3 * guess.chance
        return self.is_significant and self.kappa > guess.kappa / 3


class Neighbours:
    """The nearest neighbours of a sample of the images, found when first needed."""

    def __init__(self, data: Dataset) -> None:
        self._values = data.values
        self._rows = np.random.default_rng(0).permutation(len(data.values))[:_MOST_IMAGES]
        self.image_width = data.image_shape[1] if data.image_shape else line_length(data.values)

    def accuracy(self, labels: Array) -> Accuracy:
        """Of one label for each image."""
        _, codes, counts = np.unique(labels[self._rows].astype(str), return_inverse=True, return_counts=True)
        queries = codes[: len(self._nearest)]
        chance = (counts[queries] - 1).mean() / max(len(codes) - 1, 1)
        return Accuracy(float((queries == codes[self._nearest]).mean()), float(chance), len(queries))

    @cached_property
    def _nearest(self) -> Integers:
        values, width = self._values, self.image_width
        with np.errstate(all="ignore"):  # Values that are not finite are reported later.
            if width:
                rows = edges(values.reshape(len(values), -1, width), self._rows)
            else:
                rows = standardised(standardised(values[self._rows].astype(np.float32).T).T)
            correlations = np.nan_to_num(rows[:_MOST_QUERIES] @ rows.T)
        correlations[correlations > (_COPY_CORRELATION if width else 1 - 1e-6)] = -1
        np.fill_diagonal(correlations, -2)
        return np.asarray(correlations.argmax(axis=1))


def choose_labelling(
    data: Dataset,
    guess: Labelling | None,
    candidates: Iterable[Labelling],
    long_shots: Iterable[Labelling] = (),
    is_conventional: bool = False,
    otherwise: str = "",
) -> Labelling:
    """The guess, or without one the only candidate, unless the pixels support another labelling.

    A conventional guess, such as a column called "label", stands unless it is at chance and a rival does far better.
    `long_shots` are never taken, but are suggested where there is no guess and they beat the candidates.
    """
    neighbours = Neighbours(data)
    if guess and is_conventional and neighbours.accuracy(guess.labels).kappa >= 0.25:
        return guess
    found = {grouping(guess.labels): guess} if guess else {}
    for candidate in candidates:
        if could_be_people(candidate.labels, data.is_test):
            found.setdefault(grouping(candidate.labels), candidate)
    scored = [(neighbours.accuracy(each.labels), each) for each in found.values()]
    best = max((accuracy.score for accuracy, _ in scored), default=0)
    better = [] if guess else [(neighbours.accuracy(each.labels), each) for each in long_shots]
    if found:  # Plain vectors can hide a row number, which would support any labelling by order.
        better = [
            (a, each) for a, each in better if neighbours.image_width and a.is_significant and a.score > 1.5 * best
        ]
    cause = "it is not clear who is in each image."
    if guess or len(found) == 1:
        (guessed, guess), *rivals = scored
        if not better and not any(rival.overrules(guessed, is_conventional) for rival, _ in rivals):
            return guess
        cause = f"the people could come from {guess.origin}, but the pixels support another reading."
    suggested = _best_first(_best_first(scored)[:4] + _best_first(better)[:2])
    raise AmbiguityError(
        f"{data.name}: {cause}", [each.overrides for _, each in suggested if each.overrides], otherwise
    )


def _best_first(scored: list[tuple[Accuracy, Labelling]]) -> list[tuple[Accuracy, Labelling]]:
    return sorted(scored, key=lambda pair: -pair[0].score)


def as_arguments(overrides: Overrides) -> str:
    """As typed in a shell. Each is also a line of a spec."""

    def text(key: str, value: Any) -> str:
        if isinstance(value, int):
            return str(value)
        joined = value if isinstance(value, str) else ("x" if key == "size" else ",").join(map(str, value))
        return "'" + joined.replace("'", "'\\''") + "'"

    return " ".join(f"data.{key}={text(key, value)}" for key, value in overrides.items())


def load_or_suggest(load: Callable[[Options], Dataset], options: Options) -> Dataset:
    """The data set, or an error with the suggestions under which it loads: each is tried before it is printed."""
    failures: list[str] = []

    def working(suggestions: list[Overrides], earlier: Overrides, depth: int) -> Iterator[str]:
        for overrides in (earlier | each for each in suggestions[:_MOST_SUGGESTIONS]):
            try:
                data = load(replace(options, progress=None, **overrides))
                yield f"  {as_arguments(overrides)}\n      {_summary(data)}"
            except InputError as error:
                if isinstance(error, AmbiguityError) and error.suggestions and depth < _MOST_NESTED:
                    yield from islice(working(error.suggestions, overrides, depth + 1), 3)
                else:
                    failures.append(str(error))

    try:
        return load(options)
    except AmbiguityError as error:
        if lines := list(islice(working(error.suggestions, {}, 0), _MOST_SUGGESTIONS)):
            lines.insert(0, f"{error} Add {'one of these' if lines[1:] else 'this'} to the command or the spec:")
        else:
            lines = [str(error), *failures[:1]]
        raise InputError("\n".join([*lines, error.otherwise]).strip()) from None


def _summary(data: Dataset) -> str:
    tested = "" if data.is_test is None else f", {data.is_test.sum():,} of them to test"
    accuracy = Neighbours(data).accuracy(data.y)
    return (
        f"{counted(len(data.people), 'person', 'people')}, {counted(len(data.y), 'image')}{tested}; "
        f"{data.sources[-1]} is {data.y[-1]}; 1-NN accuracy {accuracy.observed:.0%} (chance: {accuracy.chance:.0%})"
    )
