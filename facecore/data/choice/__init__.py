"""List the readings of a source's labels and split, and take one only if it stands alone."""
