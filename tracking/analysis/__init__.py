"""Ranking, statistics and tables, computed from stored trials."""
