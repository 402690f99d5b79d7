"""The copies of the user's code that a sweep's trials ran."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

from facecore.configuration import Configuration
from facecore.user_code import UNRECORDED, UserCode, register
from tracking.store.files import DamagedError, read_json, write_json
from tracking.store.workspace import SweepFolder


def code_digests(configs: Iterable[Configuration]) -> set[tuple[str, str]]:
    """The name and the digest of each piece of the user's code that these configurations run."""
    stages = {(config.method, config.features, config.code) for config in configs}
    return {(name, digest) for *names, code in stages for name, digest in zip(names, code, strict=True) if digest}


def save_code(folder: SweepFolder, code: UserCode) -> None:
    """Keep it for models and reports, which must run what the trials ran."""
    write_json(folder.code / _file_name(code.name, code.digest), code.to_json())


def load_code(folder: SweepFolder, configs: Iterable[Configuration], module_folders: Iterable[str]) -> list[UserCode]:
    """Make the code of these configurations available, without running it. A lost copy matters only once it is used."""
    found = []
    for name, digest in sorted(code_digests(configs)):
        if digest == UNRECORDED:
            found.append(register(UserCode(name, digest, folders=tuple(module_folders))))
            continue
        with suppress(DamagedError):
            found.append(register(UserCode.from_json(read_json(folder.code / _file_name(name, digest)))))
    return found


def _file_name(name: str, digest: str) -> str:
    return f"{digest}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.json"
