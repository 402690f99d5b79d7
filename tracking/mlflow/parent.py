"""The run that stands for a whole sweep."""

import json
import re
import zlib
from pathlib import Path

from tracking.analysis.results import Results
from tracking.analysis.summary import Summary
from tracking.mlflow.model import model_artifacts
from tracking.mlflow.record import Record
from tracking.text import describe, value_text

PARENT_KEY = "sweep"


def parent_record(results: Results, status: str, summary: Summary | None = None, with_faces: bool = False) -> Record:
    """Pictures of faces, and the model made from them, are attached only `with_faces`."""
    manifest, folder = results.manifest, results.folder
    spec = json.dumps(manifest.spec, indent=2, ensure_ascii=False)
    params = {"data_fingerprint": manifest.fingerprint, "split": manifest.protocol_text}
    params |= {"images": str(len(manifest.labels)), "people": str(len(manifest.people))}
    tags = {"facesweep.data": manifest.data_name, "facesweep.spec": json.dumps(manifest.spec)[:5000]}
    tags |= {f"version.{package}": version for package, version in manifest.versions.items()}
    artifacts: dict[str, bytes | Path] = {"spec.json": spec.encode()}
    ended = None if status == "RUNNING" else manifest.created_ms + int(1000 * manifest.wall_seconds)
    record = Record(PARENT_KEY, "", manifest.name, manifest.created_ms, ended, params, [], tags, artifacts, status)
    if summary is not None:
        values = {
            "corrected_accuracy": summary.corrected_accuracy,
            "corrected_accuracy_low": summary.interval[0],
            "corrected_accuracy_high": summary.interval[1],
            "winner_accuracy": summary.accuracy,
            "configurations": summary.compared,
            "wall_seconds": manifest.wall_seconds,
        }
        if summary.holdout:
            values["holdout_accuracy"] = summary.holdout["accuracy"]
        record.metrics = [(key, float(value), summary.made_ms, 0) for key, value in values.items()]
        tags["facesweep.winner"] = describe(summary.params)
        tags["facesweep.winner_params"] = value_text(summary.params)[:5000]
        tags["mlflow.note.content"] = (
            f"**{summary.headline()}**\n\nWinner of {summary.compared:,}: {_markdown_text(describe(summary.params))}. "
            f"Its own mean, {summary.accuracy:.1%}, is flattered by the choice."
        )
        if (report := folder.report if with_faces else folder.faceless_report).exists():
            artifacts["report.html"] = report
        if with_faces and folder.model.exists():
            artifacts |= model_artifacts(folder.model, manifest.versions["facesweep"])
    files = [path.stat().st_mtime_ns for path in artifacts.values() if isinstance(path, Path)]
    record.revision = f"{zlib.crc32(repr((status, tags, record.metrics, files)).encode()):08x}"
    return record


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&!|~])", r"\\\1", text)
