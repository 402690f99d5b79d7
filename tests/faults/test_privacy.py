"""A default local sweep listens on loopback only and makes no web request."""

import os
import subprocess
import sys

import pytest

from tests.commands import ROOT

# Runs inside a network namespace that has an address besides loopback, but no route out.
WATCHER = """
import ipaddress, os, socket, sys, time
import psutil
from tests.commands import finish, start

proxy = socket.create_server(("127.0.0.1", 0))
address = "http://127.0.0.1:%d" % proxy.getsockname()[1]
proxies = {name: address for base in ("http_proxy", "https_proxy", "all_proxy") for name in (base, base.upper())}
process = start("run", "split_seed=0:39", "--dir", sys.argv[1], env=proxies)
listening = set()
while process.poll() is None:
    listening |= {own.laddr for own in psutil.net_connections() if own.status == "LISTEN"}
    time.sleep(0.02)
assert "Ray actor" in finish(process).stderr
assert len(listening) > 4, listening
for host, _ in listening:
    parsed = ipaddress.ip_address(host)
    assert (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback, listening
proxy.setblocking(False)
try:
    request = proxy.accept()[0].recv(200)
except BlockingIOError:
    request = None
assert request is None, request
names, values = [line.split() for line in open("/proc/net/snmp") if line.startswith("Ip:")]
assert values[names.index("OutNoRoutes")] == "0", "something tried to leave the machine"
assert not os.path.exists(os.path.expanduser("~/.ray"))
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="a network namespace needs root")
def test_a_default_sweep_stays_on_the_machine(tmp_path):
    network = (
        "ip link set lo up && ip link add lan type bridge && ip addr add 10.77.0.1/32 dev lan && ip link set lan up"
    )
    bare = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}  # none of the settings that quieten Ray and MLflow
    command = ["unshare", "-n", "sh", "-c", f'{network} && exec "$@"', "sh", sys.executable, "-c", WATCHER, tmp_path]
    done = subprocess.run(command, env=bare, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
