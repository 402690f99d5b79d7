"""Slow textbook versions of the mathematics. They share no code with facecore."""

from collections import Counter

import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist


def scale(train, test, how):
    train, test = train.astype(float), test.astype(float)
    if how == "unit":
        train, test = (np.array([row / np.linalg.norm(row) for row in rows]) for rows in (train, test))
    mean, deviation = train.mean(axis=0), train.std(axis=0)
    if how == "pixel":
        return (train - mean) / deviation, (test - mean) / deviation
    if how == "image":
        return [(rows - mean) / (rows - mean).std(axis=1, keepdims=True) for rows in (train, test)]
    return train - mean, test - mean


def principal_axes(rows):
    """The mean, and the non-zero axes as columns."""
    mean = rows.mean(axis=0)
    _, singular, axes = np.linalg.svd(rows - mean, full_matrices=False)
    return mean, axes[singular > 1e-7 * singular[0]].T


def scatters(rows, y):
    between, within = np.zeros((2, rows.shape[1], rows.shape[1]))
    for person in set(y):
        images = rows[y == person]
        gap, spread = images.mean(axis=0) - rows.mean(axis=0), images - images.mean(axis=0)
        between += len(images) * np.outer(gap, gap)
        within += spread.T @ spread
    return between, within


def fisher(rows, y, m_lda, shrinkage=0.0):
    between, within = scatters(rows, y)
    within = (1 - shrinkage) * within + shrinkage * np.trace(within) / len(within) * np.eye(len(within))
    return scipy.linalg.eigh(between, within)[1][:, ::-1][:, :m_lda]


def distances(gallery, queries, metric):
    if metric == "mahalanobis":
        return cdist(queries, gallery, metric, VI=np.linalg.inv(np.atleast_2d(np.cov(gallery.T))))
    return cdist(queries, gallery, {"manhattan": "cityblock"}.get(metric, metric))


def knn(gallery, y, queries, k=1, metric="euclidean"):
    # Counter.most_common keeps the order of first appearance among equals: the closest of the tied.
    nearest = np.argsort(distances(gallery, queries, metric), axis=1)[:, :k]
    return np.array([Counter(y[row]).most_common(1)[0][0] for row in nearest])


def project(train, y, test, method, m_pca=None, m_lda=None, skip=0, shrinkage=0.0, components=None):
    mean, axes = principal_axes(train)
    train, test = train - mean, test - mean
    if method != "lda":
        axes = axes[:, skip:][:, :m_pca] if components is None else axes[:, components]
        train, test = train @ axes, test @ axes
    if method == "eigenfaces":
        return train, test
    directions = fisher(train, y, m_lda, shrinkage)
    return train @ directions, test @ directions


def class_subspace(train, y, test, m_pca):
    people, errors = np.unique(y), []
    for person in people:
        mean, axes = principal_axes(train[y == person])
        rebuilt = mean + (test - mean) @ axes[:, :m_pca] @ axes[:, :m_pca].T
        errors.append(np.linalg.norm(test - rebuilt, axis=1))
    return people[np.argmin(errors, axis=0)]


def predict(train, y, test, params):
    """What a single model with these settled parameters should predict."""
    train, test = scale(train, test, params["scale"])
    m_pca = None if params.get("m_pca") == "all" else params.get("m_pca")
    if params["method"] == "class_subspace":
        return class_subspace(train, y, test, m_pca)
    others = {axis: params[axis] for axis in ("m_lda", "skip", "shrinkage") if axis in params}
    gallery, queries = project(train, y, test, params["method"], m_pca, **others)
    return knn(gallery, y, queries, params["k"], params["metric"])


def committee(spaces, k, fusion, confidence):
    """The verdicts of members, each given as (gallery, labels, queries), with euclidean distance."""
    people = np.unique(spaces[0][1])
    close, votes, choices = [], [], []
    for gallery, y, queries in spaces:
        apart = cdist(queries, gallery)
        weights = np.array([apart[:, y == person].min(axis=1) for person in people]).T ** -8.0
        close.append(weights / weights.sum(axis=1, keepdims=True))
        votes.append((y[np.argsort(apart, axis=1)[:, :k], None] == people).mean(axis=1))
        choices.append(knn(gallery, y, queries, k)[:, None] == people)
    given = np.array(close if confidence == "distance" else votes)
    total = {
        "majority": np.sum(choices, axis=0),
        "sum": given.sum(axis=0),
        "max": given.max(axis=0),
        "product": np.log(given + 1e-6).sum(axis=0),
    }[fusion]
    tied = np.isclose(total, total.max(axis=1, keepdims=True), rtol=0, atol=1e-9)
    return people[np.where(tied, np.sum(close, axis=0), -1).argmax(axis=1)]


def measures_of(scores, truth, named, far=0.01):
    """Every objective, from scores (images, people) that are −inf for a person who is not enrolled."""
    from sklearn.metrics import recall_score, roc_curve

    is_genuine, is_pair, known = truth[:, None] == np.arange(scores.shape[1]), np.isfinite(scores), truth >= 0
    fpr, tpr, _ = roc_curve(is_genuine[is_pair], scores[is_pair], drop_intermediate=False)
    measures = {
        "accuracy": np.mean(named[known] == truth[known]),
        "balanced_accuracy": recall_score(truth[known], named[known], labels=np.unique(truth[known]), average="macro"),
        "eer": np.interp(1, fpr + tpr, fpr),
        "tar_at_far": tpr[fpr <= far].max(),
    }
    if not known.all():
        counted, answers = ~known | (named == truth), scores[np.arange(len(named)), named]
        fpr, tpr, _ = roc_curve(known[counted], answers[counted], drop_intermediate=False)
        measures["dir_at_far"] = np.nan_to_num(tpr[fpr <= far].max()) * measures["accuracy"]
    return measures
