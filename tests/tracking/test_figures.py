import io

import matplotlib
import numpy as np
import pytest
from PIL import Image

import facecore
from facecore.evaluation.confusion import cell_numbers, count_cells
from tracking.report.figures.canvas import save
from tracking.report.figures.charts import Curve, Scale, chart
from tracking.report.figures.confusion import confusion_matrix, confusion_pictures
from tracking.report.figures.faces import Group, Shelf, contact_sheet, face_grid

pytestmark = pytest.mark.filterwarnings("error")


def cells_with(people, *mistakes):
    truth, named = np.array([*((person, person) for person in list(range(people)) * 9), *mistakes]).T
    return count_cells(cell_numbers(truth, named, people), people)


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def reddish(picture):
    return picture[..., 0] > picture[..., 2] + 30


@pytest.mark.parametrize("people", [2, 40, 500, 5000])
def test_a_single_mistake_shows_in_the_true_persons_row(people):
    figure = confusion_matrix(cells_with(people, (0, people - 1)), list(range(people)))
    painted = np.asarray(figure.axes[0].images[0].get_array()).astype(int)
    assert np.argwhere(reddish(painted)).tolist() == [[0, len(painted) - 1]]
    assert len(painted) <= 160  # so a cell is at least two pixels wide


def test_pictures_that_share_a_canvas_keep_nothing_of_each_other():
    people, wrong, right = ["<b>x</b>", "$\\frac$", "山田", "a\nb"], cells_with(4, (3, 0)), cells_with(4)
    first, second = confusion_pictures([wrong, right], people, ["a long title with $ signs $", "b"])
    assert [second] == confusion_pictures([right], people, ["b"])
    rows, columns = np.nonzero(reddish(pixels(first)) & ~reddish(pixels(second)))
    height, width, _ = pixels(first).shape
    assert rows.min() > height / 2
    assert columns.max() < width / 2


@pytest.mark.parametrize("shape", [(56, 46), (10, 40), (600, 300)])
def test_faces_stand_upright_at_their_true_proportions(shape):
    image = np.full(shape, 120)
    image[: shape[0] // 2, : shape[1] // 2] = 0
    drawn = pixels(save(face_grid([Shelf("", [Group([image], [])])], (0, 255)), "png"))[..., 0]
    rows, columns = np.nonzero(drawn < 200)
    face = drawn[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    assert face.shape[0] / face.shape[1] == pytest.approx(shape[0] / shape[1], rel=0.05)
    assert [face[2, 2], face[2, -3], face[-3, 2]] == [0, 120, 120]


def test_a_contact_sheet_does_not_grow_past_sixty_people():
    def size(people):
        images = np.random.default_rng(0).integers(0, 255, (2 * people, 6, 5), np.uint8)
        return pixels(contact_sheet(facecore.load_dataset(images, np.repeat(np.arange(people), 2)))).shape

    assert size(3000) == size(60) != size(3)


def test_drawing_neither_reads_nor_changes_the_users_style():
    def drawn():
        return save(chart([Curve("a", np.array([1, 1000]), np.array([0.2, 1.0]))], Scale("x", "log")), "svg")

    plain = drawn()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        before = repr(matplotlib.rcParams)
        assert drawn() == plain
        assert repr(matplotlib.rcParams) == before
    assert b">1,000<" in plain
