import math

import pytest
from llama_index.core.schema import TextNode
from scipy import sparse

from llama_index_lda import TopicIndex
from llama_index_lda.summary import npmi, summarize_topics
from tests.themes import SIZES, THEMES, themed_nodes


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([[1, 5, 0, 0], [2, 1, 0, 0]], 1),
        ([[1, 1, 1, 1], [1, 1, 1, 1]], 1),
        ([[1, 1, 0, 0], [1, 0, 1, 0]], 0),
        ([[1, 1, 0, 0], [0, 0, 1, 1]], -1),
        ([[1, 1, 1, 0], [1, 1, 0, 0]], math.log((2 / 4) / (3 / 4 * 2 / 4)) / -math.log(2 / 4)),
        ([[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1]], (1 - 1 - 1) / 3),
    ],
    ids=["together", "everywhere", "independent", "apart", "by-hand", "mean-of-pairs"],
)
def test_npmi(columns, expected):
    assert npmi(sparse.csc_array(columns).T.tocsc()) == pytest.approx(expected)


def test_summaries_describe_the_planted_topics_from_the_largest_down():
    nodes = [TextNode(id_="heading", text="stadium"), *themed_nodes()]
    summaries = summarize_topics(TopicIndex.from_nodes(nodes, num_topics=3, sweeps=200), num_words=8)
    for summary, (theme, words) in zip(summaries, THEMES.items(), strict=True):
        assert set(summary.words) == set(words)
        assert summary.share == pytest.approx(SIZES[theme] / 100, abs=0.01)
        assert sum(summary.probabilities) == pytest.approx(1, abs=0.01)
        assert summary.npmi > 0.8
        assert [node_id.partition("-")[0] for node_id in summary.typical_ids] == [theme] * 3


def test_a_word_that_every_passage_has_is_not_telling():
    topic_index = TopicIndex.from_nodes(themed_nodes(prefix="company " * 6), num_topics=3, sweeps=200)
    assert [words[0] for words in topic_index.top_words()] == ["company"] * 3
    assert not any("company" in summary.words for summary in summarize_topics(topic_index, num_words=8))


def test_numbers_and_lone_letters_come_last():
    [summary] = summarize_topics(TopicIndex.from_nodes([TextNode(text="x x x 3.11 3.11 茶")], num_topics=1))
    assert summary.words[0] == "茶"
