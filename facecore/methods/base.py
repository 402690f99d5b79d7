"""What every method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.matching.class_index import ClassIndex
from facecore.matching.fusion import MemberScores
from facecore.subspace.training import Decomposition, TrainingSet

Point = Mapping[str, Any]  # the axes that a user set; the rest take their defaults


class Limits(NamedTuple):
    """What a training set can support."""

    images: int
    people: int
    fewest: int  # images of one person
    dimensions: int
    rank: int


class Matcher(Protocol):
    """Names people from points (m, n). People are numbered as in the class index."""

    def predict_path(self, queries: Floats, sizes: Integers, ks: Integers, metric: str) -> tuple[Integers, Floats]:
        """Predictions (ks, sizes, n) for ascending sizes and ks, and the seconds that each size depends on."""

    def member_scores(self, queries: Floats, size: int, k: int, metric: str) -> MemberScores: ...

    def arrays(self) -> dict[str, Array]:
        """What `Method.restore` needs."""


class Fit(NamedTuple):
    """A fitted model. Its points are directions · coordinates[components]; None skips that step."""

    matcher: Matcher
    components: Integers | None = None
    directions: Floats | None = None


class Method(ABC):
    axes: tuple[str, ...]  # those that it reads, beside features and scale
    size_axis: str | None = None  # every value of this axis is read off the fit for the largest
    uses_pca = True

    @abstractmethod
    def resolve(self, point: Point, limits: Limits) -> Configuration:
        """Fill in the defaults and drop the ignored axes, or raise ImpossibleError."""

    @abstractmethod
    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        """Fit one model. `pca` gives the decomposition that this member works in."""

    @abstractmethod
    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Matcher: ...

    @abstractmethod
    def operations(self, config: Configuration, limits: Limits) -> float:
        """Roughly how many multiply-adds a fit takes after the PCA. It sizes tasks and nothing else."""

    def size(self, config: Configuration, limits: Limits) -> int:
        """How many coordinates the matcher reads."""
        value = getattr(config, self.size_axis or "m_pca")
        return limits.rank - (config.skip or 0) if value == "all" else int(value)

    def model_size(self, config: Configuration, limits: Limits) -> int:
        """How many numbers the fitted model needs: its directions and its gallery, for each member."""
        return self.size(config, limits) * (limits.dimensions + limits.images) * (config.members or 1)


def count_components(m_pca: int | str, skip: int, rank: int) -> int:
    """How many components m_pca stands for, if the training images have that many."""
    count = rank - skip if isinstance(m_pca, str) else m_pca
    if not rank:
        raise ImpossibleError(f"m_pca = {m_pca}", "the training images are all alike, so they have no components")
    if count < 1 or skip + count > rank:
        raise ImpossibleError(
            f"m_pca = {m_pca}" + (f" with skip = {skip}" if skip else ""),
            f"{'skip + m_pca' if skip else 'm_pca'} can be at most {rank}, the rank of the training images",
        )
    return count


def choose_components(training: TrainingSet, rank: int, config: Configuration, member: int) -> Integers:
    """The leading components after `skip`, with a share `randomness` of them drawn from all the later ones."""
    skip = config.skip or 0
    takes_what_there_is = config.bagging and isinstance(config.m_pca, int) and skip + config.m_pca > rank
    count = count_components("all" if takes_what_there_is else config.m_pca or "all", skip, rank)
    drawn = round((config.randomness or 0) * count)
    chosen = np.arange(skip, skip + count)
    if drawn:
        first = skip + count - drawn
        order = training.preference(member, rank)
        chosen[-drawn:] = np.sort(order[order >= first][:drawn])
    return chosen
