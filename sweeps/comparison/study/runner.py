"""Running the study's sweeps, and writing its page, figures and tables."""

import io
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from facecore.data import Dataset
from facecore.errors import InputError
from facecore.evaluation.protocol import SplitProtocol
from facecore.models.decomposition import PCA
from facecore.user_code import CodeFinder
from sweeps.comparison.study.overview import study_page
from sweeps.comparison.study.plan import TRAINING_SHARES, Plan, Study
from sweeps.console import Console, duration
from sweeps.execution.sweep_data import SweepData
from sweeps.phases.preparation import read_data
from sweeps.runner import run
from sweeps.search.grid import expand_grid
from sweeps.spec.overrides import parse_overrides
from sweeps.spec.presets import Spaces
from sweeps.spec.request import read_request
from sweeps.spec.space import parse_space
from tracking import DEFAULT_WORKSPACE
from tracking.report.figures.canvas import save
from tracking.report.page import Listing, Page, Picture
from tracking.store.files import replacing
from tracking.store.workspace import Workspace, safe_name
from tracking.text import write_csv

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
    options = request.spec.data
    faces = read_data(options, data, console)
    if name is None:
        name = "study" if data is None and options.path is None else safe_name(f"study-{Path(faces.name).stem}")
    for suffix in ("", "-class-subspace"):  # a bad name is refused before anything runs
        workspace.sweep(name + suffix)
    protocol = {key: value for key, value in options.protocol().items() if key in options.model_fields_set}
    sweep_data = _sweep_data(faces, protocol)
    # Repeated images lower the rank below its bound.
    rank = PCA(1).fit(faces.values[sweep_data.protocol.split(0).train]).rank_
    limits = sweep_data.limits()
    study = Study(faces, sweep_data.protocol, Plan(limits._replace(rank=min(rank, limits.rank))), {}, {})
    wanted = {part: (protocol, spaces) for part, spaces in study.plan.spaces().items()}
    for part, share in TRAINING_SHARES.items():
        wanted[part] = {"train": share, "holdout": options.holdout}, _WITH_DEFAULTS
    where: dict[str, Any] = {"dir": dir, "workers": workers, "address": address, "tracking_uri": tracking_uri}
    console.say(f"{name}: {faces.name}, {len(faces.y):,} images of {len(faces.people):,} people; {len(wanted)} sweeps")
    for number, (part, (split, spaces)) in enumerate(wanted.items(), start=1):
        step = f"[{number}/{len(wanted)}] {name}-{part}"
        if reason := _why_impossible(faces, split, spaces, part):
            study.skipped[part] = reason
            console.say(f"{step}: left out. {reason}")
            continue
        spec = {"data": split, "space": [space | request.axis_overrides for space in spaces]}
        spec["tracking"] = {"experiment": name}
        # Without the warnings, which have been shown once.
        result = run(
            spec, data=replace(faces, warnings=()), name=f"{name}-{part}", tracking=tracking, quiet=True, **where
        )
        if result.failed:
            console.warn(f"{step}: {result.failed:,} trials failed. Running the study again retries them.")
        console.say(f"{step}: {result.best.headline()}; {result.computed:,} trials computed")
        study.sweeps[part] = result.results
    console.say("Drawing the figures")
    path = _write(study_page(study, name), workspace.root / "studies" / name)
    console.say(f"The study took {duration(time.monotonic() - started)}")
    return path


def _sweep_data(faces: Dataset, split: dict[str, Any]) -> SweepData:
    return SweepData(faces, SplitProtocol.of(faces, split))


def _why_impossible(faces: Dataset, split: dict[str, Any], spaces: Spaces, part: str) -> str | None:
    if part in TRAINING_SHARES and (faces.is_test is not None or faces.splits is not None):
        return "The data fixes its own test set."
    try:
        expand_grid([parse_space(space, CodeFinder()) for space in spaces], _sweep_data(faces, split))
    except InputError as error:
        if part == "eigenfaces":  # then nothing can
            raise
        return str(error).removesuffix(" Change the space to fit.")
    return None


def _write(page: Page, folder: Path) -> Path:

    for name, content in _files(page):
        with replacing(folder / name) as stream:
            stream.write(content)
    return folder / "study.html"


def _files(page: Page) -> Iterator[tuple[str, bytes]]:
    yield "study.html", page.html()
    for block in (block for section in page.sections for block in section.blocks):
        if isinstance(block, Picture):
            for form in ("png", "pdf"):
                yield f"figures/{block.name}.{form}", save(block.figure, form)
        elif isinstance(block, Listing):
            text = io.StringIO()
            write_csv(text, list(block.table), zip(*block.table.values(), strict=True))
            yield f"tables/{block.name}.csv", text.getvalue().encode(errors="replace")
