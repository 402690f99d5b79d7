"""What has changed since a sweep was last run, and what follows from that."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from facecore.text import counted
from facecore.user_code import UNRECORDED, UserCode
from tracking.analysis.results import Results
from tracking.store.code import code_digests
from tracking.store.earlier import EarlierRanking
from tracking.store.files import DamagedError
from tracking.store.manifest import Manifest, Plan
from tracking.store.trials import DONE, IMPOSSIBLE, Trials
from tracking.store.workspace import SweepFolder


def remember_ranking(folder: SweepFolder, manifest: Manifest, plan: Plan) -> None:
    """Before a new spec replaces it, keep the figure that the old one gave: narrowing must not raise that."""
    with suppress(DamagedError):
        stored = Manifest.open(folder.manifest)
        is_kept = stored.seeds == manifest.seeds and set(Plan.open(folder.plan).configs) <= set(plan.configs)
        if is_kept or stored.mathematics != manifest.mathematics:
            return
        if len((results := Results.open(folder)).ranking):
            configs, summary = {results.trials.configs[row] for row in results.ranking.tolist()}, results.summary
            EarlierRanking(configs, results.objective.key, summary.corrected, summary.interval).save(folder)


def describe_stored(trials: Trials, code: Sequence[UserCode]) -> Iterator[str]:
    """Lines on which stored trials are used, and why others are not."""
    is_stored = np.isin(trials.state, (DONE, IMPOSSIBLE))
    if stored := int(is_stored.sum()):
        yield f"{counted(stored, 'trial')} already stored"
    if trials.outdated and not stored:
        yield "facesweep's algorithms have changed since this sweep was run, so its trials are computed again"
    if trials.unscored and not is_stored.all():
        yield f"{trials.objective.name} needs scores, which earlier trials did not keep, so those are computed again"
    begun = [trials.configs[row] for row in np.flatnonzero(is_stored.any(axis=1)).tolist()] if code else []
    known = code_digests([*trials.unplanned, *begun]) if code else set()
    earlier = {piece: {digest for name, digest in known if name == piece.name} for piece in code}
    edited = [piece for piece, digests in earlier.items() if digests and piece.digest not in digests]
    if edited:
        names = " and ".join(piece.name for piece in edited)
        is_unrecorded = all(earlier[piece] == {UNRECORDED} for piece in edited)
        why = "was not recorded by the release that ran it" if is_unrecorded else "has changed"
        yield f"The code of {names} {why}, so its trials are computed again"
    elif trials.outside:
        yield f"{counted(trials.outside, 'stored trial')} outside this spec: kept, but not shown or ranked"
