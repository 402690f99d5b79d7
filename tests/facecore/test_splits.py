import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facecore
from facecore.evaluation.protocol import SplitProtocol

COUNTS = st.lists(st.integers(4, 12), min_size=2, max_size=6)


def labels(counts):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)), counts))


@given(COUNTS, st.floats(0.01, 0.99), st.integers(0, 99))
def test_a_split_is_a_stratified_partition(counts, share, seed):
    y = labels(counts)
    train, test = facecore.split(y, share, seed)
    assert sorted([*train, *test]) == list(range(len(y)))
    wanted = np.clip(share * np.array(counts), 1, np.array(counts) - 1)
    assert np.abs(np.bincount(y[train]) - wanted).max() <= 0.5 + 1e-6


def test_a_seed_means_the_same_split_in_every_release():
    y = [0, 0, 0, 0, 1, 1, 1, 1]
    assert [facecore.split(y, 2, seed).train.tolist() for seed in (0, 1)] == [[2, 3, 6, 7], [0, 2, 4, 7]]


@pytest.mark.parametrize(("train", "message"), [(4, "no test image for 1 of 2 people"), (1.5, "share"), (0, "share")])
def test_bad_training_sizes(train, message):
    with pytest.raises(facecore.InputError, match=message):
        facecore.split(["a"] * 4 + ["b"] * 5, train)


@given(COUNTS, st.sampled_from([None, 2, 3, "loo"]), st.sampled_from([0.0, 0.25]), st.integers(0, 9))
def test_protocols_keep_test_and_holdout_images_out_of_training(counts, folds, holdout, seed):
    y = labels(counts)
    held_out = facecore.split(y, 1 - holdout).test if holdout else None
    protocol = SplitProtocol(y, folds=folds, held_out=held_out)
    splits = [protocol.split(seed, fold) for fold in range(protocol.n_folds)]
    for train, test in splits:
        assert sorted([*train, *test, *protocol.holdout_split.test]) == list(range(len(y)))
    np.testing.assert_array_equal(np.concatenate([test for _, test in splits]), protocol.tested(seed))
    if folds:
        assert sorted(protocol.tested(seed)) == protocol.holdout_split.train.tolist()
    smallest = min(len(train) for train, _ in splits), min(np.bincount(y[train]).min() for train, _ in splits)
    assert (protocol.smallest.images, protocol.smallest.fewest) == smallest


def noise(people, each):
    values = np.random.default_rng(0).random((people * each, 5))
    return facecore.load_dataset(values, np.repeat(np.arange(people), each))


def test_removing_an_image_leaves_the_rest_of_the_holdout_as_it_was():
    faces = noise(52, 10)
    held = set(faces.sources[SplitProtocol.of(faces, {"holdout": 0.2}).holdout_split.test])
    assert 80 < len(held) < 130
    for gone in range(0, 520, 13):
        fewer = faces.subset(np.arange(520) != gone)
        after = SplitProtocol.of(fewer, {"holdout": 0.2}).holdout_split.test
        assert set(fewer.sources[after]) == held - {faces.sources[gone]}


@pytest.mark.parametrize(("named", "bits"), [(True, False), (False, False), (True, True)])
def test_the_holdout_does_not_depend_on_the_order_of_a_tables_columns(named, bits):
    values = np.random.default_rng(0).normal(size=(200, 40)).round(1)
    frame, held = pd.DataFrame(values > 0 if bits else values).add_prefix("f"), []
    for table in (frame, frame.sample(frac=1, axis=1, random_state=0)):
        faces = facecore.load_dataset(table if named else table.to_numpy(), np.arange(200) // 10)
        held.append(SplitProtocol.of(faces, {"holdout": 0.2}).holdout_split.test.tolist())
    assert held[0] == held[1] and 25 < len(held[0]) < 55
    assert len(set((values[held[0]] > 0).sum(axis=1))) > 7


def test_the_holdout_spares_what_the_split_needs_and_can_be_given():
    faces = noise(30, 6)
    protocol = SplitProtocol.of(faces, {"holdout": 0.4, "train": 4})
    assert np.bincount(faces.codes[protocol.split(0).test]).min() == 1
    assert SplitProtocol.of(faces, {"holdout": 0.4}, [3, 9]).holdout_split.test.tolist() == [3, 9]
    with pytest.raises(facecore.InputError, match="holds out no image"):
        SplitProtocol.of(faces, {"holdout": 0.4, "train": 5}).split(0)


@given(
    st.lists(st.integers(3, 9), min_size=8, max_size=12),
    st.sampled_from([None, 2, 5]),
    st.sampled_from([(0.25, 0.0), (0.0, 0.4), (0.2, 0.3)]),
    st.integers(0, 9),
)
def test_strangers_and_background_keep_their_roles_whatever_their_names(counts, folds, shares, seed):
    y = labels(counts)
    protocol, renamed = (
        SplitProtocol(of, folds=folds, strangers=shares[0], background=shares[1]) for of in (y, y.max() - y)
    )
    strangers, background, bounds = protocol.strangers_of(seed), protocol.background_images(seed), protocol.smallest
    assert set(np.flatnonzero(np.isin(y, strangers))) <= set(protocol.tested(seed))
    np.testing.assert_array_equal(protocol.tested(seed), renamed.tested(seed))
    for fold in range(protocol.n_folds):
        train, test = protocol.split(seed, fold)
        learnt = train if background is None else background
        assert not set(strangers) & {*y[train], *y[learnt]}
        assert not set(test) & {*train, *learnt}
        each = np.unique(y[learnt], return_counts=True)[1]
        assert len(each) == bounds.people
        assert np.all(
            np.greater_equal((len(learnt), each.min(), len(train)), (bounds.images, bounds.fewest, bounds.gallery))
        )
