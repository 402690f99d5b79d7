"""Configurations and models as version 0.1.0 stored them, turned into today's."""

import json
from collections.abc import Mapping
from typing import Any

from facecore.configuration import METHOD_PREFIX, CodeDigests, Configuration
from facecore.user_code import UNRECORDED


def configuration(stored: Mapping[str, Any]) -> Configuration:
    """It had every axis, None where ignored, and a user's parameters as JSON under "own"."""
    values = {axis: value for axis, value in stored.items() if value is not None and axis != "own"}
    if stored["own"] is None:
        return Configuration.of(values)
    arguments = {METHOD_PREFIX + name: value for name, value in json.loads(stored["own"]).items()}
    return Configuration.of(values | arguments, CodeDigests(method=UNRECORDED))


def model_header(header: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays of a model are unchanged."""
    config = configuration(header["params"])
    calibration = {"problem": "version 0.1.0 calibrated none"}
    return {**header, "params": dict(config), "digests": config.code, "code": [], "calibration": calibration}
