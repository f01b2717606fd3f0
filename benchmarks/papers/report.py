"""Tables as Markdown, and plots as SVG."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from passerby.evaluation.metrics import Curve

# Text stays text and ids are fixed, so the files are small and change only when the figures do.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "passerby", "font.size": 9})


class Report:
    def __init__(self, images: Path) -> None:
        self.tables: dict[str, str] = {}
        self._images = images
        images.mkdir(parents=True, exist_ok=True)

    def table(self, name: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        lines = [f"| {' | '.join(map(_cell, row))} |" for row in (header, *rows)]
        self.tables[name] = "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
        print(self.tables[name], end="\n\n")

    @contextmanager
    def plot(self, name: str, panels: int) -> Iterator[Sequence[Axes]]:
        figure = Figure((min(4.5 * panels, 11), 3.5 if panels < 3 else 2.8), layout="constrained")
        yield figure.subplots(1, panels, squeeze=False)[0]
        figure.savefig(self._images / f"experiments-{name}.svg", metadata={"Date": None, "Creator": None})


def draw_curves(axes: Axes, title: str, curves: Mapping[str, Curve], style: str = "-") -> None:
    for index, (name, curve) in enumerate(curves.items()):
        recall, precision = np.r_[0, curve.recall], curve.precision
        if len(precision):
            axes.plot(recall, np.r_[precision[0], precision], style, color=f"C{index}", label=name)
    axes.set(title=title, xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(True, alpha=0.3)


def _cell(value: object) -> str:
    if value is None:
        return ""
    return (
        f"{value:.1f}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)
    )
