"""A confidence with a fixed meaning: the share of strangers who would match their closest person less well.

The model is refitted with a fifth of the people held out in turn, and those people stand in for strangers. Distances
change their unit from fit to fit, so the evidence is one of two numbers that have none: the cosine to the named
person's nearest image, or that person's lead over the runner-up. Whichever turns away fewer known people is used.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.evaluation.splits import fold_numbers, shuffled_people
from facecore.models.model import Identification, Model, check_limits, fit_model
from facecore.subspace.training import TrainingSet
from facecore.threads import blas_threads_for, suits_threads, usable_cores
from facecore.user_code import USER_ERRORS

THRESHOLD = 0.95
FEWEST_PEOPLE, FEWEST_IMAGES = 5, 20
_REFITS = 5
_ENOUGH_STRANGERS = 80  # people; with many, one or two refits hold out as many
_KNOWN_ONE_IN = 10  # so few of the others' images are tested that the refit stays like the model
_MOST_KNOTS = 500
_EVIDENCE = ("cosine", "lead")


@dataclass(frozen=True)
class Calibration:
    """The map from a model's evidence to its confidence. Without `evidence` there is none, and `problem` says why."""

    evidence: str | None = None
    knots: tuple[float, ...] = ()  # ascending values of the evidence
    levels: tuple[float, ...] = ()  # the confidence at each
    known_rejected: float | None = None  # the share of enrolled people's new images that fall below the threshold
    problem: str | None = None

    @property
    def threshold(self) -> float:
        """The confidence below which the answer is "unknown"."""
        return THRESHOLD if self.evidence else 0.0

    def confidence(self, model: Model, X: Array, found: Identification) -> Floats:
        """Of the answers `found` for the rows X."""
        if self.evidence is None:
            return found.confidence
        return np.interp(_evidence(self.evidence, model, X, found), self.knots, self.levels)

    def facts(self) -> dict[str, float | str | None]:
        """What a summary keeps of it."""
        strangers = round(1 - self.threshold, 9)
        return {"value": self.threshold, "strangers_named": strangers, "known_rejected": self.known_rejected} | (
            {"problem": self.problem} if self.problem else {}
        )


class _Tested(NamedTuple):
    """Images that one refit never saw."""

    person: Integers
    is_stranger: Array
    evidence: Floats  # (kinds, images)
    chances: float  # of a stranger to match in the whole model, for each one in this refit


def calibrate(X: Array, labels: Integers, config: Configuration, images: Integers | None = None) -> Calibration:
    """For the model of `config` on these rows of features, or on those of them that are `images`."""
    if images is not None and len(images) < len(X):
        X, labels = X[images], labels[images]
    if (people := len(np.unique(labels))) < FEWEST_PEOPLE or len(labels) < FEWEST_IMAGES:
        return Calibration(
            problem=f"calibrating one takes {FEWEST_PEOPLE} people and {FEWEST_IMAGES} images, "
            f"and there are {people:,} and {len(labels):,}"
        )
    try:
        with blas_threads_for(X.size):
            person, is_stranger, evidence, chances = map(np.hstack, zip(*_refits(X, labels, config), strict=True))
    except MemoryError:
        raise
    except USER_ERRORS as error:
        return Calibration(problem=f"it could not be refitted with fewer people ({type(error).__name__}: {error})")
    candidates = []
    for kind, values in zip(_EVIDENCE, evidence, strict=True):
        knots, levels = _distribution(values[is_stranger], person[is_stranger])
        levels **= chances.mean()
        rejected = np.interp(values[~is_stranger], knots, levels) < THRESHOLD
        share = float(rejected @ _equal_people(person[~is_stranger])) if len(rejected) else None
        candidates.append(Calibration(kind, tuple(knots.tolist()), tuple(levels.tolist()), share))
    return min(candidates, key=lambda candidate: candidate.known_rejected or 0.0)


def _refits(X: Array, labels: Integers, config: Configuration) -> list[_Tested]:
    can_spare, turn = np.bincount(labels)[labels] > 1, fold_numbers(labels, _KNOWN_ONE_IN)
    shares = np.array_split(shuffled_people(labels, seed=0), _REFITS)
    needed = int(np.cumsum(list(map(len, shares))).searchsorted(_ENOUGH_STRANGERS)) + 1

    def refit(number: int) -> _Tested:
        is_stranger = np.isin(labels, shares[number])
        is_tested = is_stranger | (can_spare & (turn == 2 * number))
        training = TrainingSet(X, labels, np.flatnonzero(~is_tested), config.scale, seed=0)
        model, rows = _fit_smaller(training, config, len(labels)), X[is_tested]
        found = model.identify(rows)
        evidence = np.array([_evidence(kind, model, rows, found) for kind in _EVIDENCE])
        # Each further image is a further chance. But a discriminant gains a dimension with each further person, which
        # sets strangers apart by more than that.
        is_discriminant = len(model.reference.points) == len(model.labels) - 1
        chances = 1.0 if is_discriminant else len(labels) / len(training.images)
        return _Tested(labels[is_tested], is_stranger[is_tested], evidence, chances)

    numbers = range(min(needed, _REFITS))
    if config.code.method is not None or not suits_threads(X.size):  # the user's code may not be safe on threads
        return list(map(refit, numbers))
    with ThreadPoolExecutor(usable_cores()) as threads:
        return list(threads.map(refit, numbers))


def lowered_to_fit(config: Configuration, training: TrainingSet) -> Configuration:
    """The configuration, with its sizes lowered as far as a smaller training set demands."""
    while True:
        try:
            check_limits(training, config)
            return config
        except ImpossibleError as error:
            config = _lowered(config, error)


def _fit_smaller(training: TrainingSet, config: Configuration, all_images: int) -> Model:
    if "m_lda" in config and isinstance(m_pca := config.get("m_pca"), int) and 2 * m_pca > len(training.images):
        # Keep as far from a singular within-class scatter as the model is.
        config = config.replace(m_pca=max(1, m_pca * len(training.images) // all_images))
    config = lowered_to_fit(config, training)
    while True:
        try:
            return fit_model(training, config)
        except ImpossibleError as error:  # some limits are known only after a fit
            config = _lowered(config, error, 0.9)


def _lowered(config: Configuration, error: ImpossibleError, factor: float = 1.0) -> Configuration:
    if not isinstance(size := config.get(error.axis), int) or size <= 1:
        raise error
    return config.replace(**{error.axis: min(size - 1, round(factor * size))})


def _evidence(kind: str, model: Model, X: Array, found: Identification) -> Floats:
    """From −1 to 1, and rounded, so that equal values are ties."""
    if kind == "lead":  # a share of everyone's total would fall with each further person
        return (found.confidence / (found.confidence + found.runner_up + 1e-300)).round(12)
    return model.cosines(X)[found.labels[:, None] == model.labels].round(12)  # type: ignore[no-any-return]


def _equal_people(person: Integers) -> Floats:
    """Weights that sum to 1, with as much for a person with few images as for one with many."""
    weights: Floats = 1 / np.bincount(person)[person]
    return weights / weights.sum()  # type: ignore[no-any-return]


def _distribution(values: Floats, person: Integers) -> tuple[Floats, Floats]:
    """Ascending knots, and at each the chance that a new stranger's value is lower. Tied values get the lowest."""
    weights, order = _equal_people(person), np.argsort(values)
    # n values give the levels i / (n + 1). One person's images are alike, so they count as fewer.
    means = np.bincount(person, values)[person] / np.bincount(person)[person]
    alike = means.var() / (values.var() + 1e-300)
    unseen = 1 / (1 + 1 / (alike / len(np.unique(person)) + (1 - alike) * (weights @ weights)))
    values, levels = values[order], np.cumsum(weights[order]) * (1 - unseen)
    # Past the highest value, the chance falls off with the gap to 1 as it does among the highest fifth.
    gaps, steps = np.log(1 + 1e-9 - values[len(values) * 4 // 5 :]), np.arange(1, 25) / 4
    beyond = 1 + 2e-9 - np.exp(gaps[-1] - steps * (gaps[0] - gaps.mean()))
    kept = np.unique(np.linspace(0, len(values) - 1, _MOST_KNOTS).round().astype(int))
    knots, first = np.unique(np.r_[-1, values[kept], beyond], return_index=True)
    return knots, np.r_[0, levels[kept], 1 - unseen * np.exp(-steps)][first]
