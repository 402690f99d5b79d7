"""Running the study's sweeps, and writing its page, figures and tables."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from facecore.errors import InputError
from facecore.evaluation.protocol import SplitProtocol
from facecore.models.decomposition import PCA
from sweeps.comparison.files import write_beside
from sweeps.comparison.plan import Plan as ComparisonPlan
from sweeps.comparison.runner import run_sweeps
from sweeps.comparison.study.overview import study_page
from sweeps.comparison.study.plan import TRAINING_SHARES, Plan, Study
from sweeps.console import Console, duration
from sweeps.execution.processes import sharing_processes
from sweeps.execution.sweep_data import SweepData
from sweeps.phases.preparation import read_data
from sweeps.runner import ray_address
from sweeps.spec.overrides import parse_overrides
from sweeps.spec.presets import Spaces
from sweeps.spec.request import read_request
from tracking import DEFAULT_WORKSPACE
from tracking.mlflow.background import sharing_follower
from tracking.mlflow.uri import TrackingUri
from tracking.store.comparison import ComparisonFolder
from tracking.store.privacy import mode_of, restrict
from tracking.store.workspace import Workspace, safe_name

_WITH_DEFAULTS: Spaces = [{"method": "eigenfaces"}, {"method": "fisherfaces", "scale": "pixel"}]


def run_study(
    overrides: Iterable[str] = (),
    *,
    data: Any = None,
    name: str | None = None,
    dir: Path | str = DEFAULT_WORKSPACE,
    workers: int | None = None,
    address: str | None = None,
    tracking_uri: str | None = None,
    tracking: bool = True,
) -> Path:
    """Run what is missing of the study, and return its page. The options are those of `sweeps.run`."""
    started, console, workspace = time.monotonic(), Console(), Workspace(dir)
    overrides = list(overrides)
    for key in parse_overrides(overrides):
        if not key.startswith("data.") and key.removeprefix("space.").lower() != "split_seed":
            raise InputError(
                f"The study sets {key.removeprefix('space.')} itself. Override only data.* keys and split_seed, "
                "or use `facesweep run`."
            )
    request = read_request({}, overrides)
    if request.is_comparison(data):
        raise InputError(
            "The study takes one data set and one split. Give one value, or use `facesweep run baselines`."
        )
    options = request.spec.data
    faces = read_data(options, data, console)
    if name is None:
        name = "study" if data is None and options.path is None else safe_name(f"study-{Path(faces.name).stem}")
    protocol = {key: value for key, value in options.protocol().items() if key in options.model_fields_set}
    sweep_data = SweepData(faces, SplitProtocol.of(faces, protocol))
    # Repeated images lower the rank below its bound.
    rank = PCA(1).fit(faces.values[sweep_data.protocol.split(0).train]).rank_
    limits = sweep_data.limits()
    study = Study(faces, sweep_data.protocol, Plan(limits._replace(rank=min(rank, limits.rank))), {}, {})
    wanted = {part: (protocol, spaces) for part, spaces in study.plan.spaces().items()}
    for part, share in TRAINING_SHARES.items():
        wanted[part] = {"train": share, "holdout": options.holdout}, _WITH_DEFAULTS
    plan = ComparisonPlan(ComparisonFolder(workspace, name), console)
    for part, (split, spaces) in wanted.items():
        source = {"path": str(workspace.dataset(faces.fingerprint))}  # the study has read the data, with its options
        spec = {"data": split | source, "space": [space | request.axis_overrides for space in spaces]}
        if part in TRAINING_SHARES and sweep_data.protocol.given:
            study.skipped[part] = "The data fixes its own test set."
        elif reason := plan.add(part, read_request(spec | {"run": {"workers": workers}}), faces, faces.name).reason:
            study.skipped[part] = reason
    if "eigenfaces" in study.skipped:  # then nothing can exist
        raise InputError(study.skipped["eigenfaces"])
    uri = TrackingUri.choose(tracking_uri, workspace) if tracking else None
    address = ray_address(address, workers)
    plan.save({}, with_dashes=False)
    with sharing_processes(), sharing_follower(uri):
        results = run_sweeps(plan, uri, address, console)
    for part in wanted:
        if (result := results.get(plan.sweep_name(part))) is None:
            study.skipped.setdefault(part, "No configuration can exist on this data.")
            continue
        study.sweeps[part] = result.results
        if result.failed:
            console.warn(f"{result.name}: {result.failed:,} trials failed. Running the study again retries them.")
    console.say("Drawing the figures")
    page, folder = study_page(study, name), workspace.study(name)
    folder.mkdir(parents=True, exist_ok=True)
    restrict(folder, mode_of(plan.sweeps[0].folder.path))  # its figures show faces
    write_beside(page, folder, {"study.html": page.html()})
    console.say(f"The study took {duration(time.monotonic() - started)}")
    return folder / "study.html"
