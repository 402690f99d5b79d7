"""A Ray cluster of three hosts in network namespaces, with no route out."""

import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.commands import ROOT, wait_for

RAY = str(Path(sys.executable).with_name("ray"))
HEAD = "10.77.0.1"


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


@contextmanager
def quiet_ray():
    """The environment in which `ray start` contacts nothing."""
    with tempfile.TemporaryDirectory(prefix="fsc", dir="/tmp", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks cloud metadata services
        yield {
            "HOME": home,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }


class Cluster:
    """Host 1 is the head and the driver's machine, and computes nothing. Hosts 2 and 3 have a core each."""

    address = f"{HEAD}:6379"

    def __init__(self, hidden):
        self._hidden = [hidden, *(ROOT / package for package in ("facecore", "tracking", "sweeps", "tests"))]
        self._prefix, self._nodes = f"fs{os.getpid()}h", {}
        self._stack = ExitStack()
        self.env = self._stack.enter_context(quiet_ray())
        self.home = Path(self.env["HOME"])

    def __enter__(self):
        switch = f"{self._prefix}0"
        ip("netns", "add", switch)
        ip("-n", switch, "link", "add", "name", "switch", "up", "type", "bridge")
        for host in (1, 2, 3):
            name = f"{self._prefix}{host}"
            ip("netns", "add", name)
            ip("-n", switch, "link", "add", f"port{host}", "type", "veth", "peer", "name", "lan", "netns", name)
            ip("-n", switch, "link", "set", f"port{host}", "master", "switch", "up")
            ip("-n", name, "addr", "add", f"10.77.0.{host}/24", "dev", "lan")
            for link in ("lo", "lan"):
                ip("-n", name, "link", "set", link, "up")
        # A node that is cut off is noticed in seconds, not in Ray's usual minute.
        quick = '{"health_check_period_ms": 1000, "health_check_timeout_ms": 3000, "health_check_failure_threshold": 3}'
        self._start(1, "--head", "--num-cpus=0", f"--temp-dir={self.home}", f"--system-config={quick}")
        return self

    def __exit__(self, *_):
        for host in list(self._nodes):
            self.kill(host)
        for host in range(4):
            subprocess.run(["ip", "netns", "delete", f"{self._prefix}{host}"])
        self._stack.close()

    def on(self, host):
        return ["ip", "netns", "exec", f"{self._prefix}{host}"]

    def join(self, host, *, setup=""):
        """A worker sees neither the driver's files nor our code."""
        if host not in self._nodes:
            self.plug(host, "up")
            hiding = "".join(f"mount -t tmpfs tmpfs {shlex.quote(str(path))} && " for path in self._hidden)
            isolation = ["unshare", "--mount", "sh", "-c", f'{hiding}{setup}exec "$@"', "sh"]
            self._start(host, f"--address={self.address}", "--num-cpus=1", isolation=isolation)

    def plug(self, host, state):
        ip("-n", f"{self._prefix}0", "link", "set", f"port{host}", state)

    def pids(self, host):
        return subprocess.check_output(["ip", "netns", "pids", f"{self._prefix}{host}"], text=True).split()

    def is_working(self, host):
        titles = subprocess.run(["ps", "-o", "args=", *self.pids(host)], capture_output=True, text=True).stdout
        return "ray::FacesweepWorker.run" in titles

    def kill(self, host):
        if node := self._nodes.pop(host, None):
            while pids := self.pids(host):
                subprocess.run(["kill", "-9", *pids], capture_output=True)
                node.poll()
            node.wait()

    def _start(self, host, *options, isolation=()):
        log = self.home / f"host{host}.log"
        command = [*self.on(host), *isolation, RAY, "start", "--block", f"--node-ip-address=10.77.0.{host}", *options]
        command += ["--object-store-memory=200000000"]
        with log.open("w") as stream:
            environment = {"PATH": os.environ["PATH"], "PYTHONUNBUFFERED": "1"} | self.env
            node = self._nodes[host] = subprocess.Popen(command, env=environment, cwd="/", stdout=stream, stderr=stream)
        wait_for(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
