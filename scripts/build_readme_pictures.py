"""Draw docs/images/ from the bundled faces, with the report's own figures.

python scripts/build_readme_pictures.py
"""

import io
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import sweeps
from tracking.report import mistakes
from tracking.report.figures.canvas import save
from tracking.report.figures.charts import heat_map
from tracking.report.page import Picture
from tracking.report.profiles import surface
from tracking.report.refit import refit

ROOT = Path(__file__).parents[1]


def write_side_by_side(figures: list[Figure], path: Path) -> None:
    parts = [Image.open(io.BytesIO(save(figure, "png"))) for figure in figures]
    sheet = Image.new("RGB", (sum(part.width for part in parts), max(part.height for part in parts)), "white")
    left = 0
    for part in parts:
        sheet.paste(part, (left, (sheet.height - part.height) // 2))
        left += part.width
    path.parent.mkdir(exist_ok=True)
    sheet.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(path, optimize=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as workspace:
        results = sweeps.run(ROOT / "examples/surface.toml", dir=workspace, workers=0, tracking=False).results
        faces = mistakes.examples(results, refit(results, int(results.ranking[0])), "faces", 3)
    assert isinstance(faces, Picture)
    figures = [heat_map(surface(results, results.ranking, "m_pca", "m_lda")), faces.figure]
    write_side_by_side(figures, ROOT / "docs/images/report.png")
    print(results.summary.headline())


if __name__ == "__main__":
    main()
