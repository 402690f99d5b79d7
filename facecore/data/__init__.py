"""Read face data as people have it. Importing this package loads nothing heavier than NumPy."""

from facecore.data.dataset import Dataset
from facecore.data.limits import memory_limit
from facecore.data.load import load_dataset
from facecore.data.probes import ProbeFormat

__all__ = ["Dataset", "ProbeFormat", "load_dataset", "memory_limit"]
