"""The Slurm example on a real Slurm, and growth under Ray's real autoscaler. Each has a machine of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sweeps
from tests.commands import ROOT, predictions
from tests.faults.hosts import quiet_ray

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid() != 0, reason="namespaces need root")]

# No route out. Whatever the script starts ends with it, as the first process of its namespace.
MACHINE = """
set -eu
ip link set lo up
"""
SLURM_CONF = """
ClusterName=test
SlurmctldHost=node
SlurmUser=root
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=node CPUs=2 RealMemory=8192
PartitionName=all Nodes=node Default=YES State=UP
"""
SLURM = """
ip link add lan type bridge && ip addr add 10.77.0.1/32 dev lan && ip link set lan up
hostname node && printf '127.0.0.1 localhost\\n10.77.0.1 node\\n' >hosts && mount --bind hosts /etc/hosts
mungekey --create --keyfile munge.key
munged --force --key-file munge.key --socket $PWD/munge --pid-file munge.pid --seed-file munge.seed --log-file munge.log
export SLURM_CONF=$PWD/slurm.conf
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &
until sinfo 2>/dev/null | grep -q idle; do sleep 0.2; done
sbatch --wait --nodes 1 --cpus-per-task 2 --mem 4G --output job.log "$@" || { cat job.log; exit 1; }
"""
FAKE_PROVIDER_OPTIONS = "use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check"
AUTOSCALER = """
export RAY_FAKE_CLUSTER=1 AUTOSCALER_UPDATE_INTERVAL_S=1 RAY_enable_autoscaler_v2=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0
ray start --head --num-cpus 0 --object-store-memory 100000000 --include-dashboard false \\
  --temp-dir $HOME --autoscaling-config cluster.json
facesweep run "$@" --address 127.0.0.1:6379
"""


def on_a_machine_of_its_own(script, folder, *arguments):
    with quiet_ray() as settings:
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin"
        namespaces = ["unshare", "--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child"]
        done = subprocess.run(
            [*namespaces, "bash", "-c", MACHINE + script, "bash", *map(str, arguments)],
            cwd=folder,
            env=settings | {"PATH": path, "PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
            timeout=150,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr


@pytest.fixture
def arguments(small, tmp_path):
    """Of a sweep that waits for its workers. It has been run in this process, under the name `here`."""
    small.save(tmp_path / "faces.npz")
    space = ["method=tests.faults.stubborn:Sociable", "scale=none", "m_pca=5:24", "split_seed=0:4", "run.report=false"]
    sweeps.run({}, space, data=small, name="here", dir=tmp_path, workers=0, tracking=False, quiet=True)
    return [*space, f"log={tmp_path}/log", "--data", "faces.npz", "--dir", tmp_path, "--name", "there", "--no-tracking"]


def assert_the_same_predictions(workspace):
    assert [row for _, row in predictions(workspace, "there")] == [row for _, row in predictions(workspace, "here")]


@pytest.mark.skipif(not shutil.which("sbatch"), reason="Slurm is not installed")
def test_the_slurm_example(arguments, tmp_path):
    (tmp_path / "slurm.conf").write_text(SLURM_CONF.format(folder=tmp_path))
    on_a_machine_of_its_own(SLURM, tmp_path, ROOT / "examples/clusters/slurm.sh", "company=2", *arguments)
    assert "on 2 Ray actors" in (tmp_path / "job.log").read_text()
    assert_the_same_predictions(tmp_path)


def test_an_autoscaler_grows_a_cluster_that_has_no_core(arguments, tmp_path):
    worker = {"resources": {"CPU": 1, "object_store_memory": 10**8}, "max_workers": 3}
    kinds = {"ray.head.default": {"resources": {}, "max_workers": 0}, "worker": worker}
    cluster = {
        "cluster_name": "test",
        "max_workers": 3,
        "provider": {"type": "fake_multinode"} | dict.fromkeys(FAKE_PROVIDER_OPTIONS, True),
        "available_node_types": {name: kind | {"node_config": {}, "min_workers": 0} for name, kind in kinds.items()},
        "head_node_type": "ray.head.default",
        "upscaling_speed": 1.0,
        "idle_timeout_minutes": 5,
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        "worker_setup_commands": [],
        "worker_start_ray_commands": [],
    }
    (tmp_path / "cluster.json").write_text(json.dumps(cluster))
    # The sweep first asks for two actors. A third node shows that it asks for more as the cluster grows.
    assert "on 3 Ray actors" in on_a_machine_of_its_own(AUTOSCALER, tmp_path, "company=3", *arguments)
    assert_the_same_predictions(tmp_path)
