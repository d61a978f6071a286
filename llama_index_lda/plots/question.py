"""One question's way through the retriever."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from llama_index.core.schema import BaseNode, NodeWithScore

from llama_index_lda.display import excerpt, excerpt_about
from llama_index_lda.explanation import Explanation
from llama_index_lda.plots.style import BLUE, GREY, LITERAL, ORANGE, labelled_bars, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHOWN_TOPICS = 3
_SHOWN_HITS = 10


def plot_question_path(explanation: Explanation, dense: Sequence[NodeWithScore]) -> Figure:
    """The question's topics, its candidates, and how its ranking differs from plain dense search.

    `dense` is what the plain retriever returned for the same question. The longer it is, the further down
    a result can be traced.
    """

    def label(node: BaseNode) -> str:
        return excerpt_about(explanation.question, node.get_content(), 72)

    depth = min(len(explanation.hits) or len(dense), _SHOWN_HITS)
    results = {hit.node.node_id: label(hit.node) for hit in explanation.hits[:depth]}
    before = {
        hit.node.node_id: (str(rank), label(hit.node))
        for rank, hit in enumerate(dense, start=1)
        if rank <= depth or hit.node.node_id in results
    }
    before |= {id_: (f">{len(dense)}", text) for id_, text in results.items() if id_ not in before}

    ranking_height = 0.5 + 0.32 * len(before)
    figure = new_figure(12, 2.0 + ranking_height)
    figure.suptitle(excerpt(explanation.question, 100), fontsize=14, **LITERAL)
    axes = figure.subplot_mosaic("tc\nrr", height_ratios=[1.0, ranking_height], gridspec_kw={"hspace": 0.1})
    _draw_topics(axes["t"], explanation)
    _draw_candidates(axes["c"], explanation)
    _draw_ranking(axes["r"], before, results, depth)
    return figure


def _draw_topics(axes: Axes, explanation: Explanation) -> None:
    topics = explanation.topics[:_SHOWN_TOPICS]
    labels = [excerpt(f"{topic.share:.0%}  {', '.join(topic.words[:6])}", 72) for topic in topics]
    shares = [topic.share for topic in topics]
    labelled_bars(axes, "1. The question's topics", labels or ["none"], shares, _SHOWN_TOPICS)
    axes.set_xlim(0, 1)


def _draw_candidates(axes: Axes, explanation: Explanation) -> None:
    steps = {
        "in the index": explanation.total,
        "scored by the vector store": explanation.searched,
        "ranked as candidates": explanation.candidates,
    }
    labels = [f"{count:,} {step}" for step, count in steps.items()]
    labelled_bars(axes, "2. The passages that are searched", labels, list(steps.values()), len(steps))


def _draw_ranking(axes: Axes, before: dict[str, tuple[str, str]], after: dict[str, str], depth: int) -> None:
    left, right = 0.46, 0.53
    axes.set_title(
        "3. The ranking, and what it was in plain dense search", loc="left", fontsize=11, fontweight="bold"
    )
    axes.text(0, -1, "plain dense search", color=GREY, style="italic", va="center")
    axes.text(right + 0.015, -1, "LDARetriever", color=GREY, style="italic", va="center")
    new_rows = {node_id: row for row, node_id in enumerate(after)}
    for row, (node_id, (rank, text)) in enumerate(before.items()):
        color = GREY if node_id not in after else BLUE if row < depth else ORANGE
        _draw_passage(axes, 0, row, rank, text, color)
        if node_id in after:
            new_row = new_rows[node_id]
            axes.plot([left, right], [row, new_row], "o-", color=color, markersize=4)
            _draw_passage(axes, right + 0.015, new_row, str(new_row + 1), text, color)
    if len(before) > depth:
        axes.plot([0, left], [depth - 0.5] * 2, ":", color=GREY, linewidth=1)
    axes.set(xlim=(0, 1), ylim=(len(before) - 0.5, -1.5))
    axes.set_axis_off()


def _draw_passage(axes: Axes, x: float, row: int, rank: str, text: str, color: str) -> None:
    axes.text(x, row, rank, color=color, va="center", fontweight="bold", fontsize=9)
    axes.text(x + 0.03, row, text, color=color, va="center", fontsize=9, clip_on=True, **LITERAL)
