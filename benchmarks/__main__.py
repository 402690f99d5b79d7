"""python -m benchmarks [GROUP ...]"""

import os
import shutil
import sys

from tracking.mlflow import keep_mlflow_quiet


def main() -> None:
    # An older BLAS kernel may have been forced; both sides should have the machine's best.
    for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "RAY_ADDRESS"):
        os.environ.pop(setting, None)
    os.environ["MLFLOW_LOGGING_LEVEL"] = "ERROR"
    keep_mlflow_quiet()
    from benchmarks import estimators, honesty, scaling, sizes, workloads
    from benchmarks.setting import CORES, SCRATCH

    speed = [
        *(workloads.surface, workloads.slow_peers, workloads.randomness, workloads.tpe, workloads.logging),
        *(workloads.small, estimators.estimators, workloads.commands, scaling.actors, scaling.growth),
        *(workloads.ui, workloads.images, sizes.whole_sizes, sizes.sizes),
    ]
    groups = {group.__name__: group for group in (*speed, honesty.auto, honesty.searching, honesty.flattery)}
    if unknown := set(sys.argv[1:]) - set(groups):
        raise SystemExit(f"There is no group {min(unknown)}. Choose from {', '.join(groups)}.")
    print(f"| on {CORES} cores | facesweep | peer | ratio | target |\n|---|---|---|---|---|")
    SCRATCH.mkdir()
    try:
        for group in [groups[name] for name in sys.argv[1:]] or speed:
            os.environ.pop("MLFLOW_TRACKING_URI", None)  # the user's, or the one that a peer has set
            for row in group():
                ratio = "" if row.ratio is None else f"{row.ratio:,.{row.ratio < 100:d}f}×"
                print(f"| {row.what} | {row.ours} | {row.peer} | {ratio} | {row.target} |", flush=True)
    finally:
        shutil.rmtree(SCRATCH)


main()
