"""Choosing the configurations to try: a grid, or an Optuna search."""
