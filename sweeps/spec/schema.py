"""What a spec may say."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from facecore.axes import SPLIT_SEED
from facecore.errors import InputError, nearest_name
from facecore.evaluation.objectives import ACCURACY, DEFAULT_FAR, OBJECTIVES, Objective, find_objective
from facecore.pipeline import built_in_axes


def _share(value: Any) -> Any:
    if isinstance(value, str) and (percent := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*%\s*", value)):
        return float(percent[1]) / 100
    return value


def _train(value: Any) -> Any:
    value = _share(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not (0 < value < 1 or type(value) is int):
        if isinstance(value, float) and value > 1 and value.is_integer():
            return int(value)
        raise ValueError('Give a share between 0 and 1, such as 0.7 or "70%", or a whole number of images')
    return value


def _folds(value: Any) -> Any:
    if value != "loo" and (type(value) is not int or value < 2):
        raise ValueError('Give a whole number, 2 or more, or "loo" for leave-one-out')
    return value


def _per_person(value: Any) -> Any:
    if value is not None and not isinstance(value, str) and (type(value) is not int or value < 1):
        raise ValueError("Give a whole number of images, or the name of the variable that holds the counts")
    return value


def _objective(value: Any) -> Any:
    if not isinstance(value, str) or value.lower() not in OBJECTIVES:
        raise ValueError(nearest_name(value, OBJECTIVES).removesuffix("."))
    return value.lower()


def _workers(value: Any) -> Any:
    if value != "all" and (type(value) is not int or value < 0):
        raise ValueError('Give a whole number, 0 or more, or "all"')
    return value


def _sides(value: Any) -> Any:
    if isinstance(value, str) and (sides := re.fullmatch(r"\s*(\d+)\s*[xX×,]\s*(\d+)\s*", value)):
        value = [int(sides[1]), int(sides[2])]
    value = [value, value] if type(value) is int else value
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError('Give a height and a width, such as "56x46" or [56, 46]')
    return tuple(value)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Sides = Annotated[tuple[int, int] | None, BeforeValidator(_sides)]


_ROLES = ("strangers", "background")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Data(_Section):
    """The [data] table."""

    path: str | None = None
    test_path: str | None = None
    x: str | None = None
    y: str | None = None
    shape: Sides = None
    order: Literal["rows", "columns"] | None = None
    size: Sides = None
    label_pattern: str | None = None
    per_person: Annotated[int | str | None, BeforeValidator(_per_person)] = None
    group: str | None = None
    exclude: Annotated[list[str], BeforeValidator(_as_list)] = []
    min_images: int | None = None
    duplicates: Literal["near", "identical", "none"] | None = None
    test_x: str | None = None
    test_y: str | None = None
    test_where: str | None = None
    train_pattern: str | None = None
    test_pattern: str | None = None
    splits: str | None = None
    train: Annotated[int | float, BeforeValidator(_train)] = 0.7
    folds: Annotated[int | Literal["loo"] | None, BeforeValidator(_folds)] = None
    holdout: Annotated[float, BeforeValidator(_share), Field(ge=0, lt=1)] = 0.0
    strangers: Annotated[float, BeforeValidator(_share), Field(ge=0, lt=1)] = 0.0
    background: Annotated[float, BeforeValidator(_share), Field(ge=0, lt=1)] = 0.0

    def protocol(self) -> dict[str, Any]:
        """The keys that decide the split."""
        roles = {
            key for key in _ROLES if getattr(self, key)
        }  # stored trials are known by this, and older ones had none
        return self.model_dump(include={"train", "folds", "holdout", *roles})

    def reading(self) -> dict[str, Any]:
        """The keys that `load_dataset` takes."""
        return self.model_dump(exclude={"path", *self.protocol(), *_ROLES})


class Search(_Section):
    """The [search] table."""

    sampler: Literal["grid", "tpe", "random", "qmc"] = "grid"
    trials: int | None = Field(default=None, ge=1, le=1_000_000)
    seconds: float | None = Field(default=None, gt=0)
    seed: int = Field(default=0, ge=0)
    batch: int = Field(default=10, ge=1, le=10_000)
    prune: bool = False
    prune_after: int = Field(default=3, ge=1)
    race: bool = False
    minimize: Literal["predict_seconds", "model_size"] | None = None
    objective: Annotated[str, BeforeValidator(_objective)] = ACCURACY.name
    far: Annotated[float, BeforeValidator(_share), Field(gt=0, lt=1)] = DEFAULT_FAR

    @property
    def ranked_by(self) -> Objective:
        """The objective, at its false accept rate."""
        return find_objective(self.objective, self.far)


class Tracking(_Section):
    """The [tracking] table."""

    per: Literal["configuration", "trial"] = "configuration"
    experiment: str | None = Field(default=None, min_length=1, max_length=256)
    faces: bool = False


class Run(_Section):
    """The [run] table."""

    workers: Annotated[int | Literal["all"] | None, BeforeValidator(_workers)] = None
    timeout: float | None = Field(default=None, gt=0)
    report: bool = True


class Spec(_Section):
    """A whole spec."""

    name: str | None = None
    data: Data = Data()
    space: Annotated[list[dict[str, Any]], BeforeValidator(_as_list), Field(min_length=1)] = [{}]
    search: Search = Search()
    tracking: Tracking = Tracking()
    run: Run = Run()


SECTIONS: dict[str, type[_Section]] = {"data": Data, "search": Search, "tracking": Tracking, "run": Run}
DOTTED_KEYS = [f"{section}.{key}" for section, model in SECTIONS.items() for key in model.model_fields]


def validate_spec(document: dict[str, Any]) -> Spec:
    """Raises InputError, with the key and a remedy."""
    try:
        spec = Spec.model_validate(document)
    except ValidationError as errors:
        error = errors.errors()[0]
        place = [str(part) for part in error["loc"][:2]]
        key = ".".join(place)
        if error["type"] == "extra_forbidden":
            raise InputError(f"{key} is not a key of the spec. {_likely_key(place)}") from None
        remedy = error["msg"].removeprefix("Value error, ").replace("Input should be", "Give").replace("a valid ", "a ")
        if error["type"] in ("model_type", "dict_type"):
            key, remedy = place[0], f"Write [{place[0]}] on a line of its own, with its keys below"
        remedy = remedy.replace("a integer", "a whole number") + "." * (not remedy.endswith("?"))
        raise InputError(f"{key} = {error['input']!r} is not allowed. {remedy}") from None
    given = spec.search.model_fields_set - {"sampler", "seed", "minimize", "race", "objective", "far"}
    if spec.search.sampler == "grid" and given and "sampler" not in spec.search.model_fields_set:
        raise InputError(f'search.{min(given)} needs a sampler. Set search.sampler to "tpe", "random" or "qmc".')
    if spec.data.folds is not None and "train" in spec.data.model_fields_set:
        raise InputError("data.train and data.folds are two ways to split. Remove one of them.")
    if spec.data.splits is not None and "train" in spec.data.model_fields_set:
        raise InputError("data.train and data.splits are two ways to split. Remove one of them.")
    return spec


def _likely_key(place: list[str]) -> str:
    every_key = [*DOTTED_KEYS, *(f"space.{axis.name}" for axis in (*built_in_axes(), SPLIT_SEED))]
    if elsewhere := [key for key in every_key if key.endswith(f".{place[-1].lower()}")]:
        return f"Did you mean {elsewhere[0]}?"
    return nearest_name(place[-1], (SECTIONS[place[0]] if len(place) > 1 else Spec).model_fields)
