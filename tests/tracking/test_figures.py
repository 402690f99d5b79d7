import io

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

import facecore
from facecore.evaluation.confusion import cell_numbers, count_cells
from facecore.evaluation.objectives import OBJECTIVES
from tracking.report.figures.canvas import save
from tracking.report.figures.charts import Curve, Scale, Surface, chart, heat_map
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


@pytest.mark.parametrize("objective", ["accuracy", "eer"])
def test_a_heat_maps_colours_cover_every_score_and_are_shared_with_the_one_beside_it(objective):
    good_first = np.linspace(0.95, 0.05, 100) if objective == "accuracy" else np.linspace(0.05, 0.95, 100)
    scale = Scale("x", names=list("0123456789"))
    whole, top = (
        Surface(scale, scale, scores.reshape(-1, 10), (0, 0), OBJECTIVES[objective])
        for scores in (good_first, good_first[:20])
    )
    images = [heat_map(surface, [whole, top]).axes[0].images[0] for surface in (whole, top)]
    colours = images[0].to_rgba(good_first)
    assert len(np.unique(colours[::2], axis=0)) == 50
    assert colours[0].tolist() == list(matplotlib.colormaps["viridis"](1.0))
    assert images[1].to_rgba(good_first).tolist() == colours.tolist()
    bar = images[0].colorbar
    assert [float(label.get_text()) for label in bar.ax.get_yticklabels()] == pytest.approx(100 * bar.get_ticks())


def test_forty_real_names_are_whole_and_apart():
    names = [f"Gwendolyn Papadopoulos-Smith {number}" for number in range(40)]
    figure = confusion_matrix(cells_with(40), names)
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer) for text in figure.axes[0].texts if text.get_text() in names]
    assert len(boxes) == 80
    assert all(box.count_overlaps(boxes) == 1 and min(box.x0, box.y0) > 0 for box in boxes)
