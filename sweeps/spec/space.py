"""The search space: its pipelines, and each axis as a list of values or as a range."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from facecore.axes import SPLIT_SEED, Axis, Domain
from facecore.configuration import FEATURES_PREFIX, METHOD_PREFIX, CodeDigests, Configuration
from facecore.errors import ImpossibleError, InputError, nearest_name
from facecore.features import FeatureKey
from facecore.methods import Limits, Point
from facecore.methods.base import DIMS
from facecore.pipeline import FEATURE, METHOD, Pipeline, built_in_axes
from facecore.user_code import CodeFinder, UserCode, is_user_code
from facecore.user_code.parameters import AnyValue
from sweeps.spec.ranges import Range, parse_range
from sweeps.spec.schema import DOTTED_KEYS

DEFAULT_SEEDS = list(range(10))
Values = list[Any] | Range


@dataclass(frozen=True)
class Space:
    """One [space] table, checked."""

    methods: list[str]
    axes: dict[str, Values]  # as the user named them; without the method and the split seed
    seeds: list[int] | None
    pipelines: dict[tuple[str, str], Pipeline] = field(compare=False)  # by method and features
    readers: dict[tuple[str, str], dict[str, Axis]]  # for each pipeline: the axis that each name sets
    code: list[UserCode] = field(compare=False)
    table: dict[str, Any] = field(compare=False)  # as it was given, with the overrides
    label: str | None = None  # its row in a results table; without one, each method is a row

    @property
    def features(self) -> list[str]:
        """The names of the feature functions."""
        return list(dict.fromkeys(features for _, features in self.pipelines))

    def axes_of(self, method: str, features: str) -> dict[str, Values]:
        """Only these multiply a pipeline's trials."""
        return {name: self.axes[name] for name in self.readers[method, features]}

    def ignored(self) -> list[str]:
        """The axes that nothing here reads."""
        read = {FEATURE.name, *(name for readers in self.readers.values() for name in readers)}
        return [name for name in self.axes if name not in read]

    def resolve(
        self, method: str, features: str, point: Point, limits: Callable[[FeatureKey], Limits]
    ) -> Configuration:
        """The configuration for a value of each of `axes_of`. Raises ImpossibleError."""
        readers = self.readers[method, features]
        values = {axis.name: point[name] for name, axis in readers.items()}
        for name in self._contested.intersection(readers):
            try:
                values[readers[name].name] = readers[name].domain.clean(name, point[name])
            except InputError:
                raise ImpossibleError(name, f"{method} does not take {name} = {point[name]!r}") from None
        return self.pipelines[method, features].resolve(values, limits)

    @cached_property
    def _contested(self) -> set[str]:
        """The names whose values were checked for one pipeline, and may not suit another."""
        return {name for name in self.axes if len(_domains(name, self.readers.values())) > 1}


def listed(values: Values) -> list[Any]:
    """Every value of an axis."""
    return values.values() if isinstance(values, Range) else values


def _canonical(name: str, parameters: Collection[str]) -> str:
    """M_pca and K, as the study writes them, are m_pca and k, unless they are `parameters` of the user's code."""
    lower = name.lower()
    return lower if name not in parameters and lower in _built_in() else name


def stage_names(table: Mapping[str, Any], finder: CodeFinder) -> dict[str, Any]:
    """The table with the user's classes and functions replaced by their names, so that it can be stored."""

    def named(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [named(item) for item in value]
        return finder.find(value).name if callable(value) or hasattr(value, "fit") else value

    stages = METHOD.name, FEATURE.name
    return {name: named(value) if name.lower() in stages else value for name, value in table.items()}


def parse_space(table: Mapping[str, Any], finder: CodeFinder, overrides: Mapping[str, Any] | None = None) -> Space:
    """Check a table, and find the user's code that it names. `overrides` replace its axes."""
    stages = {name.lower(): value for name, value in (*table.items(), *(overrides or {}).items()) if value is not None}
    methods, features = (_stage_values(axis, stages.get(axis.name, axis.default)) for axis in (METHOD, FEATURE))
    code = {name: finder.find(name) for name in (*methods, *features) if is_user_code(name)}
    digests = {name: piece.digest for name, piece in code.items()}
    pipelines = {
        (method, feature): Pipeline(method, feature, CodeDigests(digests.get(method), digests.get(feature)))
        for method in methods
        for feature in features
    }
    whole = _merged(table, overrides or {}, pipelines.values())
    given = {name: value for name, value in whole.items() if name not in (METHOD.name, "label")}
    of_methods = {_bare(axis.name) for pipeline in pipelines.values() for axis in pipeline.method.axes}
    readers = {stages: _readers(pipeline, given, of_methods) for stages, pipeline in pipelines.items()}
    axes: dict[str, Values] = {}
    written = [name for stage in (METHOD, FEATURE) for name in _as_list(stage.name, table.get(stage.name) or "")]
    replaced = any(isinstance(name, str) and is_user_code(name) and name not in code for name in written)
    for name, value in given.items():
        if name == FEATURE.name:
            axes[name] = features
        elif domains := _domains(name, readers.values()) or _built_in().get(name):
            axes[name] = _parse_values(name, value, domains)
        elif name in table and replaced:
            del whole[name]  # a parameter of the class or function that an override has replaced
        else:
            raise _no_axis(name, pipelines.values())
    seeds = sorted(listed(axes.pop(SPLIT_SEED.name))) if SPLIT_SEED.name in axes else None
    return Space(methods, axes, seeds, pipelines, readers, list(code.values()), whole, _label(whole.get("label")))


def _label(given: Any) -> str | None:
    if given is not None and not (isinstance(given, str) and given.strip() and given.isprintable()):
        raise InputError(f'label = {given!r} is not allowed. Give one line of text, such as "Fisherfaces".')
    return given


def _merged(table: Mapping[str, Any], overrides: Mapping[str, Any], pipelines: Collection[Pipeline]) -> dict[str, Any]:
    """The table with its overrides, under canonical names."""
    parameters = {_bare(name) for pipeline in pipelines for name in pipeline.axes}
    given: dict[str, Any] = {}
    for name, value in table.items():
        if value is None:  # from Python, it means unset
            continue
        if (axis := _canonical(name, parameters)) in given:
            raise InputError(f"{axis} is given twice, in different letter case. Remove one.")
        given[axis] = value
    overridden = {_canonical(name, parameters): value for name, value in overrides.items()}
    return {name: value for name, value in given.items() if name not in overridden} | overridden


def _stage_values(axis: Axis, value: Any) -> list[str]:
    names = _as_list(axis.name, value)
    if wrong := [name for name in names if not isinstance(name, str)]:
        axis.clean(wrong[0])
    return list(dict.fromkeys(name if is_user_code(name) else name.lower() for name in names))


def _bare(axis: str) -> str:
    return axis.removeprefix(METHOD_PREFIX if axis.startswith(METHOD_PREFIX) else FEATURES_PREFIX)


def _readers(pipeline: Pipeline, given: Collection[str], of_methods: Collection[str]) -> dict[str, Axis]:
    """A bare name is our axis, else the method's parameter, else the feature function's if no method here has it."""
    readers = {}
    for name in given:
        meanings = [name]
        if name not in (FEATURE.name, SPLIT_SEED.name):
            meanings += [METHOD_PREFIX + name, *([] if name in of_methods else [FEATURES_PREFIX + name])]
        if axis := next((pipeline.axes[meaning] for meaning in meanings if meaning in pipeline.axes), None):
            readers[name] = axis
    # Where both spellings are given, the one with the prefix is the more exact.
    return {name: axis for name, axis in readers.items() if name == axis.name or axis.name not in readers}


def _domains(name: str, readers: Collection[Mapping[str, Axis]]) -> list[Domain]:
    """Ours first, since they give a value its canonical type."""
    domains = dict.fromkeys(axes[name].domain for axes in readers if name in axes)
    return sorted(domains, key=lambda domain: isinstance(domain, AnyValue))


@cache
def _built_in() -> dict[str, list[Domain]]:
    domains: dict[str, list[Domain]] = {}
    for axis in (SPLIT_SEED, *built_in_axes(), DIMS):
        for name in {axis.name, _bare(axis.name)}:
            domains.setdefault(name, []).append(axis.domain)
    return domains


def _no_axis(name: str, pipelines: Collection[Pipeline]) -> InputError:
    known = [*(_bare(axis) for pipeline in pipelines for axis in pipeline.axes), *map(_bare, _built_in()), "label"]
    known += [axis for pipeline in pipelines for axis in pipeline.axes if "__" in name]
    elsewhere = [key for key in DOTTED_KEYS if key.endswith(f".{name}")] if name != "seed" else ["split_seed"]
    advice = f"Did you mean {elsewhere[0]}?" if elsewhere else nearest_name(name, known)
    return InputError(f"{name} is not an axis. {advice}")


def _as_list(name: str, value: Any) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]
    if not values:
        raise InputError(f"{name} is an empty list. Give at least one value.")
    return values


def _parse_values(name: str, value: Any, domains: list[Domain]) -> Values:
    if isinstance(value, Mapping):
        return _first_that_fits(domains, lambda domain: parse_range(name, value, domain))  # type: ignore[no-any-return]
    is_typed = any(isinstance(domain, AnyValue) and domain.typed_numbers for domain in domains)
    distinct: dict[object, Any] = {}
    for item in _flattened(name, _as_list(name, value), domains):
        cleaned = _first_that_fits(domains, lambda domain: domain.clean(name, item))  # noqa: B023
        distinct.setdefault(cleaned if type(cleaned) in (int, float) and not is_typed else json.dumps(cleaned), cleaned)
    return list(distinct.values())


def _flattened(name: str, items: list[Any], domains: list[Domain]) -> Iterator[Any]:
    """A list may hold ranges, as in m_pca=1:10,20,50."""
    for item in items:
        if isinstance(item, Mapping) and ("min" in item or not isinstance(domains[-1], AnyValue)):
            yield from listed(_parse_values(name, item, domains))
        else:
            yield item


def _first_that_fits(domains: list[Domain], parse: Callable[[Domain], Any]) -> Any:
    errors = []
    for domain in domains:
        try:
            return parse(domain)
        except InputError as error:
            errors.append(error)
    raise errors[0]
