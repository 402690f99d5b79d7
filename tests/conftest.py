import os
from pathlib import Path

import pytest
from hypothesis import settings

# Before anything imports MLflow: the tests read stores back through its client.
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
# Before anything imports Ray: some tests start a guarded one in this process.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token"}
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # test files run side by side
for inherited in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
    os.environ.pop(inherited, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("FACESWEEP_TEST_DATA")
    if not folder:
        pytest.skip("FACESWEEP_TEST_DATA does not name the folder of public face sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def small():
    from tests.commands import small_faces

    return small_faces()


@pytest.fixture
def sweep(small, tmp_path):
    """Runs a small sweep in this test's workspace: by default in-process, unlogged and without a report."""
    import sweeps

    def run(*overrides, spec=None, **options):
        defaults = {"data": small, "name": "sweep", "dir": tmp_path, "workers": 0, "tracking": False, "quiet": True}
        return sweeps.run(spec or {}, ["split_seed=0:2", "run.report=false", *overrides], **defaults | options)

    return run
