"""Scaling, PCA, LDA and the other subspaces, as plain functions on arrays."""
