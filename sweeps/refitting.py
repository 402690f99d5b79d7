"""A model from any configuration of a sweep, on the sweep's data or on new data."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from facecore.arrays import Array
from facecore.configuration import Configuration, public_names
from facecore.data import Dataset, load_dataset
from facecore.errors import ImpossibleError, InputError, nearest_name
from facecore.features import FeatureKey
from facecore.models.calibration import lowered_to_fit
from facecore.models.model import check_limits
from facecore.models.recognizer import Recognizer, enrolled_images
from facecore.pipeline import Pipeline
from facecore.subspace.training import TrainingSet
from sweeps.console import Console
from sweeps.spec.overrides import parse_overrides
from sweeps.spec.schema import Data, validate_spec
from tracking.analysis.results import Results
from tracking.analysis.winner import fit_recognizer

# These describe one data set's test images, and a model is fitted on all that it is given.
_OF_ONE_SOURCE = {"test_path", "splits"}
_OF_ANY_SOURCE = {"size", "duplicates", "min_images"}


def refit(results: Results, row: int, data: Any, overrides: Iterable[str], console: Console) -> Recognizer:
    """`overrides` give new values of axes, and `data.*` reading options. `data` is None for the sweep's own."""
    _, changes = results.code, {key.removeprefix("space."): value for key, value in parse_overrides(overrides).items()}
    options = {key.removeprefix("data."): value for key, value in changes.items() if key.startswith("data.")}
    config = _changed(results.trials.configs[row], {k: v for k, v in changes.items() if not k.startswith("data.")})
    if data is None and options:
        raise InputError(f"data.{min(options)} says how to read new data. Give that with --data, or leave it out.")
    if data is None:
        faces, features = results.faces, results.features(config)
    else:
        faces = _read(results, data, options, console)
        features = FeatureKey.of(config).extract(faces.values, faces.image_shape)
    if data is not None or changes:
        _require_possible(faces, config, features)
    return fit_recognizer(faces, config, features)


def _changed(config: Configuration, changes: Mapping[str, Any]) -> Configuration:
    axes = Pipeline(config.method, config.features, config.code).axes
    by_name = {name: axis for name, axis in zip(public_names(config.axes), config.axes, strict=True) if axis in axes}
    for name in changes.keys() - by_name.keys():
        raise InputError(
            f"{name} is not an axis that can be changed in this configuration. {nearest_name(name, by_name)}"
        )
    values = {by_name[name]: axes[by_name[name]].clean(value) for name, value in changes.items()}
    return Configuration.of(dict(config) | values, config.code)


def _read(results: Results, data: Any, given: Mapping[str, Any], console: Console) -> Dataset:
    """As the sweep read its own, where the source is of the same kind."""
    source, labels = data if isinstance(data, tuple) else (data, None)
    stored = {key: value for key, value in results.manifest.spec["data"].items() if value not in (None, [])}
    is_alike = isinstance(source, str | Path) and "path" in stored and _kind(source) == _kind(stored["path"])
    kept = set(Data().reading()) - _OF_ONE_SOURCE if is_alike else _OF_ANY_SOURCE
    options = validate_spec({"data": {key: stored[key] for key in kept & stored.keys()} | dict(given)}).data
    with console.progress("Reading", "images") as update:
        faces = load_dataset(source, labels, **options.reading(), progress=update, will_split=False)
    for warning in faces.warnings:
        console.warn(warning)
    return faces


def _kind(path: str | Path) -> str:
    return "" if Path(path).expanduser().is_dir() else Path(path).suffix.lower()


def _require_possible(faces: Dataset, config: Configuration, features: Array) -> None:
    training = TrainingSet(features, faces.codes, enrolled_images(faces), config.scale, seed=0)
    try:
        check_limits(training, config)
    except ImpossibleError as error:
        remedy = "Give more images, or choose another configuration with --use."
        with suppress(ImpossibleError):
            lowered = lowered_to_fit(config, training).params().items()
            changes = [f"{name}={value}" for name, value in lowered if value != config.params()[name]]
            remedy = f"Add {' '.join(changes)}, or give more images."
        raise InputError(f"{error}, on {faces.name}. {remedy}") from None
