"""Whom a configuration confuses: its matrix, its worst pairs, and example faces."""

import numpy as np

from facecore.arrays import Integers
from facecore.evaluation.confusion import SparseConfusion
from facecore.text import counted
from tracking.analysis.results import Results
from tracking.report.figures.confusion import MOST_CELLS, MOST_NAMED, confusion_matrix
from tracking.report.figures.faces import Group, Shelf, face_grid, grey_limits
from tracking.report.page import Block, Listing, Picture
from tracking.report.refit import Refit
from tracking.store.trials import DONE

_PAIRS, _CLOSE_UP = 12, 24


def all_seeds(results: Results) -> list[int]:
    """The column of every seed."""
    return list(range(len(results.trials.seeds)))


def matrix(results: Results, cells: SparseConfusion, name: str, caption: str) -> Picture:
    """A confusion matrix, with its accuracy added to the caption."""
    people = results.manifest.people
    caption += f" {cells.accuracy(len(people)):.1%} of {cells.counts.sum():,} predictions are correct."
    if len(people) > MOST_CELLS:
        caption += " Each cell covers several people, and shows their largest entry."
    return Picture(name, caption, confusion_matrix(cells, people))


def close_up(results: Results, cells: SparseConfusion) -> list[Block]:
    """Where the whole matrix cannot name everybody, the part of it with the most mistakes."""
    people = results.manifest.people
    true, named, _ = _worst_first(cells, len(people))
    if len(people) <= MOST_NAMED or not len(true):
        return []
    among = np.sort(list(dict.fromkeys(np.c_[true, named].ravel().tolist()))[:_CLOSE_UP])
    caption = f"The same, for the {len(among)} people of the most confused pairs."
    return [Picture("confusion-close-up", caption, confusion_matrix(cells, people, among))]


def confused_pairs(results: Results, cells: SparseConfusion, name: str = "confused-pairs") -> Block:
    """A table of the most frequent errors."""
    people = results.manifest.people
    true, named, counts = (part[:_PAIRS] for part in _worst_first(cells, len(people)))
    if not len(true):
        return "It made no error."
    tests = np.bincount(cells.numbers // len(people), cells.counts)
    table = {
        "true person": [str(people[person]) for person in true],
        "predicted as": [str(people[person]) for person in named],
        "times": counts.tolist(),
        "share of their tests": (counts / tests[true]).tolist(),
    }
    return Listing(name, "The most confused pairs, over all seeds.", table)


def pair_faces(results: Results, row: int, cells: SparseConfusion) -> list[Block]:
    """For each pair that `confused_pairs` lists, the image most often mistaken, beside the person it was taken for."""
    faces, people, trials = results.faces, results.manifest.people, results.trials
    pairs = list(zip(*(part[:_PAIRS].tolist() for part in _worst_first(cells, len(people))), strict=True))
    if faces.image_shape is None or not pairs:
        return []
    _, tested, truth, predicted = trials.tests(row, np.flatnonzero(trials.state[row] == DONE).tolist())
    groups = []
    for true, named, count in pairs:
        image = int(np.bincount(tested[(truth == true) & (predicted == named)]).argmax())
        candidates = np.flatnonzero(faces.codes == named)
        rows = faces.values[np.r_[image, candidates]].astype(np.float64)
        rows -= rows.mean(axis=1, keepdims=True)
        likeness = rows[1:] @ rows[0] / (np.linalg.norm(rows[1:], axis=1) + 1e-12)
        lines = [f"true: {people[true]}", f"predicted: {people[named]}", counted(count, "time")]
        groups.append(Group([faces.images[image], faces.images[candidates[likeness.argmax()]]], lines))
    shelves = [Shelf("", groups)]
    caption = (
        "The same pairs: the test image that was most often mistaken (left), and the image of the predicted person "
        "whose pixels are most like it."
    )
    return [Picture("confused-faces", caption, face_grid(shelves, grey_limits(shelves)), shows_faces=True)]


def examples(results: Results, found: Refit, name: str, most: int) -> Block:
    """Up to `most` correctly identified faces, and as many errors."""
    faces, people = results.faces, results.manifest.people
    if faces.image_shape is None:
        return "The data are plain vectors, so there are no faces to show."
    shelves = []
    for heading, right in (("Correctly identified", True), ("Misidentified", False)):
        groups = [
            Group(
                [faces.images[found.test[place]], faces.images[found.nearest[place]]],
                [f"true: {people[found.truth[place]]}", f"predicted: {people[found.named[place]]}"],
            )
            for place in found.examples(right, most)
        ]
        shelves += [Shelf(heading, groups)] if groups else []
    if not shelves:
        return "Fitted again, the classifier gave other answers than in the sweep, so no faces are shown."
    caption = f"Each test image (left) beside the nearest training image of the predicted person, on {found.where}."
    caption += " All share one grey scale."
    caption += " It made no error there." if (found.named == found.truth).all() else ""
    return Picture(name, caption, face_grid(shelves, grey_limits(shelves)), shows_faces=True)


def _worst_first(cells: SparseConfusion, people: int) -> tuple[Integers, Integers, Integers]:
    true, named = np.divmod(cells.numbers, people)
    wrong = np.flatnonzero(true != named)
    wrong = wrong[np.argsort(-cells.counts[wrong].astype(np.int64), kind="stable")]
    return true[wrong], named[wrong], cells.counts[wrong]
