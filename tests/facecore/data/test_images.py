import shutil
import tarfile
import unicodedata

import numpy as np
import pytest
from PIL import Image

from facecore.data import load_dataset
from facecore.errors import InputError


@pytest.mark.parametrize(
    "template",
    [
        "{person}/{shot}.png",
        "download/faces/{person}/{shot}.png",
        "{person}/photos/{shot}.png",
        "{person}_{shot:02}.png",
        "top/{person}-{shot}.PNG",
        "{person} ({shot}).png",
        "{person}{shot}.png",
        "{person}.mood{shot}",
        "{person}_mood{shot}.png",
        "{row}_{person}.png",
    ],
)
def test_layouts(write_images, assert_twin, template):
    data = load_dataset(write_images(template, format="PNG"))
    assert_twin(data)
    assert not data.warnings


@pytest.mark.parametrize(
    ("template", "people"),
    [
        ("{person}_{shot:04}.png", ["John_Doe", "John_Smith", "Mary_Ann_Lee"]),
        ("{person}_P00A+{shot:03}E+00.png", ["yaleB01", "yaleB02", "yaleB03"]),
        ("{person}_{shot}.png", ["s1", "s2", "s10"]),
        ("{person}_{shot}.png", [1, 2, 10]),
        ("{person}/{shot}.png", ["007", "08", "9"]),
        ("{person}/{shot}.png", ["<b>x", "José Núñez", "李雷"]),
    ],
)
def test_names_are_kept_in_natural_order(write_images, assert_twin, template, people):
    labels = np.repeat(people, 4).tolist()
    data = load_dataset(write_images(template, people=labels))
    assert_twin(data, labels)
    assert data.people.tolist() == people
    assert data.codes.tolist() == [0] * 4 + [1] * 4 + [2] * 4


def test_accents_are_spelled_one_way(write_images):
    people = [unicodedata.normalize("NFD", name) for name in ["Zoé"] * 6 + ["Åke"] * 6]
    assert set(load_dataset(write_images("{person}/{row}.png", people=people)).y) == {"Zoé", "Åke"}


@pytest.mark.parametrize(
    ("template", "pattern"),
    [
        ("img{shot}_{person}.png", r"_([a-z]+)"),
        ("{person}_side{shot}_1.png", r"^([^_]+)_"),
        ("{person}/day{shot}/1.png", r"([^/]+)/[^/]+/[^/]+$"),
        ("day{shot}/{person}/1.png", r"([^/]+)/[^/]+$"),
    ],
)
def test_an_ambiguous_layout_needs_a_pattern(write_images, assert_twin, template, pattern):
    folder = write_images(template)
    with pytest.raises(InputError, match=r"data\.label_pattern"):
        load_dataset(folder)
    assert_twin(load_dataset(folder, label_pattern=pattern))


@pytest.mark.parametrize(("pattern", "cause"), [("(", "not a regular"), ("(alice|bob)", "carol_8.png")])
def test_a_bad_pattern(write_images, pattern, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(write_images("{person}_{shot}.png"), label_pattern=pattern)


@pytest.mark.parametrize("form", ["zip", "tar", "gztar", "bztar", "xztar"])
@pytest.mark.parametrize("template", ["{person}/{shot}.png", "top/{person}_{shot}.png"])
def test_archives(write_images, assert_twin, tmp_path, form, template):
    people = ["Anaïs"] * 4 + ["bob"] * 4 + ["李雷"] * 4
    archive = shutil.make_archive(tmp_path / "set", form, write_images(template, people=people))
    assert_twin(load_dataset(archive), people)


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_a_truncated_archive(write_images, tmp_path, form):
    path = tmp_path / shutil.make_archive(tmp_path / "set", form, write_images())
    end = path.stat().st_size // 2
    if form == "tar":
        with tarfile.open(path) as archive:
            end = archive.getmembers()[-1].offset
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(InputError, match=path.name):
        load_dataset(path)


@pytest.mark.parametrize("template", ["{side}/{{person}}/{{shot}}.png", "x/{side}/{{person}}_{{shot}}.png"])
def test_train_and_test_twins(write_images, faces, template):
    train, test = [0, 4, 5, 6, 8, 9], [1, 2, 3, 7, 10, 11]
    write_images(template.format(side="Train"), rows=train)
    folder = write_images(template.format(side="test"), rows=test)
    data = load_dataset(folder)
    np.testing.assert_array_equal(data.values[~data.is_test], faces.values[train])
    np.testing.assert_array_equal(data.values[data.is_test], faces.values[test])
    apart = load_dataset(next(folder.rglob("Train")), test_path=next(folder.rglob("test")))
    assert apart.fingerprint == data.fingerprint


@pytest.mark.parametrize("form", ["PPM", "PNG", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000"])
def test_formats_are_known_by_content(write_images, assert_twin, form):
    write_images("{person}/{shot}", rows=range(6), format=form, lossless=True)
    assert_twin(load_dataset(write_images("{person}/{shot}.JPG", rows=range(6, 12), format=form, lossless=True)))


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg(write_images, faces, mode):
    data = load_dataset(write_images("{person}/{shot}.jpeg", change=lambda image: image.convert(mode), quality=98))
    assert np.abs(data.X - faces.X).mean() < 1.5


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P"])
def test_colour_palette_and_alpha(write_images, assert_twin, mode):
    assert_twin(load_dataset(write_images(change=lambda image: image.convert(mode))))


def sixteen_bit(image):
    return Image.fromarray(np.asarray(image).astype(np.uint16) * 257)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
@pytest.mark.parametrize("deep", [range(12), range(5), range(5, 12)])
def test_16_bit_images_keep_their_range(write_images, faces, suffix, deep):
    write_images("{person}/{shot}." + suffix)
    data = load_dataset(write_images("{person}/{shot}." + suffix, rows=deep, change=sixteen_bit))
    np.testing.assert_array_equal(data.X, faces.X * 257)


def test_float_images_do_not_mix_with_others(write_images):
    write_images("{person}/{shot}.tif")
    folder = write_images("{person}/{shot}.tif", rows=[5], change=lambda image: image.convert("F"))
    with pytest.raises(InputError, match=r"floating-point.*bob/9\.tif"):
        load_dataset(folder)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_exif_rotation(write_images, faces, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    saving = {"quality": 98} if suffix == "jpg" else {}
    folder = write_images(
        "{person}/{shot}." + suffix, change=lambda image: image.rotate(90, expand=True), exif=exif, **saving
    )
    data = load_dataset(folder)
    assert data.image_shape == (56, 46)
    assert np.abs(data.X - faces.X).mean() < 1.5


def test_clutter_is_passed_over_and_counted(write_images, assert_twin):
    folder = write_images()
    for name in (".DS_Store", "__MACOSX/alice/._8.png", "bob/Thumbs.db", "README", "bob/WS_FTP.LOG"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("BMW P1 notes")
    Image.new("L", (9, 9)).save(folder / "preview.png")
    (folder / "bob" / "loop").symlink_to(folder)
    data = load_dataset(folder)
    assert_twin(data)
    assert "3 hidden or system files" in str(data.notes) and "2 non-image files" in str(data.notes)
    assert "preview.png" in data.warnings[0]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".pgm", ""])
@pytest.mark.parametrize("kept", [20, 500])
def test_a_truncated_image_is_named(write_images, suffix, kept):
    folder = write_images("{person}/{shot}" + suffix, format=None if suffix else "GIF")
    path = folder / f"bob/9{suffix}"
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=rf"bob/9{suffix} cannot be read.*data\.exclude"):
        load_dataset(folder)


def test_exclude(write_images, assert_twin):
    write_images("{person}/{person}_Ambient.pgm", change=lambda image: image.resize((9, 9)))
    write_images("rejects/{row}.png")
    data = load_dataset(write_images(), exclude=["*_ambient.pgm", "rejects", "*.bak"])
    assert_twin(data)
    assert data.warnings == ("data.exclude: *.bak matches no file.",)


def test_mixed_sizes(write_images, assert_twin):
    write_images()
    folder = write_images(rows=[0, 7], change=lambda image: image.resize((92, 112), Image.Resampling.NEAREST))
    with pytest.raises(InputError, match=r"(?s)56×46 \(10, .*112×92 \(2, such as alice/8.png.*--size 56x46"):
        load_dataset(folder)
    assert_twin(load_dataset(folder, size=(56, 46)))


def test_files_and_arrays_resize_alike(write_images, faces):
    from_files, from_array = load_dataset(write_images(), size=(20, 17)), load_dataset(faces, size=(20, 17))
    assert from_files.image_shape == (20, 17)
    np.testing.assert_array_equal(from_files.values, from_array.values)


def test_progress(write_images):
    calls = []
    load_dataset(write_images(), progress=lambda done, total: calls.append((done, total)))
    assert calls == sorted(calls) and calls[-1] == (12, 12)


def test_one_persons_folder(write_images):
    with pytest.raises(InputError, match="a single person, give the folder that holds"):
        load_dataset(write_images() / "alice")


def test_paths_that_hold_no_data(tmp_path):
    (tmp_path / "notes.docx").write_text("words")
    for name, cause in (("absent", "does not exist"), (".", "no images"), ("notes.docx", "not a form")):
        with pytest.raises(InputError, match=cause):
            load_dataset(tmp_path / name)


def test_home_is_expanded(write_images, assert_twin, monkeypatch):
    monkeypatch.setenv("HOME", str(write_images().parent))
    assert_twin(load_dataset("~/faces"))
