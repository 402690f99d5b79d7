"""Feature functions. Each reads one image at a time, so nothing passes from test images to training."""

from facecore.features.extraction import FEATURES, PIXELS, FeatureKey, extract_features, feature_axes

__all__ = ["FEATURES", "PIXELS", "FeatureKey", "extract_features", "feature_axes"]
