import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import sweeps
from facecore import InputError, load_dataset
from facecore.evaluation.protocol import SplitProtocol
from tests.facecore.data.kept import IMAGES, PERSON, ROWS, SHOT, offered, write_files

SPLITS = [(np.flatnonzero(k % 6 != SHOT % 6), np.flatnonzero(k % 6 == SHOT % 6)) for k in range(1, 12)]
WRITERS = {
    "mat": lambda path, train, test: savemat(f"{path}.mat", {"trainIdx": train[:, None] + 1.0, "testIdx": test + 1}),
    "npz": lambda path, train, test: np.savez(path, train=train, test=test),
    "one side": lambda path, train, test: np.savez(path, test_index=test),
    "masks": lambda path, train, test: np.savez(path, is_train=np.isin(np.arange(60), train)),
    "json": lambda path, train, test: path.with_suffix(".json").write_text(
        json.dumps({"gallery": train.tolist(), "probe": test.tolist()})
    ),
    "text": lambda path, train, test: [
        np.savetxt(path.with_name(f"{side}_{path.name}.txt"), rows + 1)
        for side, rows in (("train", train), ("test", test))
    ],
}


def assert_splits(data):
    protocol = SplitProtocol.of(data, {})
    assert len(data.splits) == len(SPLITS)
    for seed, wanted in enumerate(SPLITS):
        for rows, expected in zip(protocol.split(seed), wanted, strict=True):
            assert {row.tobytes() for row in data.values[rows]} == {row.tobytes() for row in ROWS[expected]}


def write(folder, form="mat"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, (train, test) in enumerate(SPLITS, 1):
        WRITERS[form](folder / str(number), train, test)
    return folder


@pytest.mark.parametrize("form", WRITERS)
def test_index_files_are_seeds_in_natural_order(tmp_path, form):
    assert_splits(load_dataset(IMAGES, PERSON, splits=write(tmp_path, form)))


def test_splits_beside_the_samples(tmp_path):
    train, test = (np.array(lists) + 1 for lists in zip(*SPLITS, strict=True))
    savemat(tmp_path / "a.mat", {"fea": ROWS, "gnd": PERSON, "trainIdx": train, "testIdx": test})
    assert_splits(load_dataset(tmp_path / "a.mat"))


def test_indices_count_a_lists_own_rows_and_names_need_no_counting(tmp_path):
    folder = write_files(tmp_path / "faces", lambda p, s, n: f"s{11 - p}/{s}.png")
    paths = np.array([f"s{11 - person}/{shot}.png" for person, shot in zip(PERSON, SHOT, strict=True)])
    pd.DataFrame({"path": paths, "who": 11 - PERSON}).to_csv(folder / "list.csv")
    assert_splits(load_dataset(folder / "list.csv", splits=write(tmp_path / "numbers") / "*.mat"))
    for number, (_, test) in enumerate(SPLITS):
        (tmp_path / f"test{number}.txt").write_text("\n".join(paths[test]))
    assert_splits(load_dataset(folder, splits=tmp_path / "test*.txt"))


def test_nothing_is_dropped_under_them(tmp_path):
    images = IMAGES[[0, 0, *range(2, 60)]]
    assert len(load_dataset(images, PERSON, splits=write(tmp_path)).y) == 60
    for options in ({"min_images": 2}, {"duplicates": "near"}, {"test_path": "orl"}):
        with pytest.raises(InputError, match=f"data.{next(iter(options))}"):
            load_dataset(images, PERSON, splits=tmp_path, **options)


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        ({"train": range(50), "test": range(50, 61)}, "rows 0 to 60"),
        ({"train": range(50), "test": range(49, 60)}, "both train and test"),
        ({"train": [1, 1, 2], "test": [5, 6]}, "distinct row numbers"),
        ({"a": [1, 2], "b": [5, 6]}, "such as trainIdx"),
        ({"test": range(2, 60, 6)}, "from 0 or from 1"),
    ],
)
def test_bad_index_files(tmp_path, lists, cause):
    np.savez(tmp_path / "1.npz", **lists)
    with pytest.raises(InputError, match=cause):
        load_dataset(IMAGES, PERSON, splits=tmp_path)


def test_a_sweep_runs_every_split(tmp_path, sweep):
    np.savez(data := tmp_path / "a.npz", X=IMAGES, y=PERSON)
    splits = f"data.splits={write(tmp_path / 'splits/5Train')}"
    assert_splits(offered(data, f"data.splits={tmp_path / 'splits'}")[0])
    options = {"data": data, "dir": tmp_path, "workers": 0, "tracking": False, "quiet": True}
    assert sweeps.run({}, [splits, "m_pca=9", "run.report=false"], **options).trials.split_seed.tolist() == [*range(11)]
    for wrong, cause in (("split_seed=11", "split_seed=0:10"), ("data.folds=2", "published"), ("train=2", "two ways")):
        with pytest.raises(InputError, match=cause):
            sweep(splits, wrong, data=data)


def test_the_published_error_on_orl(public_sets, sweep):
    space = ["method=sklearn.neighbors:NearestCentroid", "scale=unit", "m_pca=all", "split_seed=0:49"]
    result = sweep(*space, f"data.splits={public_sets}/ORL_splits/5Train", data=public_sets / "ORL_32x32.mat")
    errors = 100 * (1 - result.trials.accuracy)
    assert (round(errors.mean(), 1), round(errors.std(), 1)) == (19.3, 2.6)
