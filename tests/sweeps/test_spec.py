import pytest

from facecore import InputError
from sweeps.spec.request import read_request
from sweeps.spec.space import listed

CLEAN = 'name = "a"\n[data]\ntrain = 0.7\n[space]\nm_pca = { min = 10, max = 14, step = 2 }\nk = [1, 3]\n'


def read(tmp_path, content, *overrides):
    (tmp_path / "spec.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_request(tmp_path / "spec.toml", overrides)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("m_pca", "M_pca").replace("k =", "K ="),
        CLEAN.replace("0.7", '"70%"'),
        CLEAN.replace("[1, 3]", "[1.0, 3, 3]"),
    ],
)
def test_specs_as_people_save_them(tmp_path, content):
    clean, found = read(tmp_path, CLEAN), read(tmp_path, content)
    assert (found.spaces(), found.spec.data, found.spec.name) == (clean.spaces(), clean.spec.data, "a")


def test_paths_are_relative_to_the_spec_or_to_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/somewhere")
    data = read(tmp_path, '[data]\npath = "a.mat"\ntest_path = "~/b"').spec.data
    assert (data.path, data.test_path) == (str(tmp_path / "a.mat"), "/somewhere/b")
    assert read(tmp_path, '[data]\npath = "digits"').spec.data.path == "digits"


@pytest.mark.parametrize(
    ("override", "values"),
    [
        ("k=1,3,5", [1, 3, 5]),
        ("K=[1, 3]", [1, 3]),
        ("M_pca=52:58:2", [52, 54, 56, 58]),
        ("m_pca=1:3,10,all", [1, 2, 3, 10, "all"]),
        ("space.m_pca=1:100:3:log", [1, 10, 100]),
        ("randomness=0.1:0.4:0.1", [0.1, 0.2, 0.3, 0.4]),
        ("shrinkage=1e-3:0.1:3:log", [0.001, 0.01, 0.1]),
        ("bagging=False,true", [False, True]),
        ("metric=Cosine", ["cosine"]),
    ],
)
def test_overrides(tmp_path, override, values):
    axis = override.partition("=")[0].lower().removeprefix("space.")
    assert listed(read(tmp_path, CLEAN, override).spaces()[0].axes[axis]) == values


def test_overrides_of_other_sections(tmp_path):
    spec = read(tmp_path, CLEAN, "data.folds=5", "data.size=56x46", "name=2024", "search.sampler=tpe").spec
    assert (spec.data.folds, spec.data.size, spec.name, spec.search.sampler) == (5, (56, 46), "2024", "tpe")


def test_an_outside_classifier_brings_its_own_axes():
    overrides = ["method=sklearn.neighbors:KNeighborsClassifier", "metric=chebyshev", "n_neighbors=1:2"]
    assert list(map(listed, read_request({}, overrides).spaces()[0].axes.values())) == [["chebyshev"], [1, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[space]\nm_pac = 3", "m_pac is not an axis. Did you mean m_pca"),
        ("[space]\nseed = 3", "Did you mean split_seed"),
        ("[space]\ntrials = 3", "Did you mean search.trials"),
        ("[serach]\ntrials = 3", "Did you mean search"),
        ("[data]\ntrian = 3", "data.trian is not a key of the spec. Did you mean train"),
        ("", "is empty"),
        ("m_pca = 3", "Did you mean space.m_pca"),
        ('data = "faces.mat"', r"Write \[data\]"),
        ('[space]\nmetric = "cosin"', "Did you mean cosine"),
        ('[space]\nmethod = "fisherface"', "Did you mean fisherfaces"),
        ('[space]\nmethod = "nowhere:Thing"', "importing nowhere failed"),
        ('[space]\nmethod = "sklearn.svm:SCV"', "no such class"),
        ('[space]\nmethod = "sklearn.svm:SVC"\ngama = 1', "Did you mean gamma"),
        ("[space]\nk = []", "k is an empty list"),
        ("[space]\nk = 1\nK = 2", "k is given twice"),
        ("[space]\nk = { min = 5, max = 1 }", "range of k runs backward"),
        ("[space]\nk = { min = 1, max = 5, step = 0 }", "k.step = 0"),
        ("[space]\nk = { min = 1, mx = 5 }", "k.mx is not a key of a range. Did you mean max"),
        ("[space]\nk = { min = 1 }", "k is not a valid range"),
        ("[space]\nk = 1.5", "k = 1.5 is not allowed"),
        ("[space]\nk = true", "k = True is not allowed"),
        ('[space]\nk = "three"', "k = 'three' is not allowed"),
        ("[space]\nshrinkage = nan", "shrinkage = nan is not allowed"),
        ("[space]\nshrinkage = { min = 0, max = 1, log = true }", "min must be above 0"),
        ("[data]\ntrain = 70.5", "data.train = 70.5 is not allowed"),
        ("[data]\ntrain = 0.5\nfolds = 5", "two ways to split"),
        ("[search]\ntrials = 9", "needs a sampler"),
        ('[search]\nsampler = "tpe"\ntrials = "many"', "search.trials = 'many' is not allowed. Give a whole number"),
        ('[data]\npath = "C:\\Users\\me"', "not valid TOML"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_slip_names_the_file_the_key_and_the_remedy(tmp_path, content, message):
    with pytest.raises(InputError, match=f"spec.toml.*{message}"):
        read(tmp_path, content)
