"""The run that stands for a whole sweep."""

import json
import re
import zlib
from importlib.metadata import version
from pathlib import Path

from tracking.analysis.results import Results
from tracking.analysis.summary import Summary
from tracking.mlflow.model import model_artifacts
from tracking.mlflow.record import Record
from tracking.text import describe, value_text

PARENT_KEY = "sweep"


def parent_record(results: Results, status: str, summary: Summary | None = None, with_faces: bool = False) -> Record:
    """Pictures of faces, and the model made from them, are attached only `with_faces`."""
    manifest = results.manifest
    spec = json.dumps(manifest.spec, indent=2, ensure_ascii=False)
    params = {"data_fingerprint": manifest.fingerprint, "split": manifest.protocol_text}
    params |= {"images": str(len(manifest.labels)), "people": str(len(manifest.people))}
    tags = {"facesweep.data": manifest.data_name, "facesweep.spec": json.dumps(manifest.spec)[:5000]}
    tags |= {f"version.{package}": number for package, number in results.versions.items()}
    artifacts: dict[str, bytes | Path] = {"spec.json": spec.encode()}
    ended = None if status == "RUNNING" else manifest.created_ms + int(1000 * manifest.wall_seconds)
    record = Record(PARENT_KEY, "", manifest.name, manifest.created_ms, ended, params, [], tags, artifacts, status)
    if summary is not None:
        values = {
            "corrected_accuracy": summary.corrected,
            "corrected_accuracy_low": summary.interval[0],
            "corrected_accuracy_high": summary.interval[1],
            "winner_accuracy": summary.score,
            "configurations": summary.compared,
            "wall_seconds": manifest.wall_seconds,
        }
        if summary.holdout:
            values["holdout_accuracy"] = summary.holdout["accuracy"]
        record.metrics = [(key, float(value), summary.made_ms, 0) for key, value in values.items()]
        tags["facesweep.winner"] = describe(summary.params)
        tags["facesweep.winner_params"] = value_text(summary.params)[:5000]
        facts = summary.facts(len(manifest.seeds))
        tags["mlflow.note.content"] = "\n\n".join(
            [f"**{summary.headline()}**", *(_markdown_text(f"{name}: {text}") for name, text in facts.items())]
        )
        if (report := results.report_file(with_faces)).is_current():
            artifacts["report.html"] = report.path
        if with_faces and results.model_file.is_current():
            artifacts |= model_artifacts(results.model_file.path, version("facesweep"))
    files = [path.stat().st_mtime_ns for path in artifacts.values() if isinstance(path, Path)]
    record.revision = f"{zlib.crc32(repr((status, tags, record.metrics, files)).encode()):08x}"
    return record


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&!|~])", r"\\\1", text)
