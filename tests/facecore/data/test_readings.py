"""Data is read with its people and its split, or refused with options that work as printed."""

import io
import unicodedata

import h5py
import numpy as np
import pandas as pd
import pillow_heif
import pytest
from PIL import Image
from scipy.io import savemat

from facecore.data import load_dataset
from facecore.errors import InputError
from sweeps.cli import main
from tests.facecore.data.kept import (
    COLUMNS,
    IMAGES,
    LATE,
    PERSON,
    ROWS,
    SHOT,
    assert_read,
    load_with,
    offered,
    write_files,
)

NAMES = np.array([chr(96 + person) * 3 for person in PERSON])
GRID = IMAGES.reshape(10, 6, 28, 23)
UNEVEN = SHOT <= 6 - PERSON % 3


def side(shot, train="train", test="test"):
    return test if shot > 4 else train


def cells(items):
    array = np.empty((1, len(items)), object)
    for place, item in enumerate(items):
        array[0, place] = item
    return array


def halves(x_train, y_train, x_test, y_test, late=LATE):
    return {x_train: ROWS[~late], y_train: PERSON[~late], x_test: ROWS[late], y_test: PERSON[late]}


# name: (is it read without a question, its split, the paths)
FILES = {
    "two folders": (True, LATE, lambda p, s, n: f"{side(s, 'TrainDatabase', 'TestDatabase')}/s{p}_{s}.png"),
    "nested": (True, LATE, lambda p, s, n: f"{side(s, 'train_set', 'test_set')}/s{p}/{s}.png"),
    "gallery": (True, SHOT > 1, lambda p, s, n: f"{'Probe' if s > 1 else 'Gallery'}/{p}_{s}.png"),
    "sides inside": (True, LATE, lambda p, s, n: f"s{p}/{side(s, 'training', 'testing')}/{s}.png"),
    "sides in names": (True, LATE, lambda p, s, n: f"{side(s)}_{NAMES[n - 1]}_{s}.png"),
    "validation": (True, LATE, lambda p, s, n: f"{side(s, test='val')}/s{p}/{s}.png"),
    "two layouts": (True, SHOT > 1, lambda p, s, n: f"probe/s{p}/{s}.png" if s > 1 else f"gallery/s{p}.png"),
    "running number": (True, None, lambda p, s, n: f"{n}_{p}.png"),
    "person and shot": (True, None, lambda p, s, n: f"{p}_{s}.png"),
    "Val and Gal": (True, None, lambda p, s, n: f"{['Val', 'Gal', *range(8)][p - 1]}/{s}.png"),
    "avif": (True, None, lambda p, s, n: f"s{p}/IMG_{n:04}.avif"),
    "heic": (True, None, lambda p, s, n: f"s{p}/IMG_{n:04}.HEIC"),
    "test folder alone": (False, LATE, lambda p, s, n: f"{side(s, '.')}/s{p}/{s}.png"),
    "other words": (False, LATE, lambda p, s, n: f"{side(s, 'lernen', 'pruefen')}/s{p}_{s}.png"),
    "sessions": (False, LATE, lambda p, s, n: f"session{side(s, 1, 2)}/s{p}/{s}.png"),
    "numbered sides": (False, LATE, lambda p, s, n: f"{side(s, 'Train', 'Test')}/{n}.png"),
    "shot first": (False, None, lambda p, s, n: f"img{s}_{NAMES[n - 1]}.png"),
    "mood first": (False, None, lambda p, s, n: f"{'uvwxyz'[s - 1] * 4}_{NAMES[n - 1]}.png"),
    "two numbers": (False, None, lambda p, s, n: f"{s}_{p}.png"),
    "a folder for each shot": (False, None, lambda p, s, n: f"{'uvwxyz'[s - 1]}/{NAMES[n - 1]}.png"),
    "women and men": (False, None, lambda p, s, n: f"{['women', 'men'][p % 2]}/{NAMES[n - 1]}_{s}.png"),
    "ar": (False, None, lambda p, s, n: f"{'MW'[p % 2]}-{(p + 1) // 2:03}-{s:02}.bmp"),
    "feret": (False, None, lambda p, s, n: f"{p:05}{'fq'[s % 2]}{'abc'[s % 3]}010_930831.tif"),
    "multi-pie": (False, None, lambda p, s, n: f"{p:03}_01_0{s % 2}_051_{s:02}.png"),
    "digits alone": (False, None, lambda p, s, n: f"{p:02}{s:02}.png"),
    "numbered": (False, None, lambda p, s, n: f"IMG_{n}.png"),
}
VARIABLES = {
    "one to train": (True, SHOT > 1, halves("X_train", "Y_train", "X_test", "Y_test", SHOT > 1)),
    "one to test": (True, SHOT > 5, halves("trainX", "trainY", "testX", "testY", SHOT > 5)),
    "trn and tst": (True, LATE, halves("X_trn", "Y_trn", "X_tst", "Y_tst")),
    "equal halves": (True, SHOT > 3, halves("Xtr", "ltr", "Xte", "lte", SHOT > 3)),
    "gallery": (True, SHOT > 1, halves("gallery", "gallery_ids", "probe", "probe_ids", SHOT > 1)),
    "structs": (True, LATE, {side(5 * t): {"X": ROWS[t == LATE], "y": PERSON[t == LATE]} for t in (0, 1)}),
    "shared labels": (True, SHOT > 3, {"train": ROWS[SHOT <= 3], "test": ROWS[SHOT > 3], "y": PERSON[SHOT > 3]}),
    "test flag": (True, LATE, {"fea": COLUMNS, "gnd": PERSON[:, None], "isTest": LATE[:, None] * 1.0}),
    "training flag": (True, LATE, {"fea": COLUMNS, "gnd": PERSON, "train_mask": ~LATE}),
    "words": (True, LATE, {"fea": COLUMNS, "gnd": PERSON, "part": [side(s) for s in SHOT]}),
    "pose too": (True, None, {"fea": COLUMNS, "gnd": PERSON, "pose": SHOT}),
    "labels inside": (True, None, {"data": np.c_[COLUMNS, PERSON]}),
    "labels twice": (True, None, {"data": np.c_[PERSON, COLUMNS].T, "y": PERSON}),
    "labels inside both": (True, LATE, {"train": np.c_[PERSON, ROWS][~LATE], "test": np.c_[PERSON, ROWS][LATE]}),
    "equal cells": (True, None, {"faces": cells(list(GRID.transpose(0, 2, 3, 1)))}),
    "letters": (False, LATE, halves("A", "a", "B", "b")),
    "unnamed flag": (False, LATE, {"fea": COLUMNS, "gnd": PERSON, "t": LATE * 1}),
    "numbered sets": (False, LATE, {"fea": COLUMNS, "who": PERSON, "set": LATE + 1}),
    "sides in order": (False, LATE, {"train": ROWS[~LATE], "test": ROWS[LATE]}),
    "test without labels": (False, None, {"X_train": ROWS, "y_train": PERSON, "X_test": ROWS[:7] // 2}),
    "test with poses alone": (
        False,
        None,
        {"X_train": ROWS, "y_train": PERSON, "pose_train": SHOT, "X_test": ROWS[:12] // 2, "pose_test": SHOT[:12]},
    ),
    "misnamed": (False, None, {"X": ROWS, "label": SHOT, "sitter": PERSON}),
    "a matrix of labels": (False, None, {"X": ROWS, "labels": np.c_[SHOT, PERSON]}),
    "in order": (False, None, {"faces": COLUMNS.T}),
    "stack in order": (False, None, {"faces": IMAGES.transpose(1, 2, 0)}),
    "colours in order": (False, None, {"faces": np.stack([IMAGES] * 3, axis=-1)}),
    "four axes": (False, None, {"pose": GRID.transpose(2, 3, 1, 0)}),
    "people first": (False, None, {"pose": GRID}),
    "three axes": (False, None, {"illum": COLUMNS.reshape(10, 6, -1).T}),
    "a variable each": (False, None, {f"s{person}": stack for person, stack in enumerate(GRID)}),
}


def check(source, is_read, is_test):
    if is_read:
        data = load_dataset(source)
        assert not data.warnings
        return assert_read(data, is_test)
    first, *others = offered(source)
    assert_read(first, is_test)
    return others


@pytest.mark.parametrize("name", FILES)
def test_image_files(tmp_path, name):
    is_read, is_test, path = FILES[name]
    pillow_heif.register_heif_opener()
    check(write_files(tmp_path, path, quality=95), is_read, is_test)


@pytest.mark.parametrize("name", VARIABLES)
def test_variables(tmp_path, name):
    is_read, is_test, variables = VARIABLES[name]
    savemat(tmp_path / "a.mat", variables)
    check(tmp_path / "a.mat", is_read, is_test)


def test_no_option_loses_the_split(tmp_path):
    folder = write_files(tmp_path / "a", lambda p, s, n: f"{side(s)}/{s}_{p}_{s % 2}.png")
    sides = {
        f"{key}_{side(5 * t)}": v[t == LATE]
        for t in (0, 1)
        for key, v in (("X", ROWS), ("a", PERSON), ("b", PERSON // 2))
    }
    np.savez(tmp_path / "sides.npz", **sides)
    np.savez(tmp_path / "flag.npz", X=ROWS, Z=ROWS // 2, a=PERSON, b=PERSON // 2, is_test=LATE)
    for source in (folder, tmp_path / "sides.npz", tmp_path / "flag.npz"):
        readings = offered(source)
        assert [data.is_test.sum() for data in readings] == [20] * len(readings)
        assert_read(readings[0], LATE)


@pytest.mark.parametrize(
    "variables",
    [
        {"facedat": cells([np.moveaxis(IMAGES[UNEVEN & (p == PERSON)], 0, -1) for p in range(1, 11)])},
        {"facedat": cells([COLUMNS[UNEVEN & (p == PERSON)].T for p in range(1, 11)]), "names": NAMES[::6].copy()},
        {"facedat": cells([cells(list(IMAGES[UNEVEN & (p == PERSON)])) for p in range(1, 11)])},
        {"faces": COLUMNS[UNEVEN].T, "nfaces": np.bincount(PERSON[UNEVEN])[1:], "n": 28, "m": 23},
    ],
)
def test_people_from_cells_and_counts(tmp_path, variables):
    savemat(tmp_path / "a.mat", variables)
    data = load_dataset(tmp_path / "a.mat")
    assert_read(data, kept=UNEVEN)
    assert data.y[0] == ("aaa" if "names" in variables else 1)


def test_other_containers(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for test in (False, True):
            file[f"{side(5 * test)}/images"] = IMAGES[test == LATE]
            file[f"{side(5 * test)}/names"] = NAMES[test == LATE].astype(object)
    assert_read(load_dataset(tmp_path / "a.h5"), LATE)
    with h5py.File(tmp_path / "b.h5", "w") as file:
        for name, shot, image in zip(NAMES, SHOT, IMAGES, strict=True):
            file[f"{name}/{shot}"] = image
    assert_read(offered(tmp_path / "b.h5")[0])
    (tmp_path / "arrays").mkdir()
    for key, array in halves("X_train", "y_train", "X_test", "y_test").items():
        np.save(tmp_path / "arrays" / key, array)
    assert_read(load_dataset(tmp_path / "arrays"), LATE)
    encoded = [stream.getvalue() for image in IMAGES if not Image.fromarray(image).save(stream := io.BytesIO(), "PNG")]
    pd.DataFrame({"image": [{"bytes": png, "path": None} for png in encoded], "label": PERSON}).to_parquet(
        tmp_path / "a.pq"
    )
    assert_read(load_dataset(tmp_path / "a.pq"))
    assert_read(load_dataset(ROWS, per_person=6))


def test_everything_is_accounted_for(tmp_path):
    third = {"X_val": ROWS[:3] // 2, "y_val": PERSON[:3], "mean": ROWS.mean(axis=0)}
    np.savez(tmp_path / "a.npz", **halves("X_train", "y_train", "X_test", "y_test"), **third)
    assert load_dataset(tmp_path / "a.npz").warnings == ("Skipped X_val (3×644), y_val (3), mean (644).",)
    assert "X_test" in load_dataset(tmp_path / "a.npz", x="X_train", y="y_train").warnings[0]
    np.savez(tmp_path / "b.npz", X=ROWS, y=PERSON, more=ROWS[:7] // 2)
    assert "Skipped more (7×644)." in offered(tmp_path / "b.npz")[0].notes
    folder = write_files(tmp_path / "c", lambda p, s, n: f"{side(s)}/s{p}/{s}.png")
    write_files(folder, lambda p, s, n: f"extra/{n % 9}.png")
    assert_read(offered(folder)[0], LATE)
    assert_read(load_dataset(folder, exclude="extra", test_where="none"))


@pytest.mark.parametrize(
    ("lists", "is_test"),
    [
        ({"identity.txt": lambda p, s, n: f"{n:03}.png {p + 2000}"}, None),
        ({"ids.csv": lambda p, s, n: f"{n:03},{NAMES[n - 1]},{side(s)}"}, LATE),
        (
            {
                f"{word}.txt": lambda p, s, n, w=word: f"images/{n:03}.png {p}" * (side(s) == w)
                for word in ("train", "test")
            },
            LATE,
        ),
    ],
)
def test_lists_among_the_images(tmp_path, lists, is_test):
    write_files(tmp_path, lambda p, s, n: f"images/{n:03}.png")
    for name, line in lists.items():
        (tmp_path / name).write_text("\n".join(filter(None, map(line, PERSON, SHOT, range(1, 61)))))
    assert_read(load_dataset(tmp_path), is_test)
    if "identity.txt" in lists:
        assert_read(load_dataset(tmp_path / "identity.txt"))
        (tmp_path / "list_eval_partition.txt").write_text(
            "".join(f"{n + 1:03}.png {2 * t}\n" for n, t in enumerate(LATE))
        )
        assert_read(offered(tmp_path)[0], LATE)


@pytest.mark.parametrize(("encoding", "delimiter"), [("cp1252", ";"), ("utf-16", "\t")])
def test_what_excel_saves(tmp_path, encoding, delimiter):
    write_files(tmp_path, lambda p, s, n: f"{side(s)}/{n}.png")
    lines = ["file;name", *(f"{side(SHOT[n])}/{n + 1}.png;Modèle {p}" for n, p in enumerate(PERSON))]
    (tmp_path / "a.csv").write_bytes("\r\n".join(lines).replace(";", delimiter).encode(encoding))
    assert_read(data := load_dataset(tmp_path / "a.csv"), LATE)
    assert data.y[0] == "Modèle 1"


PIXELS = pd.DataFrame(ROWS).add_prefix("pixel")
TABLES = {
    "a break in the first row": (
        True,
        None,
        PIXELS.assign(name=NAMES, note=["two\nlines"] + ["ok"] * 59).iloc[:, ::-1],
    ),
    "sorted columns": (True, None, PIXELS.assign(label=PERSON).sort_index(axis=1)),
    "last to first": (True, None, pd.DataFrame(ROWS).iloc[:, ::-1].assign(who=NAMES)),
    "Val": (True, None, PIXELS.assign(who=NAMES, Val_Kilmer=(PERSON == 3) * 1)),
    "a flag": (True, LATE, PIXELS.assign(subject=PERSON, is_test=LATE, shot=SHOT)),
    "usage": (True, LATE, PIXELS.assign(who=NAMES, Usage=[side(s, "Training", "PublicTest") for s in SHOT])),
    "numbered sides": (False, LATE, PIXELS.assign(label=PERSON, split=LATE * 1)),
    "the label is the shot": (False, None, PIXELS.assign(label=SHOT, sitter=NAMES)),
    "bare": (False, None, pd.DataFrame(np.c_[SHOT, PERSON, ROWS])),
    "bare with a flag": (False, LATE, pd.DataFrame(np.c_[PERSON, ROWS, LATE])),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables(tmp_path, name):
    is_read, is_test, frame = TABLES[name]
    frame.to_csv(tmp_path / "a.csv", index=False, header="bare" not in name)
    check(tmp_path / "a.csv", is_read, is_test)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("column", [PERSON, 0.5 * PERSON, PERSON % 2, np.arange(60), 100 * PERSON + SHOT])
def test_a_column_that_gives_the_label_away_is_no_feature(tmp_path, header, column):
    noise = np.random.default_rng(0).normal(size=(60, 12)).round(3)
    frame = pd.DataFrame(noise).add_prefix("f")
    frame.insert(0, "name", NAMES)
    frame.insert(1 if header else 5, "label" if column is PERSON else "code", column)
    frame.to_csv(tmp_path / "a.csv", index=False, header=header)
    np.testing.assert_array_equal(load_dataset(tmp_path / "a.csv").X, noise)


def test_per_person_counts_the_rows_that_a_flag_splits():
    assert_read(load_dataset(PIXELS.assign(is_test=SHOT > 3), per_person=6), SHOT > 3)


def test_stated_labels_are_used_and_never_questioned(tmp_path):
    assert load_dataset(load_dataset(IMAGES, PERSON), SHOT).y.tolist() == SHOT.tolist()
    assert load_dataset(PIXELS.assign(label=SHOT, sitter=NAMES), y="label").y.tolist() == SHOT.tolist()
    np.savez(tmp_path / "a.npz", X=ROWS, y=SHOT)  # as for a permutation test
    assert load_dataset(tmp_path / "a.npz").y.tolist() == SHOT.tolist()


def test_light_does_not_pass_for_the_person(tmp_path, public_sets):
    yale = load_dataset(public_sets / "YaleB_32x32.mat")
    for person in range(8):
        for light, image in enumerate(yale.images[yale.codes == person][::4]):
            for layout in ("a/{0}_{1}.png", "b/{1}_{0}.png", "c/yaleB{0:02}_P00A+{1:03}E+00.png"):
                (path := tmp_path / layout.format(person, light)).parent.mkdir(exist_ok=True)
                Image.fromarray(image).save(path)
    readings = load_dataset(tmp_path / "a"), offered(tmp_path / "b")[0], load_dataset(tmp_path / "c")
    assert [len(data.people) for data in readings] == [8, 8, 8]


def test_splits_and_groups_by_name(tmp_path):
    folder = write_files(tmp_path, lambda p, s, n: f"s{p}/shot{s}.png")
    for line in ("data.test_pattern='[56]\\.png'", "data.train_pattern='shot[1-4]'"):
        assert_read(load_with(folder, line), LATE)
    data = load_dataset(folder, train_pattern="shot1", test_pattern="shot[56]", group=r"shot(\d)")
    assert_read(data, LATE, LATE | (SHOT == 1))
    assert "30 images" in data.warnings[0] and set(data.groups[data.is_test]) == {"5", "6"}
    for options, cause in (
        ({"train_pattern": "[1-5]", "test_pattern": "[56]"}, "both match"),
        ({"test_pattern": "*6.png"}, "not a regular expression"),
        ({"test_pattern": "probe"}, "matches none"),
        ({"group": "light"}, "not a column or variable"),
        ({"group": "shot([12])"}, "s1/shot3.png"),
    ):
        with pytest.raises(InputError, match=cause):
            load_dataset(folder, **options)


def test_groups_from_a_column_or_a_variable(tmp_path):
    np.savez(tmp_path / "a.npz", X=ROWS, y=PERSON, pose=SHOT)
    sides = halves("X_train", "y_train", "X_test", "y_test") | {"pose_train": SHOT[~LATE], "pose_test": SHOT[LATE]}
    np.savez(tmp_path / "b.npz", **sides)
    for source in (tmp_path / "a.npz", PIXELS.assign(y=PERSON, pose=SHOT), tmp_path / "b.npz"):
        data = load_dataset(source, group="pose")
        assert data.groups.tolist() == [*map(str, SHOT if data.is_test is None else [*SHOT[~LATE], *SHOT[LATE]])]
        assert data.fingerprint == load_dataset(source).fingerprint


def test_a_16_bit_negative_and_a_mistyped_exif_tag(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x0131] = 6, "abc"
    # The tag of the text becomes XResolution, which must be a fraction.
    mistyped = exif.tobytes().replace(b"\x01\x31", b"\x01\x1a")
    for row, image in enumerate(IMAGES[:12]):
        for kind in ("tif", "jpg"):
            (tmp_path / kind).mkdir(exist_ok=True)
        Image.fromarray(65535 - image * np.uint16(257)).save(tmp_path / f"tif/s{row // 6}_{row}.tif", tiffinfo={262: 0})
        Image.fromarray(np.rot90(image)).save(tmp_path / f"jpg/s{row // 6}_{row}.jpg", exif=mistyped, quality=98)
    np.testing.assert_array_equal(load_dataset(tmp_path / "tif").images, IMAGES[:12] * np.uint16(257))
    assert np.abs(load_dataset(tmp_path / "jpg").X - ROWS[:12]).mean() < 1.5


def test_run_says_how_the_data_was_read_and_what_to_exclude(tmp_path, capsys):
    folder = write_files(tmp_path / "yale", lambda p, s, n: f"yaleB{p:02}/yaleB{p:02}_P00A+{s:03}E+00.pgm")
    noise = np.random.default_rng(0).integers(9, 12, (10, 48, 64), np.uint8)
    for person, frame in enumerate(noise, 1):
        Image.fromarray(frame).save(folder / f"yaleB{person:02}/yaleB{person:02}_P00_Ambient.pgm")
    Image.fromarray(IMAGES[0, ::-1]).save(folder / "yaleB01/yaleB01_P00A+095E+00.pgm.bad", "PPM")
    Image.fromarray(IMAGES[7, ::3, ::3]).save(folder / "yaleB02/small.pgm")
    assert offered(folder)[0].image_shape == (28, 23)
    name = unicodedata.normalize("NFD", "été")
    common = ["--dir", str(tmp_path / "runs")]
    run = ["run", "m_pca=9", "run.report=false", "--data", str(folder), "--size", "28x23", "--workers", "0"]
    assert main([*run, "--no-tracking", "--name", name, *common]) == 0
    said = "".join(capsys.readouterr())
    assert "People from the folder names" in said and "10 images are blank" in said and "enlarged up to 3" in said
    advice = said[said.index("data.exclude=") :].splitlines()[0]
    assert_read(load_with(folder, advice))
    assert main(["best", name, *common]) == main(["best", "été", *common]) == 0
