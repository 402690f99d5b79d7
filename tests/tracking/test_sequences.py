"""Whatever a user does to a sweep and its workspace, MLflow agrees with `results` and registered models stay."""

import secrets
import shutil

import mlflow
import numpy as np
import pytest

import sweeps
from facecore.errors import InputError
from tests.sweeps.test_changes_of_mind import Researcher, stopped_after
from tests.tracking.logged import Seen, export, uri_of
from tracking.housekeeping.deletion import delete_sweeps
from tracking.store.workspace import Workspace

STEPS = ["widen", "narrow", "change_seeds", "edit", "stop", "copy", "move", "remove", "delete"]
slow = pytest.mark.slow


class Story:
    def __init__(self, folder, small, seed, outside, by_command):
        self.researcher = Researcher(folder, generator := np.random.default_rng(seed))
        self.generator, self.folder, self.small, self.outside = generator, folder, small, outside
        self.by_command, self.name = by_command, f"s{secrets.token_hex(4)}"
        self.workspace, self.originals, self.registered = folder / "first", [], {}
        self.probes = small.images[::7, :, ::-1]

    def run(self):
        options = {"data": self.small, "name": self.name, "dir": self.workspace, "workers": 0, "quiet": True}
        options |= {"tracking": self.by_command, "tracking_uri": self.outside or uri_of(self.workspace)}
        try:
            assert not sweeps.run(self.researcher.spec(), ["tracking.faces=true"], **options).unsent
        finally:
            if not self.by_command:
                export(self.workspace, self.name, self.outside, faces=True)

    def take(self, step):
        elsewhere = self.folder / secrets.token_hex(4)
        if step == "stop":
            self.researcher.edit()
            self.researcher.widen()
            with stopped_after(1):
                self.run()
            seen = Seen(self.workspace, self.name, self.outside)
            assert len(seen.current) <= len(seen.result.results.ranking)
            if seen.result.results.manifest.state == "stopped":
                assert seen.parent.data.tags["facesweep.current"] == "false"
        elif step == "copy":
            self.originals.append(self.workspace)
            self.workspace = shutil.copytree(self.workspace, elsewhere)
            self.researcher.change_something()
        elif step == "move":
            self.workspace = shutil.move(self.workspace, elsewhere)
        elif step == "remove":
            shutil.rmtree(self.workspace / "sweeps" / self.name)
            self.researcher.edit()
        elif step == "delete":
            self.delete()
        else:
            getattr(self.researcher, step)()

    def delete(self):
        client = Seen(self.workspace, self.name, self.outside).client
        try:
            delete_sweeps(Workspace(self.workspace), [self.name])
        except InputError as error:
            assert "registered model" in str(error)
            client.delete_registered_model(self.name)
            self.registered.clear()
            delete_sweeps(Workspace(self.workspace), [self.name])

    def check(self):
        for original in self.originals[-1:]:
            Seen(original, self.name, self.outside).assert_agrees()
        seen = Seen(self.workspace, self.name, self.outside).assert_agrees()
        mlflow.set_registry_uri(self.outside or uri_of(self.workspace))
        answers = seen.model().predict(self.probes)
        assert answers.confidence.tolist() == seen.result.model.identify(self.probes).confidence.tolist()
        for number, before in list(self.registered.items())[-3:]:
            assert mlflow.pyfunc.load_model(f"models:/{self.name}/{number}").predict(self.probes).equals(before)
        number = mlflow.register_model(f"runs:/{seen.id}/model", self.name).version
        self.registered[number] = answers


@pytest.mark.parametrize(
    ("store", "seed", "steps", "by_command"),
    [
        ("own", 0, 5, False),
        pytest.param("own", 1, 9, True, marks=slow),
        pytest.param("sqlite", 2, 9, False, marks=slow),
        pytest.param("postgres", 3, 5, False, marks=slow),
        pytest.param("server", 4, 4, False, marks=slow),
    ],
)
def test_after_any_sequence_mlflow_agrees_and_registered_models_stay(
    request, small, tmp_path, store, seed, steps, by_command, monkeypatch
):
    monkeypatch.setattr("tracking.mlflow.background._PARTING_SECONDS", 60)  # a busy machine is slow to start a process
    outside = {"own": None, "sqlite": uri_of(tmp_path)}.get(store)
    if store in ("postgres", "server"):
        outside = request.getfixturevalue(store)
        outside = outside if store == "postgres" else f"http://127.0.0.1:{outside}"
    story = Story(tmp_path, small, seed, outside, by_command)
    story.run()
    story.check()
    for step in story.generator.permutation(STEPS)[:steps]:
        print(step)
        story.take(step)
        story.run()
        story.check()
