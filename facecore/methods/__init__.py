"""The table of methods."""

from functools import cache

from facecore.errors import InputError, nearest_name
from facecore.methods.base import Limits, Method, Point
from facecore.methods.class_subspace import ClassSubspace
from facecore.methods.projection import Blend, Eigenfaces, Fisherfaces, Lda
from facecore.methods.user import UserClassifier

__all__ = ["METHODS", "Limits", "Method", "Point", "UserClassifier", "find_method"]

METHODS: dict[str, Method] = {
    "fisherfaces": Fisherfaces(),
    "eigenfaces": Eigenfaces(),
    "class_subspace": ClassSubspace(),
    "lda": Lda(),
    "blend": Blend(),
}


@cache
def find_method(name: str) -> Method:
    if name in METHODS:
        return METHODS[name]
    if ":" in name:
        return UserClassifier(name)
    raise InputError(
        f"method = {name!r} is not known. {nearest_name(name, METHODS)} "
        'Your own classifier is named as "package.module:Class".'
    )
