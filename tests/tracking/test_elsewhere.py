"""Tracking stores that are dead, flaky, old or protected by a password."""

import http.client
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.commands import assert_logged_once, facesweep, free_port
from tracking.mlflow import background
from tracking.mlflow.uri import TrackingUri

PASSWORD = "s3cr3t-Pass"


@contextmanager
def relay(port, lose=lambda path: False, hang=None, throttle=lambda path: False):
    """Passes requests on to the real server, and drops the replies that `lose` picks."""

    class Relay(BaseHTTPRequestHandler):
        def forward(self):
            if hang is not None:
                hang.wait()
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if throttle(self.path):
                self.send_response(429)
                self.send_header("Retry-After", "2")
                self.send_header("Content-Length", "0")
                self.end_headers()
                return
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                reply = upstream.getresponse()
                content = reply.read()
            if not lose(self.path):
                self.send_response(reply.status)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()


def test_a_dead_server_fails_nothing_and_export_finishes(sweep, server, tmp_path, capsys):
    dead = f"http://127.0.0.1:{free_port()}"
    result = sweep("m_pca=12,20", name="dead", tracking=True, tracking_uri=dead)
    assert (len(result.trials), result.unsent) == (6, 3)
    assert "facesweep export dead" in capsys.readouterr().err
    assert "still unsent" in facesweep("export", "--tracking-uri", dead, "--dir", tmp_path, status=1).stderr
    for _ in range(2):
        facesweep("export", "--dir", tmp_path, env={"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{server}"})
    assert_logged_once(tmp_path, "dead", f"http://127.0.0.1:{server}")


def test_a_server_that_hangs_is_given_up_on(sweep, monkeypatch):
    monkeypatch.setattr(background, "_SILENCE_SECONDS", 4)
    with relay(0, hang=(release := threading.Event())) as uri:
        result = sweep("m_pca=12,20", tracking=True, tracking_uri=uri)
        release.set()
    assert (len(result.trials), result.unsent) == (6, 3)


@pytest.mark.slow
def test_a_server_that_answers_429_is_waited_for(sweep, server, tmp_path):
    asked = []

    def throttle(path):
        if is_creation := path.endswith("runs/create"):
            asked.append(time.monotonic())
        return is_creation and len(asked) < 3

    sweep("m_pca=12", name="throttled")
    with relay(server, throttle=throttle) as uri:
        facesweep("export", "--tracking-uri", uri, "--dir", tmp_path)
    assert len(asked) == 4
    assert min(asked[1] - asked[0], asked[2] - asked[1]) >= 2
    assert_logged_once(tmp_path, "throttled", f"http://127.0.0.1:{server}")


@pytest.mark.parametrize("call", ["runs/create", "runs/log-batch", "runs/update"])
def test_lost_replies_duplicate_no_run(sweep, server, tmp_path, call):
    fates, name = iter([True, False, False, True, False, False, False, False, False, True]), call.replace("/", "-")
    with relay(server, lambda path: path.endswith(call) and next(fates, False)) as uri:
        sweep("m_pca=12:23", name=name, tracking=True, tracking_uri=uri)
        facesweep("export", "--tracking-uri", uri, "--dir", tmp_path)
    assert next(fates, None) is None
    assert_logged_once(tmp_path, name, f"http://127.0.0.1:{server}")


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('0584bdc529eb');"
        "CREATE TABLE runs (run_uuid)",
        "CREATE TABLE recipes (name)",
    ],
    ids=["older MLflow", "not MLflow's"],
)
def test_a_users_database_is_never_migrated(sweep, tmp_path, capsys, script):
    with closing(sqlite3.connect(theirs := tmp_path / "theirs.db")) as connection:
        connection.executescript(script)
    before = theirs.read_bytes()
    assert sweep(tracking=True, tracking_uri=f"sqlite:///{theirs}").unsent
    assert "was left alone" in capsys.readouterr().err
    facesweep("ui", "--tracking-uri", f"sqlite:///{theirs}", "--port", free_port(), "--dir", tmp_path, status=2)
    assert theirs.read_bytes() == before


@pytest.mark.parametrize("form", ["http://me:{}@127.0.0.1:{}", "postgresql://me:{}@127.0.0.1:{}/db"])
def test_a_password_appears_nowhere(sweep, tmp_path, capfd, form):
    sweep("run.report=true", tracking=True, tracking_uri=form.format(PASSWORD, free_port()), quiet=False)
    said = "".join(capfd.readouterr())
    assert "me:***@" in said
    assert PASSWORD not in said
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("postgresql://postgres:postgres@host/db", "postgresql://postgres:***@host/db"),
        ("postgresql://me:p@ss/w:rd@host/db", "postgresql://me:***@host/db"),
        ("postgresql://host/db?user=me&password=abc&x=1", "postgresql://host/db?user=me&password=***&x=1"),
        ("http://host:5000", "http://host:5000"),
    ],
)
def test_uris_are_shown_without_their_password(uri, shown):
    assert str(TrackingUri(uri)) == shown
