"""Fitted models: the scikit-learn estimators and the saved recognizer."""
