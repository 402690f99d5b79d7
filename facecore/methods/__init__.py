"""The methods: what is fitted on the scaled features, or on their principal components."""

from functools import cache
from pkgutil import resolve_name

from facecore.configuration import Configuration
from facecore.errors import InputError, nearest_name
from facecore.methods.base import Limits, Method, Point
from facecore.methods.user import user_method
from facecore.user_code import registered

__all__ = ["METHODS", "Limits", "Method", "Point", "find_method", "method_of"]

METHODS = {
    "fisherfaces": "facecore.methods.projection:Fisherfaces",
    "eigenfaces": "facecore.methods.projection:Eigenfaces",
    "class_subspace": "facecore.methods.class_subspace:ClassSubspace",
    "lda": "facecore.methods.projection:Lda",
    "blend": "facecore.methods.projection:Blend",
    "centroid": "facecore.methods.centroid:Centroid",
    "null_lda": "facecore.methods.null_space:NullLda",
    "kernel_fisher": "facecore.methods.kernel:KernelFisher",
    "lpp": "facecore.methods.locality:Lpp",
    "crc": "facecore.methods.collaborative:Collaborative",
}


@cache
def find_method(name: str, digest: str | None = None) -> Method:
    """A built-in method; with a digest, that version of the user's class."""
    if digest is not None:
        return user_method(registered(name, digest))
    if name not in METHODS:
        raise InputError(
            f"method = {name!r} is not known. {nearest_name(name, METHODS)} "
            'Your own projection or classifier is named as "module:Class".'
        )
    return resolve_name(METHODS[name])()  # type: ignore[no-any-return]


def method_of(config: Configuration) -> Method:
    """The method that fits this configuration."""
    return find_method(config.method, config.code.method)
