"""The run that stands for a whole sweep, and its model."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from tracking.analysis.results import Results
from tracking.analysis.summary import Summary
from tracking.mlflow.moves import EXPERIMENT_TAG, FOLDER_TAG, experiment_name, folder_tag
from tracking.mlflow.note import markdown_text, note_tags
from tracking.mlflow.packaging import model_files
from tracking.mlflow.record import (
    CURRENT_TAG,
    MODEL_TAG,
    PARENT_KEY,
    WINNER_TAG,
    DatasetInput,
    ModelRecord,
    Record,
    user_name,
)
from tracking.store.repeating import repeatable_spec, source_files
from tracking.text import describe, value_text

_PARAMS_TAG = "facesweep.winner_params"
_NO_MODEL = "none"
_LONGEST_TAG = 5000


def parent_record(
    results: Results,
    status: str,
    present: Mapping[str, str],
    summary: Summary | None = None,
    winner_run: tuple[str, str] | None = None,
    with_faces: bool = False,
) -> Record:
    """`present` are the tags that it has so far, and `winner_run` the ids of the experiment and of the winner's run."""
    manifest, folder = results.manifest, results.folder
    spec = repeatable_spec(folder, manifest)
    params = {"data_fingerprint": manifest.fingerprint, "split": manifest.protocol_text}
    params |= {"images": str(len(manifest.labels)), "people": str(len(manifest.people))}
    tags = {"facesweep.data": manifest.data_name, "facesweep.spec": json.dumps(spec)[:_LONGEST_TAG]}
    tags |= {FOLDER_TAG: folder_tag(folder), EXPERIMENT_TAG: experiment_name(folder, manifest)}
    tags |= {f"version.{package}": number for package, number in results.versions.items()}
    tags |= {MODEL_TAG: _logged_model(present), "mlflow.user": user_name()}
    if folder.command_line.exists():
        command = folder.command_line.read_text(encoding="utf-8", errors="replace")[:_LONGEST_TAG]
        tags |= {"facesweep.command": command, "mlflow.source.name": command.partition(" ")[0]}
        tags["mlflow.source.type"] = "LOCAL"
    artifacts: dict[str, bytes | Path] = {"spec.json": json.dumps(spec, indent=2, ensure_ascii=False).encode()}
    artifacts |= source_files(results.code)
    ended = None if status == "RUNNING" else manifest.created_ms + int(1000 * manifest.wall_seconds)
    record = Record(PARENT_KEY, "", folder.name, manifest.created_ms, ended, params, {}, tags, artifacts, status)
    record.dataset = _dataset(results, spec["data"]["path"])
    if summary is None:
        tags[CURRENT_TAG] = "false"
        note = [{"RUNNING": "The sweep is running.", "KILLED": "The sweep was stopped."}.get(status, "No winner.")]
    else:
        record.metrics = {(key, 0): float(value) for key, value in _figures(summary, manifest.wall_seconds).items()}
        tags |= {WINNER_TAG: describe(summary.params), _PARAMS_TAG: value_text(summary.params)[:_LONGEST_TAG]}
        facts = {name: markdown_text(text) for name, text in summary.facts(len(manifest.seeds)).items()}
        if winner_run:
            tags["facesweep.winner_run"] = winner_run[1]
            facts["Winner"] = "[{}](#/experiments/{}/runs/{})".format(facts["Winner"], *winner_run)
        note = [f"**{summary.headline()}**", *(f"{name}: {text}" for name, text in facts.items())]
        if (report := results.report_file(with_faces)).is_current():
            artifacts["report.html"] = report.path
    files = [file.stat().st_mtime_ns if isinstance(file, Path) else zlib.crc32(file) for file in artifacts.values()]
    record.revision = f"{zlib.crc32(repr((status, tags, record.metrics, note, files)).encode()):08x}"
    tags |= note_tags(note, present)
    return record


def winners_model(results: Results, run_id: str, summary: Summary | None) -> ModelRecord | None:
    """The saved model, if it is current."""
    if summary is None or (content := results.model_file.read()) is None:
        return None
    tags = {MODEL_TAG: hashlib.sha256(content).hexdigest()[:16], CURRENT_TAG: "true"}
    params = {axis: value_text(value) for axis, value in summary.params.items()}
    return ModelRecord(params, tags, partial(model_files, results, run_id))


def next_model(
    winner: ModelRecord | None, present: Mapping[str, str], summary: Summary | None, with_faces: bool
) -> ModelRecord | None:
    """What must be logged for `runs:/<parent>/model` to give the current winner or nothing. None if it does already."""
    logged = _logged_model(present)
    if winner and logged == winner.tags[MODEL_TAG]:
        return None
    if winner and with_faces:
        return winner
    if logged == _NO_MODEL or (summary and logged == _of_first_release(value_text(summary.params))):
        return None
    reason = "Send it with `facesweep export --faces`." if winner else "The latest spec has no saved winner."
    return ModelRecord({}, {MODEL_TAG: _NO_MODEL, "facesweep.missing": reason}, None)


def _logged_model(present: Mapping[str, str]) -> str:
    if MODEL_TAG not in present and _PARAMS_TAG in present:
        return _of_first_release(present[_PARAMS_TAG])
    return present.get(MODEL_TAG, _NO_MODEL)


def _of_first_release(params: str) -> str:
    return f"0.1.0 {zlib.crc32(params.encode()):08x}"


def _figures(summary: Summary, wall_seconds: float) -> dict[str, float]:
    name = summary.objective
    figures = {f"corrected_{name}": summary.corrected, f"winner_{name}": summary.score}
    figures |= {f"corrected_{name}_low": summary.interval[0], f"corrected_{name}_high": summary.interval[1]}
    figures |= {f"winner_{measure}": mean for measure, mean in summary.measures.items()}
    if summary.holdout:
        figures[f"holdout_{name}"] = summary.holdout[name]
    return figures | {"configurations": summary.compared, "wall_seconds": wall_seconds}


def _dataset(results: Results, path: str | None) -> DatasetInput:
    manifest = results.manifest
    source = json.dumps({"uri": path or str(results.folder.workspace.dataset(manifest.fingerprint))})
    profile = json.dumps({"num_rows": len(manifest.labels), "people": len(manifest.people)})
    return DatasetInput(manifest.data_name[:500], manifest.fingerprint, "local", source, "", profile)
