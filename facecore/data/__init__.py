"""Read face data as people have it. Importing this package loads nothing heavier than NumPy.

`load` hands a source to `images`, `matrices` or `tables`. Each finds the samples and lists the ways to label and split
them; `choice` takes one or asks. `layout` then turns flat images upright, and `checks` drops copies and refuses what
cannot be swept. `probes` takes new samples down the same road.
"""

from facecore.data.dataset import Dataset
from facecore.data.limits import memory_limit
from facecore.data.load import load_dataset
from facecore.data.probes import ProbeFormat

__all__ = ["Dataset", "ProbeFormat", "load_dataset", "memory_limit"]
