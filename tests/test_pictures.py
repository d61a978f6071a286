"""The plots, and the HTML that Jupyter shows."""

import io

import pytest
from bs4 import BeautifulSoup
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import TextNode
from matplotlib import pyplot

from llama_index_lda import GibbsLDA, LDARetriever, TopicIndex
from llama_index_lda.display import excerpt_about
from llama_index_lda.plots import plot_convergence, plot_question_path, plot_top_words
from tests.cli.models import load_embedding_once
from tests.themes import MARKUP, THEMES, themed_nodes

QUESTION = f"{MARKUP} Which oven for pizza?"


@pytest.fixture(scope="module")
def topics():
    return TopicIndex.from_nodes(themed_nodes(), num_topics=3, sweeps=200)


@pytest.fixture(scope="module")
def index():
    return VectorStoreIndex(themed_nodes(prefix=f"{MARKUP} ")[::4], embed_model=load_embedding_once())


@pytest.fixture(scope="module")
def explanation(index):
    return LDARetriever.from_defaults(index, similarity_top_k=4, num_topics=3).explain(QUESTION)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def drawn_texts(figure):
    """The texts of each panel. Drawing fails if any is taken for a formula."""
    figure.savefig(io.BytesIO(), dpi=30)
    return [[text.get_text() for text in axes.texts] for axes in figure.axes]


def table_rows(table):
    return [[cell.text for cell in row("td")] for row in table.tbody("tr")]


def test_top_words_has_a_panel_for_each_topic_the_largest_first(topics):
    assert list(map(set, drawn_texts(plot_top_words(topics)))) == list(map(set, THEMES.values()))
    figure = plot_top_words(topics, [1], num_words=2)
    [words] = drawn_texts(figure)
    probabilities = [topics.topic_word[1, list(topics.words).index(word)] for word in words]
    assert [bar.get_width() for bar in figure.axes[0].patches] == pytest.approx(probabilities)


@pytest.mark.parametrize("numbers", [[], [3], [-1]])
def test_top_words_refuses_topics_that_do_not_exist(topics, numbers):
    with pytest.raises(ValueError, match=r"some of \[0, 1, 2\]"):
        plot_top_words(topics, numbers)


def test_convergence_has_a_line_for_each_model(topics):
    lda = GibbsLDA(num_topics=3, sweeps=10).fit(topics.counts)
    lines = plot_convergence(topics, lda).axes[0].lines
    assert [list(line.get_ydata()) for line in lines] == [
        list(topics.log_likelihood),
        list(lda.log_likelihood_),
    ]


@pytest.mark.parametrize("depth", [0, 2, 25])
def test_the_question_path_joins_each_result_to_its_dense_rank(index, explanation, depth):
    dense = index.as_retriever(similarity_top_k=25).retrieve(QUESTION)[::-1][:depth]
    figure = plot_question_path(explanation, dense)
    _, steps, ranking = drawn_texts(figure)
    assert steps[0] == "25 in the index"

    axes = figure.axes[2]
    ranks = {text.get_position()[1]: text.get_text() for text in axes.texts if text.get_position()[0] == 0}
    joins = {
        new: ranks[old] for line in axes.lines if line.get_marker() == "o" for old, new in [line.get_ydata()]
    }
    dense_ranks = {hit.node_id: str(rank) for rank, hit in enumerate(dense, start=1)}
    assert joins == {
        row: dense_ranks.get(hit.node.node_id, f">{depth}") for row, hit in enumerate(explanation.hits)
    }
    assert any(text.startswith(MARKUP) for text in ranking)


def test_a_question_with_no_known_word_can_be_shown(index):
    explanation = LDARetriever.from_defaults(index).explain("xyzzy")
    assert drawn_texts(plot_question_path(explanation, index.as_retriever().retrieve("xyzzy")))[0] == ["none"]
    assert len(BeautifulSoup(explanation._repr_html_(), "html.parser")("table")) == 1


def test_a_topic_index_shows_its_topics_in_jupyter(topics):
    page = BeautifulSoup(topics._repr_html_(), "html.parser")
    assert "100 passages, 24 words, 3 topics" in page.text
    rows = table_rows(page.table)
    assert [set(row[-1].split(", ")[:8]) for row in rows] == list(map(set, THEMES.values()))


def test_a_topic_index_with_no_words_shows_no_table():
    page = BeautifulSoup(TopicIndex.from_nodes([TextNode(text="🙂")])._repr_html_(), "html.parser")
    assert "0 words" in page.text
    assert page.table is None


def test_an_explanation_shows_its_hits_in_jupyter_with_text_as_text(explanation):
    page = BeautifulSoup(explanation._repr_html_(), "html.parser")
    assert QUESTION in page.text
    assert page.img is None
    rows = table_rows(page("table")[-1])
    assert [row[-1] for row in rows] == [
        excerpt_about(QUESTION, hit.node.text, 240) for hit in explanation.hits
    ]
    assert [float(row[2]) for row in rows] == pytest.approx([hit.score for hit in explanation.hits], abs=1e-3)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("When do leases end?", "…The lease ends in May. Th…"),
        ("Anything else?", "Terms Rent is due. The lea…"),
    ],
)
def test_an_excerpt_starts_where_the_question_is_met(question, expected):
    text = "Terms\n=====\n\nRent is due. The lease\nends in May. Then the keys go back."
    assert excerpt_about(question, text, 27) == expected
