"""PCA on two small tables: a 2-D Gaussian, and scikit-learn's handwritten digits.

python examples/pca.py [FOLDER]     prints the numbers, and draws FOLDER/pca.png
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure
from sklearn.datasets import load_digits

from facecore import PCA
from tracking.report.figures.canvas import BLUE, COLOURS, VERMILION, styled


def gaussian(panel: SubFigure) -> None:
    """The principal axes are the rotation that makes the covariance diagonal."""
    points = np.random.default_rng(0).multivariate_normal([1, 2], [[3, 1.6], [1.6, 1.4]], 500)
    pca = PCA().fit(points)
    rotated = pca.transform(points)
    before, after = panel.subplots(1, 2)
    lengths = 2 * np.sqrt(pca.explained_variance_)
    for axes, cloud, directions, when in (
        (before, points, pca.components_, "before"),
        (after, rotated, np.eye(2), "after"),
    ):
        print(f"Covariance {when} the rotation:\n{np.cov(cloud.T).round(3) + 0.0}")
        centre = cloud.mean(axis=0)
        axes.scatter(*cloud.T, s=8, color=BLUE, alpha=0.4, linewidths=0)
        for direction, length in zip(directions, lengths, strict=True):
            arrow = {"arrowstyle": "->", "color": VERMILION, "linewidth": 2, "shrinkA": 0}
            axes.annotate("", centre + length * direction, centre, arrowprops=arrow)
        axes.set_aspect("equal", adjustable="datalim")
    before.set(title="The principal axes, two deviations long", xlabel="x", ylabel="y")
    after.set(title="The same points along those axes", xlabel="component 1", ylabel="component 2")


def digits(panel: SubFigure) -> None:
    """Two of 64 components already tell some digits apart; a few more make them legible."""
    rows, labels = load_digits(return_X_y=True)
    pca = PCA().fit(rows)
    plane, rebuilt = panel.subplots(1, 2)
    points = pca.transform(rows)[:, :2]
    for (x, y), label in zip(points[::3], labels[::3], strict=True):
        plane.text(x, y, str(label), color=COLOURS[label % len(COLOURS)], size=7, ha="center", va="center")
    plane.update_datalim(points)
    plane.autoscale_view()
    plane.set(title="The digits in two components", xlabel="component 1", ylabel="component 2")
    counts = [2, 5, 10, 20, 40]
    versions = [pca.reconstruct(rows, count) for count in counts]
    for count, version in zip(counts, versions, strict=True):
        share, error = pca.explained_variance_ratio_[:count].sum(), np.mean((version - rows) ** 2)
        print(f"{count:2} components: {share:.1%} of the variance, mean squared error {error:.2f}")
    sheet = np.block([[np.pad(row.reshape(8, 8), 1) for row in version[:10]] for version in [*versions, rows]])
    rebuilt.imshow(sheet, cmap="gray_r", vmin=0, vmax=16, extent=(-0.5, 9.5, len(counts) + 0.5, -0.5))
    rebuilt.set_yticks(range(len(counts) + 1), [*map(str, counts), "original"])
    rebuilt.set(title="Rebuilt from a few components", xticks=range(10), xlabel="digit", ylabel="components")


@styled()
def main(folder: Path) -> None:
    figure = Figure((10, 7.5), layout="constrained")
    rows = figure.add_gridspec(2, 1)
    gaussian(figure.add_subfigure(rows[0]))
    digits(figure.add_subfigure(rows[1]))
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "pca.png", dpi=130)
    print(f"Figure: {folder / 'pca.png'}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
