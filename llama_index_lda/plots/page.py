"""One self-contained HTML page with a map of the topics."""

import textwrap
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files

import networkx
import numpy as np
from llama_index.core.schema import BaseNode
from numpy.typing import NDArray

from llama_index_lda.display import excerpt
from llama_index_lda.documents import source_of
from llama_index_lda.documents.formats import OWN_PAGE
from llama_index_lda.extras import needs_extra
from llama_index_lda.plots.style import BLUE, PALE
from llama_index_lda.summary import TopicSummary
from llama_index_lda.topic_index import TopicIndex

with needs_extra("plot"):
    import jinja2
    import plotly.graph_objects as go

_LABELLED_TOPICS = 40


def topics_page(
    title: str, topic_index: TopicIndex, topics: Sequence[TopicSummary], nodes: Mapping[str, BaseNode]
) -> str:
    """The page numbers `topics` from 1, in the order given."""
    places = _places(topic_index.topic_word[[topic.number for topic in topics]])
    chart = _map(topics, places, nodes).to_html(
        full_html=False,
        include_plotlyjs=True,
        div_id="map",
        config={"displayModeBar": False, "responsive": True},
    )
    template = jinja2.Template(files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True)
    return template.render(
        own_page=OWN_PAGE, title=title, chart=chart, topics=topics, nodes=nodes, source_of=source_of
    )


def _places(topic_word: NDArray[np.floating]) -> NDArray[np.float64]:
    """Points whose distances follow the topics' squared Hellinger distances, as far as a plane allows."""
    roots = np.sqrt(topic_word)
    distances = np.maximum(1 - roots @ roots.T, 0.05)
    np.fill_diagonal(distances, 0)
    layout = networkx.kamada_kawai_layout(
        networkx.complete_graph(len(roots)), dist={i: dict(enumerate(row)) for i, row in enumerate(distances)}
    )
    return np.array(list(layout.values()))


def _map(
    topics: Sequence[TopicSummary], places: NDArray[np.float64], nodes: Mapping[str, BaseNode]
) -> go.Figure:
    diameters = np.sqrt([topic.share for topic in topics])
    diameters *= min(200, 100 / diameters.max())
    figure = go.Figure(
        go.Scatter(
            x=places[:, 0],
            y=places[:, 1],
            mode="markers",
            marker={"size": diameters, "color": PALE, "opacity": 0.9, "line": {"color": BLUE, "width": 1}},
            hovertext=[_hover_text(topic, nodes[topic.typical_ids[0]]) for topic in topics],
            hoverinfo="text",
            hoverlabel={"bgcolor": "white", "align": "left"},
        )
    )
    for rank, (topic, (x, y), diameter) in enumerate(
        zip(topics[:_LABELLED_TOPICS], places, diameters, strict=False), start=1
    ):
        label = f"{rank}. {_literal(excerpt(', '.join(topic.words[:3]), 36))}"
        figure.add_annotation(x=x, y=y, text=label, showarrow=False, yanchor="top", yshift=-diameter / 2)
    axis = {"visible": False, "range": [-1.25, 1.25]}
    return figure.update_layout(
        template="plotly_white", height=720, margin=dict.fromkeys("lrtb", 0), xaxis=axis, yaxis=axis
    )


def _hover_text(topic: TopicSummary, typical: BaseNode) -> str:
    words = textwrap.wrap(f"{topic.share:.1%}: {', '.join(topic.words)}", 60)
    passage = textwrap.wrap(excerpt(typical.get_content(), 240), 70)
    return "<br>".join([*(f"<b>{_literal(line)}</b>" for line in words), *map(_literal, passage)])


def _literal(text: str) -> str:
    """Plotly reads a subset of HTML in every label, but does not know the entity for a double quote."""
    return escape(text, quote=False)
