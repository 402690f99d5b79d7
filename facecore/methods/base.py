"""What every method provides, and the axes that several share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.axes import Axis, Choice, Count
from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.matching.class_index import ClassIndex
from facecore.matching.distances import METRICS
from facecore.matching.fusion import MemberScores
from facecore.matching.neighbors import Gallery
from facecore.subspace.training import Decomposition, TrainingSet

Point = Mapping[str, Any]
"""Values by axis name."""

M_PCA = Axis("m_pca", Count(1, words=("all",)), meaning="how many principal components are kept")
SKIP = Axis("skip", Count(0), 0, "how many leading principal components are dropped first")
K = Axis("k", Count(1), 1, "how many nearest training images vote", always_named=True)
METRIC = Axis("metric", Choice(METRICS), "euclidean", "the distance between two images in the subspace")
DIMS = Axis("dims", Count(1, words=("all",)), "all", "how many of the projection's first dimensions are kept")


class Limits(NamedTuple):
    """What a training set can support."""

    images: int
    people: int
    fewest: int  # images of one person
    dimensions: int
    rank: int
    gallery: int | None = None  # the enrolled images, if they are not the training images


class Matcher(Protocol):
    """Names people from points (m, n). People are numbered as in the class index."""

    def predict_path(self, queries: Floats, sizes: Integers, ks: Integers, metric: str) -> tuple[Integers, Floats]:
        """Predictions (ks, sizes, n) for ascending sizes and ks, and the seconds that each size depends on."""

    def member_scores(self, queries: Floats, size: int, k: int, metric: str) -> MemberScores:
        """The predictions of one size and one k, with every person's confidence."""

    def scores(self, queries: Floats, sizes: Integers, metric: str) -> Iterator[Floats]:
        """(n, people) for each ascending size: finite, and the higher the more alike, such as minus a distance."""

    def arrays(self) -> dict[str, Array]:
        """What `Method.restore` needs."""


class Transform(Protocol):
    """A fitted map that is not a matrix, such as a kernel's or a user's."""

    def apply(self, points: Floats) -> Floats:
        """From points (m, n) to points (m′, n)."""

    def arrays(self) -> dict[str, Array]:
        """What `Method.restore` needs."""


class Fit(NamedTuple):
    """A fitted model. Its points are transform(directions · coordinates[components]); None skips that step.

    Without `components`, it reads the scaled features.
    """

    matcher: Matcher
    components: Integers | None = None
    directions: Floats | None = None
    transform: Transform | None = None


class Method(ABC):
    """A way to fit a model. To add one, subclass this or `Projection`, and list it in `METHODS`."""

    axes: tuple[Axis, ...]
    """Those that it reads, beside the features and the scaling."""
    size_axis: str | None = None
    """Every value of this axis is read off one fit: its first so many coordinates."""

    def uses_pca(self, config: Configuration) -> bool:
        """Whether it is fitted on principal components, rather than on the scaled features."""
        return True

    def leading_components(self, config: Configuration) -> int | None:
        """How many of the first principal components a fit reads, so that the PCA can stop there. None for any."""
        return None

    def is_regularized_lda(self, config: Configuration) -> bool:
        """Whether it is LDA with shrinkage on all the components. `fit` must then accept `Discriminants` for a PCA."""
        return False

    def resolve(self, point: Point, limits: Limits) -> Point:
        """Fill in the defaults that follow the data, or raise ImpossibleError.

        `point` has each axis that the user set or that has a fixed default. An axis left out of the result is ignored.
        """
        return point

    def shared_size(self, largest: int | str) -> int | str:
        """The size to fit, so that every size up to `largest` can be read off."""
        return largest

    @abstractmethod
    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        """Fit one model. `pca` gives the decomposition that this member works in."""

    @abstractmethod
    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Fit:
        """The matcher and the transform of a saved model."""

    def enrol(self, points: Floats, class_index: ClassIndex, config: Configuration) -> Matcher:
        """A matcher for people whom the fit never saw, from their points (m, n)."""
        raise ImpossibleError(
            f"method = {config.method}",
            "data.background needs a method that learns a subspace, and this one models each person",
        )

    def operations(self, config: Configuration, limits: Limits) -> float:
        """Roughly how many multiply-adds a fit takes after the PCA. It sizes tasks and nothing else."""
        return 0.0

    def size(self, config: Configuration, limits: Limits) -> int:
        """How many coordinates the matcher reads."""
        value = config.get(self.size_axis or "m_pca")
        return value if isinstance(value, int) else self.inputs(config, limits)

    def inputs(self, config: Configuration, limits: Limits) -> int:
        """How many components, or features, it is fitted on."""
        if not self.uses_pca(config):
            return limits.dimensions
        m_pca = config.get("m_pca")
        return m_pca if isinstance(m_pca, int) else int(limits.rank - config.get("skip", 0))

    def shared_operations(self, limits: Limits) -> float:
        """Of the work besides the PCA that all its fits on one training set share."""
        return 0.0

    def model_size(self, config: Configuration, limits: Limits) -> int:
        """How many numbers the fitted model needs: its directions and its gallery, for each member."""
        return self.size(config, limits) * (limits.dimensions + limits.images) * int(config.get("members", 1))


class Projection(Method):
    """A map to a subspace, followed by nearest neighbours. Its axes include `K` and `METRIC`."""

    def resolve(self, point: Point, limits: Limits) -> Point:
        if point["k"] > (most := limits.gallery or limits.images):
            raise ImpossibleError(f"k = {point['k']}", f"k can be at most {most}, the number of training images")
        return point

    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Fit:
        return Fit(Gallery(arrays["points"], class_index))

    def enrol(self, points: Floats, class_index: ClassIndex, config: Configuration) -> Matcher:
        return Gallery(points, class_index)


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


def last_component(config: Configuration) -> int | None:
    """How far down `choose_components` reads, where that is known without the rank."""
    m_pca = config.get("m_pca")
    return config.get("skip", 0) + m_pca if isinstance(m_pca, int) and not config.get("randomness") else None


def choose_components(training: TrainingSet, rank: int, config: Configuration, member: int) -> Integers:
    """The leading components after `skip`, with a share `randomness` of them drawn from all the later ones."""
    skip, m_pca = config.get("skip", 0), config.get("m_pca", "all")
    takes_what_there_is = config.get("bagging") and isinstance(m_pca, int) and skip + m_pca > rank
    count = count_components("all" if takes_what_there_is else m_pca, skip, rank)
    drawn = round(config.get("randomness", 0) * count)
    chosen = np.arange(skip, skip + count)
    if drawn:
        first = skip + count - drawn
        order = training.preference(member, rank)
        chosen[-drawn:] = np.sort(order[order >= first][:drawn])
    return chosen
