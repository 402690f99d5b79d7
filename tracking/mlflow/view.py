"""The page that `facesweep ui` links to: the current runs, the best first, with the axes that vary."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode

from tracking.analysis.results import Results
from tracking.mlflow.moves import experiment_asked_for, experiment_name, logged_from, own_parents
from tracking.mlflow.record import CURRENT_TAG, IDENTITY_TAG, PARENT_KEY, PARENT_TAG, Parent
from tracking.mlflow.uri import TrackingUri
from tracking.store.workspace import SweepFolder


def runs_page(server: tuple[str, int], uri: TrackingUri, folders: Sequence[SweepFolder]) -> str:
    """The address within the UI, for one sweep or a comparison's. MLflow keeps a view in a tag of the experiment."""
    results = Results.open(folders[-1])
    manifest, objective = results.manifest, results.objective
    experiments = [
        each["experiment_id"] for each in _post(server, "experiments/search", max_results=5000)["experiments"]
    ]
    ours = f"tags.`{IDENTITY_TAG}` LIKE '{manifest.id}%:{PARENT_KEY}:%'"
    found = _post(server, "runs/search", experiment_ids=experiments, filter=ours, run_view_type="ALL")["runs"]
    parents = [
        Parent(run["info"]["run_id"], run["info"]["experiment_id"], {t["key"]: t["value"] for t in run["data"]["tags"]})
        for run in found
    ]
    name = experiment_name(folders[-1], manifest)
    parent = max(own_parents(parents, folders[-1], uri), key=lambda parent: experiment_asked_for(parent) == name)
    conditions = [f"tags.`{CURRENT_TAG}` = 'true'"] if logged_from(parent) else []  # 0.1.0 did not mark its runs
    columns = [f"metrics.`{objective.name}`", f"metrics.`{objective.name}_std`"][: len(manifest.seeds)]
    columns += [f"params.`{axis}`" for axis in results.varying_axes]
    if manifest.spec["tracking"]["per"] == "trial":
        columns.append("params.`split_seed`")
    if len(folders) == 1:
        conditions.append(f"tags.`{PARENT_TAG}` = '{parent.run_id}'")
    else:
        columns.append("tags.`facesweep.sweep`")
    view = {"searchFilter": " and ".join(conditions), "selectedColumns": columns, "orderByKey": columns[0]}
    text = json.dumps(view | {"orderByAsc": not objective.greater_is_better})
    key = hashlib.sha256(text.encode()).hexdigest()[:12]
    tag = {"key": f"mlflow.sharedViewState.{key}", "value": text}
    _post(server, "experiments/set-experiment-tag", experiment_id=parent.experiment_id, **tag)
    # Without a workflow type, an experiment opens as one on language models.
    query = urlencode({"workflowType": "machine_learning", "viewStateShareKey": key})
    return f"/#/experiments/{parent.experiment_id}/runs?{query}"


def _post(server: tuple[str, int], call: str, **body: Any) -> Any:
    # Not urllib, which would go through a proxy from the environment.
    with closing(HTTPConnection(*server, timeout=30)) as connection:
        connection.request("POST", f"/api/2.0/mlflow/{call}", json.dumps(body), {"Content-Type": "application/json"})
        return json.load(connection.getresponse())
