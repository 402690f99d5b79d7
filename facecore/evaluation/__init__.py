"""Splits, folds, and the evaluation of many configurations from shared fits."""
