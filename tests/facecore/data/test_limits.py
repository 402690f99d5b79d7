import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.io
from PIL import Image

from facecore.data import limits, load_dataset, memory_limit
from facecore.errors import InputError

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="cgroups and RLIMIT_AS are read on Linux")


def large_images(folder, count=40, side=1000):
    (folder / "set").mkdir()
    Image.new("L", (side, side)).save(folder / "set/p0_0.png")
    for number in range(1, count):
        shutil.copy(folder / "set/p0_0.png", folder / f"set/p{number % 2}_{number}.png")
    return folder / "set"


def large_file(folder, name):
    path, zeros, y = folder / name, np.zeros((40, 1_000_000), np.uint8), np.arange(40) % 2
    if name.endswith(".mat"):
        scipy.io.savemat(path, {"set": {"X": zeros, "y": y}}, do_compression=True)
    elif name.endswith(".npz"):
        np.savez_compressed(path, X=zeros, y=y)
    elif name.endswith(".csv"):
        path.write_text(("0," * 999 + "1\n") * 2000)
    elif name.endswith(".parquet"):
        pd.DataFrame({"x": list(zeros[:, :100_000]), "y": y}).to_parquet(path)
    else:
        (folder / "set").mkdir()
        (folder / "set/a_1.pgm").write_bytes(b"P5 8000 5000 255\n" + zeros.tobytes())
        shutil.make_archive(folder / "a", "zip" if name.endswith(".zip") else "gztar", folder / "set")
    return path


@pytest.mark.parametrize("name", ["images", "a.mat", "a.npz", "a.csv", "a.parquet", "a.zip", "a.tar.gz"])
def test_refusal_comes_before_the_memory_is_taken(tmp_path, monkeypatch, name):
    path = large_images(tmp_path) if name == "images" else large_file(tmp_path, name)
    monkeypatch.setattr(limits, "memory_limit", lambda: 50_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"would take \d+ MB of memory, and 50 MB is free"):
            load_dataset(path)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@linux_only
def test_under_an_address_space_cap(tmp_path):
    script = """
import resource, sys, psutil
from facecore.data import load_dataset
cap = psutil.Process().memory_info().vms + 300_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
load_dataset(sys.argv[1])
"""
    folder = large_images(tmp_path, count=400)
    result = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True)
    assert "400 images of 1000×1000 would take 800 MB" in result.stderr and "--size" in result.stderr


@linux_only
@pytest.mark.parametrize(
    ("membership", "top", "files", "cache"),
    [
        ("0::/job/step", "", ("memory.max", "memory.current"), "inactive_file"),
        ("4:memory:/job/step", "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes"), "total_active_file"),
    ],
)
def test_a_cgroup_cap_on_an_ancestor(tmp_path, monkeypatch, membership, top, files, cache):
    (tmp_path / "cgroup").write_text(f"1:cpu:/\n{membership}\n")
    for group, limit in (("job/step", "max"), ("job", "9000")):
        (folder := tmp_path / top / group).mkdir(parents=True, exist_ok=True)
        (folder / files[0]).write_text(limit)
        (folder / files[1]).write_text("5000")
        (folder / "memory.stat").write_text(f"anon 4000\n{cache} 1000\n")
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    assert memory_limit() == 5000
