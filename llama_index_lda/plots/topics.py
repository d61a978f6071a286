"""Figures of a fitted model."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from llama_index_lda.lda import GibbsLDA
from llama_index_lda.plots.style import BLUE, labelled_bars, new_figure
from llama_index_lda.summary import summarize_topics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from llama_index_lda.topic_index import TopicIndex

_COLUMNS = 4


def plot_top_words(
    topic_index: TopicIndex, topics: Sequence[int] | None = None, num_words: int = 8
) -> Figure:
    """The most telling words of these topics, or of the 12 largest. A bar is the word's probability."""
    summaries = {summary.number: summary for summary in summarize_topics(topic_index, num_words)}
    numbers = list(summaries)[:12] if topics is None else list(topics)
    if not numbers or not summaries.keys() >= set(numbers):
        raise ValueError(f"topics must list some of {sorted(summaries)}, which have words, not {topics!r}.")

    columns = min(len(numbers), _COLUMNS)
    rows = math.ceil(len(numbers) / columns)
    figure = new_figure(2.6 * columns, rows * (0.45 + 0.22 * num_words))
    for place, number in enumerate(numbers, start=1):
        topic = summaries[number]
        axes = figure.add_subplot(rows, columns, place)
        labelled_bars(
            axes, f"Topic {number} ({topic.share:.1%})", topic.words, topic.probabilities, num_words
        )
    return figure


def plot_convergence(*models: TopicIndex | GibbsLDA) -> Figure:
    """Each model's log-likelihood after each sweep. The sampler has settled where the line is level."""
    figure = new_figure(6.4, 3.4)
    axes = figure.add_subplot()
    for model in models:
        trace = model.log_likelihood_ if isinstance(model, GibbsLDA) else model.log_likelihood
        axes.plot(range(1, len(trace) + 1), trace, color=BLUE if len(models) == 1 else None)
    axes.set(xlabel="sweep", ylabel="log-likelihood per word")
    axes.spines[["top", "right"]].set_visible(False)
    return figure
