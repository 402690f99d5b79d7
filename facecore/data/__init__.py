"""Read face data as people have it. Importing this package loads nothing heavier than NumPy.

`load` hands a source to `images`, `matrices` or `tables`. Each finds the samples and their metadata: the columns or
variables with one value for each sample. `metadata` takes the labels, the split and the groups from those, or raises
an `ambiguity` error with the options that settle it. `layout` then turns flat images upright, and `checks` drops
copies and refuses what cannot be swept. `probes` preprocesses new samples as the training data was.
"""

from facecore.data.dataset import Dataset
from facecore.data.limits import memory_limit
from facecore.data.load import load_dataset
from facecore.data.probes import ProbeFormat

__all__ = ["Dataset", "ProbeFormat", "load_dataset", "memory_limit"]
