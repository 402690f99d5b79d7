"""facesweep beside its peers, in one run on the same cores. `make bench` prints every row."""
