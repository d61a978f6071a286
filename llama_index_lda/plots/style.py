"""What the figures have in common."""

from typing import TYPE_CHECKING, Any

from llama_index_lda.extras import needs_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY, PALE = "#2b6cb0", "#dd6b20", "#718096", "#c3dafe"

# For any text that comes from documents: "$5 and $6" is no formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_figure(width: float, height: float) -> Figure:
    with needs_extra("plot"):
        from matplotlib import pyplot

    figure = pyplot.figure(figsize=(width, height))
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.08)
    return figure


def labelled_bars(axes: Axes, title: str, labels: list[str], values: list[float], rows: int) -> None:
    """Horizontal bars from the top down, each with its label written on it."""
    axes.barh(range(len(values)), values, height=0.8, color=PALE)
    for row, label in enumerate(labels):
        axes.text(
            0.015, row, label, va="center", transform=axes.get_yaxis_transform(), clip_on=True, **LITERAL
        )
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold", pad=8)
    axes.set_ylim(rows - 0.5, -0.5)
    axes.set_axis_off()
