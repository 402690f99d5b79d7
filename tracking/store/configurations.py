"""Configurations as JSON: by axis name, with the names written once for all that share them."""

from collections.abc import Iterable
from typing import Any

from facecore.configuration import CodeDigests, Configuration
from facecore.pipeline import with_new_axes


def encode(configs: Iterable[Configuration]) -> dict[str, Any]:
    """Each row is the number of its layout, then its values after the method and the features."""
    layouts: dict[object, int] = {}
    rows = [
        (layouts.setdefault((config.axes, config.code, *config.row[:2]), len(layouts)), *config.row[2:])
        for config in configs
    ]
    return {"layouts": list(layouts), "rows": rows}


def decode(stored: dict[str, Any]) -> list[Configuration]:
    """An axis that has been added since takes its default, so old trials stay valid."""
    layouts = [(tuple(axes), CodeDigests(*code), *names) for axes, code, *names in stored["layouts"]]
    is_complete: dict[int, bool] = {}
    configs = []
    for number, *values in stored["rows"]:
        axes, code, method, features = layouts[number]
        config = Configuration(axes, (method, features, *values), code)
        if number not in is_complete:
            is_complete[number] = with_new_axes(config) == config
        configs.append(config if is_complete[number] else with_new_axes(config))
    return configs
