"""What the estimators share: scikit-learn's interface over one fitted configuration."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from facecore.arrays import Array, Floats
from facecore.errors import InputError
from facecore.evaluation.shortcuts import find_shortcuts
from facecore.models.model import fit_model, training_limits
from facecore.pipeline import SCALE, Pipeline
from facecore.subspace.pca import with_fixed_signs
from facecore.subspace.training import Decomposition, TrainingSet


class MethodClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose constructor's parameters are the axes of the method `_method`."""

    _method: ClassVar[str] = "fisherfaces"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on samples X (n_samples, n_features) with labels y (n_samples,)."""
        rows, names = validate_data(self, X, y)
        check_classification_targets(names)
        self.classes_, labels = np.unique(names, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class. Recognition needs at least two people.")
        params = self.get_params()
        seed = params.pop("random_state", 0)
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        pipeline = Pipeline(self._method)
        point = {axis: pipeline.axes[axis].clean(value) for axis, value in params.items() if value is not None}
        training = TrainingSet(rows, labels, np.arange(len(rows)), point.get("scale", SCALE.default), int(seed))
        bound = training_limits(training, min(len(rows) - 1, rows.shape[1]))
        config, shared = pipeline.resolve(point, lambda _: bound), None
        leading, without_pca, _ = find_shortcuts([config], min(rows.shape))
        has_full_rank = without_pca and training.regularized[0] is not None
        if pipeline.method.uses_pca(config) and not config.get("bagging") and not has_full_rank:
            shared = Decomposition(training, None, leading)
            if shared.components.rank != leading:  # then it is the true rank, which the defaults follow
                config = pipeline.resolve(point, lambda _: bound._replace(rank=shared.components.rank))
        self.model_ = fit_model(training, config, shared)
        self.mean_ = training.scaler.mean
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The label of each sample."""
        rows = self._checked(X)
        predicted: Array = self.classes_[self.model_.predict(rows)]
        return predicted

    def decision_function(self, X: ArrayLike) -> Floats:
        """Scores (n_samples, n_classes): minus the distance to each class, or the cosine; an ensemble's mean.

        Where a vote overrules the nearest class, the predicted one's score is raised just above it. With two classes
        the shape is (n_samples,): the second's score less the first's.
        """
        rows = self._checked(X)
        scores = self.model_.scores(rows)[:, np.argsort(self.model_.labels)]
        overruled = np.flatnonzero((predicted := self.model_.predict(rows)) != scores.argmax(axis=1))
        scores[overruled, predicted[overruled]] = np.nextafter(scores[overruled].max(axis=1), np.inf)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "model_")
        rows: Array = validate_data(self, X, reset=False)
        return rows


class SubspaceClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MethodClassifier):  # type: ignore[misc]
    """A classifier that also gives its subspace."""

    def transform(self, X: ArrayLike) -> Floats:
        """The samples in the subspace, of shape (n_samples, n_directions)."""
        rows = self._checked(X)
        signs = np.sign(np.einsum("ij,ij->i", self.components_, self.model_.members[0].matrix))
        coordinates: Floats = self.model_.transform(rows) * signs
        return coordinates

    @property
    def components_(self) -> Floats:
        """The directions as rows (m, d), in the space of the scaled images."""
        return with_fixed_signs(self.model_.members[0].matrix)

    @property
    def _n_features_out(self) -> int:
        return len(self.model_.members[0].matrix)


def store_parameters(estimator: MethodClassifier, arguments: dict[str, Any]) -> None:
    """scikit-learn reads each constructor argument back from the attribute of its name."""
    for name in estimator._get_param_names():
        setattr(estimator, name, arguments[name])
