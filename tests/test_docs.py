"""The README's commands and the manual's examples run as written."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from PIL import Image

from sweeps.spec.request import read_request
from tests.commands import ROOT, facesweep, free_port, stopping, wait_for
from tests.tracking.conftest import answers

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_readmes_make_targets_lead_to_the_demo_and_the_tests():
    plans = [
        subprocess.check_output([*shlex.split(line, comments=True), "--dry-run"], cwd=ROOT, text=True)
        for line in blocks(PAGES[0], "sh")[0].splitlines()
    ]
    assert "facesweep run\n" in plans[0]
    assert "pytest" in plans[1]


def test_the_readmes_commands(small, tmp_path):
    for number, (image, person) in enumerate(zip(small.images[:40], small.y, strict=False)):
        (tmp_path / f"faces/s{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / f"faces/s{person}/{number}.png")
    shutil.copy(tmp_path / "faces/s2/10.png", tmp_path / "new.png")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    lines = [shlex.split(line, comments=True)[2:] for line in blocks(PAGES[0], "console")[0].splitlines()]
    printed = {words[0]: facesweep(*words, cwd=tmp_path).stdout for words in lines}
    assert "s2/10.png" in printed["predict"]
    assert "sklearn.svm:SVC" in printed["results"]


@pytest.mark.parametrize("name", ["spec.md", "methods.md", "extending.md", "comparisons.md", "report.md"])
def test_the_manuals_python(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,), names = blocks(ROOT / "docs" / name, "python"), {}
    exec(example, names)
    assert {"result", "model"} & set(names)


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    port, printed = free_port(), []
    text = TUTORIAL.read_text().replace("5001", str(port))
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": search_path, "PYTHONPATH": str(ROOT)}, "text": True}
    with ExitStack() as stack:
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            script = re.sub(r"(?m)^\$ ", "", block)
            if file := re.match(r"# (\w+\.\w+)\n", block):
                (tmp_path / file[1]).write_text(block)
            elif "models serve" in block:
                server = stack.enter_context(stopping(subprocess.Popen(["sh", "-ec", script], **options)))
                wait_for(lambda server=server: answers(port) or server.poll() is not None)
            else:
                command = [sys.executable, "-c", block] if language == "python" else ["sh", "-ec", script]
                done = subprocess.run(command, capture_output=True, **options)
                assert done.returncode == 0, block + done.stderr
                printed.append(done.stdout + done.stderr)
    inspected, first, own, _, _, predicted, _, served = printed[1:]
    assert "15 people" in inspected
    assert "Corrected accuracy" in first
    assert own.count("Computed 40 trials") == 2
    assert (tmp_path / "heat-map.pdf").read_bytes().startswith(b"%PDF")
    assert re.search(r"Whitening \(ours\).*\d\d\.\d", (tmp_path / "table.tex").read_text())
    assert re.search(r"new.png +person15 ", predicted)
    assert "'person': 'person15'" in served


def test_the_manuals_specs_are_valid_and_its_links_lead_somewhere(tmp_path):
    for page in PAGES:
        for spec in blocks(page, "toml") if page != TUTORIAL else ():  # the tutorial's needs its own module
            (tmp_path / "spec.toml").write_text(spec)
            assert read_request(tmp_path / "spec.toml").spaces()
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
