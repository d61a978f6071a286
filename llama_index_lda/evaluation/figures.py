"""The reports' plots. They use no pyplot, so they need no screen and leave no global state."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from llama_index_lda.evaluation.metrics import Difference


def gains_figure(gains: Mapping[str, Difference], label: str) -> Figure:
    figure = Figure((7, 1 + 0.3 * len(gains)), layout="constrained")
    axes = figure.subplots()
    for row, gain in enumerate(gains.values()):
        axes.plot([gain.low, gain.high], [row, row], color="C0")
        axes.plot(gain.mean, row, "o", color="C0")
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_yticks(range(len(gains)), list(gains), parse_math=False)
    axes.set_xlabel(f"{label}, with its 95% interval", parse_math=False)
    axes.invert_yaxis()
    return figure


def qa_figure(records: pd.DataFrame) -> Figure:
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    _lines(axes, records, "k", "f1")
    axes.set(xlabel="passages retrieved, k", ylabel="F1")
    axes.legend()
    return figure


def sweep_figure(lines: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """F1 and time against each setting, from the records in which that setting alone varies."""
    measures = {"f1": "F1", "seconds": "seconds a question"}
    if all(rows.seconds.isna().all() for rows in lines.values()):
        del measures["seconds"]
    figure = Figure((10, 0.6 + 2.7 * len(measures)), layout="constrained")
    grid = figure.subplots(len(measures), len(lines), sharex="col", sharey="row", squeeze=False)
    for panels, (measure, label) in zip(grid, measures.items(), strict=True):
        for axes, (setting, rows) in zip(panels, lines.items(), strict=True):
            _lines(axes, rows, setting, measure)
            axes.set(xlabel=setting, ylabel=label)
            axes.label_outer()
    grid[0, 0].legend()
    figure.suptitle(title)
    return figure


def _lines(axes: Axes, records: pd.DataFrame, x: str, y: str) -> None:
    for arm, rows in records.groupby("arm", sort=False):
        axes.plot(rows.groupby(x)[y].mean(), "o-", label=arm)
    axes.set_xticks(sorted(records[x].unique()))
    axes.grid(alpha=0.3)
