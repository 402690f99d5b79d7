from typing import NamedTuple

import pytest

import sweeps
from tests.commands import SAMPLERS, assert_logged_once, predictions, write_slow_spec


class Slow(NamedTuple):
    """A sweep of a few seconds, and what it gives when nothing disturbs it."""

    arguments: list
    expected: list

    def run(self, workspace, *more):
        return ["run", *self.arguments, "--dir", workspace, *more]

    def assert_undisturbed(self, workspace, name="slow"):
        assert predictions(workspace, name) == self.expected
        assert_logged_once(workspace, name)


@pytest.fixture(scope="session", params=SAMPLERS)
def slow(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow")
    spec, overrides = write_slow_spec(folder, nap=0.06), SAMPLERS[request.param]
    sweeps.run(spec, overrides, dir=folder, workers=0, tracking=False, quiet=True)
    return Slow([spec, *overrides], predictions(folder))
