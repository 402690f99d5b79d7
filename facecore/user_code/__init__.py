"""The user's own feature functions, projections and classifiers: finding them, knowing their version, running them."""

from facecore.user_code.finder import CodeFinder
from facecore.user_code.output import USER_ERRORS, off_standard_output
from facecore.user_code.snapshot import UNRECORDED, UserCode, is_user_code, register, registered

__all__ = [
    "UNRECORDED",
    "USER_ERRORS",
    "CodeFinder",
    "UserCode",
    "is_user_code",
    "off_standard_output",
    "register",
    "registered",
]
