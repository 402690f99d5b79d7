import numpy as np
import pytest
from scipy import ndimage, stats

import facecore
from facecore.features import FEATURES, extract_features

NAMES = [name for name in FEATURES if name != "pixels"]


@pytest.fixture(scope="module")
def faces():
    return facecore.load_dataset()


@pytest.mark.parametrize("name", NAMES)
def test_each_image_is_read_alone_whatever_its_range(faces, name):
    together = extract_features(name, faces.values[:60], faces.image_shape)
    alone = extract_features(name, faces.values[41:42] / 255, faces.image_shape)
    np.testing.assert_allclose(alone[0], together[41], atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(2, 3), (8, 8), (130, 90)])
def test_flat_negative_tiny_and_large_images_are_finite(name, shape):
    size = shape[0] * shape[1]
    rows = np.array([np.zeros(size), np.full(size, 7.0), np.random.default_rng(0).normal(size=size)])
    assert np.isfinite(extract_features(name, rows, shape)).all()


def ours(name, faces):
    return extract_features(name, faces.values[:1], faces.image_shape)[0], faces.images[0].astype(float)


def test_equalize_is_the_rank(faces):
    found, image = ours("equalize", faces)
    np.testing.assert_allclose(found, (stats.rankdata(image) - 0.5) / image.size, atol=1e-6)


def test_tan_triggs_against_scipy(faces):
    found, image = ours("tan_triggs", faces)
    edges = ndimage.gaussian_filter(image**0.2, 1, truncate=3) - ndimage.gaussian_filter(image**0.2, 2, truncate=3)
    edges /= np.mean(abs(edges) ** 0.1) ** 10
    edges /= np.mean(np.minimum(abs(edges), 10) ** 0.1) ** 10
    np.testing.assert_allclose(found, 10 * np.tanh(edges / 10).ravel(), atol=1e-4)


def test_gabor_against_a_two_dimensional_filter(faces):
    found, image = ours("gabor", faces)
    logs = np.log1p(255 * image / image.max())
    frequency, angle = 0.1 * 2**0.5, 3 * np.pi / 8
    down, across = np.mgrid[-12:13, -12:13]
    kernel = np.exp(-(down**2 + across**2) * frequency**2 / (2 * 0.56**2))
    kernel = kernel * np.exp(2j * np.pi * frequency * (down * np.sin(angle) + across * np.cos(angle)))
    band = np.sqrt(ndimage.gaussian_filter(abs(ndimage.convolve(logs - logs.mean(), kernel)), 1, truncate=3)[::3, ::3])
    np.testing.assert_allclose(found.reshape(32, -1)[11], stats.zscore(band.ravel()), atol=1e-4)


def test_lbp_against_a_loop(faces):
    found, image = ours("lbp", faces)
    padded, patterns = np.pad(image, 1, mode="edge"), []
    for row, column in np.ndindex(8, 7):  # the first cell
        window = padded[row : row + 3, column : column + 3] >= image[row, column]
        ring = (*window[0], window[1, 2], *window[2, ::-1], window[1, 0])
        patterns.append(str(ring) if sum(ring[i] != ring[i - 1] for i in range(8)) <= 2 else "other")
    counts = np.unique(patterns, return_counts=True)[1]
    np.testing.assert_allclose(np.sort(found[:59][found[:59] > 0] ** 2), np.sort(counts) / 56, atol=1e-6)


def test_plain_vectors_have_only_pixels():
    with pytest.raises(facecore.InputError, match="need images"):
        extract_features("gabor", np.ones((2, 9)), None)
