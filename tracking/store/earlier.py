"""What a sweep showed before its spec or its code changed."""

import time
from dataclasses import dataclass
from pathlib import Path

from facecore.configuration import Configuration
from tracking.store.configurations import decode, encode
from tracking.store.files import DamagedError, read_json, write_json
from tracking.store.labels import earlier_label_rankings
from tracking.store.workspace import SweepFolder


@dataclass(frozen=True)
class EarlierRanking:
    """The configurations that were ranked, and the corrected score that they gave."""

    configs: set[Configuration]
    objective: str
    corrected: float
    interval: tuple[float, float]

    def save(self, folder: SweepFolder, of_a_label: bool = False) -> None:
        """Add it to the sweep's earlier rankings, or to those of its labels."""
        place = earlier_label_rankings(folder) if of_a_label else folder.earlier
        write_json(place / f"{time.time_ns():020}.json", vars(self) | {"configs": encode(self.configs)})

    @classmethod
    def open(cls, path: Path) -> "EarlierRanking | None":
        """None if the file is damaged: the trials themselves still enter the correction."""
        try:
            stored = read_json(path)
        except DamagedError:
            return None
        return cls(set(decode(stored["configs"])), stored["objective"], stored["corrected"], tuple(stored["interval"]))
