import numpy as np
import pandas as pd
import pytest

from facecore.data import load_dataset
from facecore.errors import InputError

VECTORS = np.random.default_rng(0).normal(size=(12, 20))
SPREADSHEETS = {
    "comma": lambda text: text,
    "semicolon": lambda text: text.replace(",", ";").replace(".", ",").replace(",png", ".png"),
    "tab": lambda text: text.replace(",", "\t"),
    "space": lambda text: text.replace(",", " "),
    "padded": lambda text: text.replace(",", " , "),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("/", "\\"),
    "title": lambda text: "Faces, spring term\n\n" + text,
    "sep line": lambda text: "sep=,\n" + text,
    "empty cells": lambda text: text.replace("\n", ",\n") + ",,\n\n",
    "no header": lambda text: text.partition("\n")[2],
}


@pytest.fixture
def listing(write_images, names):
    folder = write_images("images/{row}.png")
    return folder / "list.csv", pd.DataFrame({"file": [f"images/{row}.png" for row in range(12)], "who": names})


@pytest.fixture
def embeddings(names):
    return pd.DataFrame(VECTORS).add_prefix("e").assign(person=names)


@pytest.mark.parametrize("form", SPREADSHEETS)
def test_a_list_of_images(listing, assert_twin, form):
    path, frame = listing
    path.write_bytes(SPREADSHEETS[form](frame[::-1].to_csv(index=False, lineterminator="\n")).encode())
    assert_twin(load_dataset(path))


@pytest.mark.parametrize("form", SPREADSHEETS)
def test_a_table_of_vectors(tmp_path, embeddings, names, form):
    path = tmp_path / "a.csv"
    path.write_bytes(SPREADSHEETS[form](embeddings.to_csv(index=False, lineterminator="\n")).encode())
    data = load_dataset(path)
    np.testing.assert_array_equal(data.X, VECTORS)
    assert data.y.tolist() == names and data.image_shape is None


def test_opencv_list(listing, assert_twin):
    path, frame = listing
    path.write_text("".join(f"{path.parent / file};{row // 4}\n" for row, file in enumerate(frame.file)))
    data = load_dataset(path)
    assert_twin(data, np.arange(12) // 4)
    assert not data.warnings


def test_a_missing_image_is_named(listing):
    path, frame = listing
    frame.to_csv(path, index=False)
    (path.parent / "images/0.png").unlink()
    with pytest.raises(InputError, match=r"images/0.png \(line 2\)"):
        load_dataset(path)
    assert len(load_dataset(path, exclude=["0.png"]).y) == 11


def test_a_split_column(listing, faces):
    path, frame = listing
    frame.assign(part=["train", "Test"] * 6).to_csv(path)
    data = load_dataset(path)
    np.testing.assert_array_equal(data.values[data.is_test], faces.values[1::2])


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: frame.to_csv(path),
        lambda frame, path: frame.set_index("label").add_prefix("pixel").assign(age=30).to_csv(path),
        lambda frame, path: frame.to_csv(path, header=False, index=False),
        lambda frame, path: np.savetxt(path, frame.to_numpy(), fmt="%.2e"),
    ],
)
def test_a_table_of_pixels(tmp_path, faces, save):
    small = load_dataset(faces, size=(20, 16))
    save(pd.DataFrame(small.values).assign(label=small.y), tmp_path / "a.csv")
    assert load_dataset(tmp_path / "a.csv").fingerprint == small.fingerprint


def test_parquet_and_data_frames(tmp_path, embeddings, names):
    in_cells = pd.DataFrame({"vector": list(VECTORS), "name": pd.Categorical(names)})
    embeddings.set_index("person").to_parquet(tmp_path / "wide.parquet")
    in_cells.to_parquet(tmp_path / "cells.parquet")
    in_cells.assign(vector=VECTORS.tolist()).to_csv(tmp_path / "cells.csv")
    sources = [[path] for path in tmp_path.iterdir()]
    sources += [[embeddings], [in_cells], [embeddings, "person"], [pd.DataFrame(VECTORS), pd.Series(names)]]
    assert {load_dataset(*source).fingerprint for source in sources} == {load_dataset(VECTORS, names).fingerprint}


@pytest.mark.parametrize("people", [["007", "07", "7"], ["NA", "None", "null"], ["a/b", "Lee, Ann", "=1+1"]])
def test_labels_stay_as_written(tmp_path, embeddings, people):
    embeddings.assign(person=np.repeat(people, 4)).to_csv(tmp_path / "a.csv", index=False)
    assert load_dataset(tmp_path / "a.csv").y.tolist() == np.repeat(people, 4).tolist()


def test_two_label_columns(embeddings, names):
    frame = embeddings.rename(columns={"person": "sitter"}).assign(mood=["sad", "glad"] * 6)
    with pytest.raises(InputError, match=r"data\.y='sitter'"):
        load_dataset(frame)
    with pytest.raises(InputError, match='no column "siter"'):
        load_dataset(frame, y="siter")
    data = load_dataset(frame, x="e1*", y="sitter")
    assert data.y.tolist() == names and data.values.shape == (12, 11)


def test_a_guessed_label_column_is_announced():
    data = load_dataset(pd.DataFrame(np.column_stack([np.arange(12) // 4, VECTORS])))
    np.testing.assert_array_equal(data.X, VECTORS)
    assert "data.y" in data.warnings[0]
    with pytest.raises(InputError, match="Nothing here looks like labels"):
        load_dataset(pd.DataFrame(VECTORS))


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [("e3", "oops", "line 7: e3 holds 'oops'"), ("e3", "", "NaN.*line 7"), ("person", "", "no label for line 7")],
)
def test_a_bad_cell_is_named(tmp_path, embeddings, column, cell, message):
    frame = embeddings.astype(object)
    frame.loc[5, column] = cell
    frame.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=message):
        load_dataset(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "no rows"), (b"a,b\n", "no rows"), (b"a\x81,1,2\n", "CSV UTF-8")]
)
def test_unreadable_tables(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.csv.*{message}"):
        load_dataset(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c,label\n#DIV/0!,5,2,1\n3,9,4,1\n8,1,5,2\n7,4,6,2\n", "line 2: a holds '#DIV/0!'"),
        ("a,b,label\n5,2,1\n9,4,1\n1,5,n/a\n4,6,n/a\n", "no label for line 4, line 5"),
        ("a;b;label\n5;2;1\n1,234;4;1\n1;5;2\n4;6;2\n", "line 3: a holds '1,234'"),
        ("a;b;label\n5;2;1\n1.230;4;1\n1;5;2\n4;6;2\n", "1.230 could mark thousands"),
        ("label,a,b,c\n1,5,2,\n1,9,4,\n2,1,5,\n2,4,6,\n", "c is empty"),
    ],
)
def test_spreadsheet_slips_are_not_read_as_data(tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        load_dataset(tmp_path / "a.csv")


def test_a_folder_whose_labels_are_in_a_list(listing, assert_twin):
    path, frame = listing
    frame.to_csv(path)
    assert_twin(load_dataset(path.parent))
