import subprocess
import sys

import pytest
from llama_index.core import QueryBundle, SummaryIndex

from llama_index_lda import LDARetriever, TopicIndex
from tests.core.apps import index_of, numbered


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"similarity_topk": 3}, "Did you mean 'similarity_top_k'"),
        ({"num_topic": 3}, "Did you mean 'num_topics'"),
        ({"similarity_top_k": 0}, "similarity_top_k must be"),
        ({"similarity_top_k": 2.5}, "similarity_top_k must be"),
        ({"num_topics": 0}, "num_topics"),
        ({"alpha": float("nan")}, "alpha"),
        ({"method": "cosin"}, "'likelihood' or 'cosine'"),
        ({"method": "cosine", "threshold": 1.5}, "threshold"),
        ({"threshold": 0.5}, "threshold has no effect with method='likelihood'"),
        ({"method": "cosine", "topic_weight": 0.1}, "topic_weight has no effect"),
        ({"language": "klingon"}, "No stemmer for language='klingon'"),
        ({"tokenizer": "split"}, "tokenizer must be a function"),
        ({"tokenizer": lambda text: [1, 2]}, "words as strings, not int"),
        ({"filters": {"tenant": "a"}}, "filters must be MetadataFilters"),
        ({"node_ids": "abc"}, "list of ids"),
        ({"nodes": ["plain text"]}, "Expected LlamaIndex nodes"),
        ({"topic_index": "folder"}, "must be a TopicIndex"),
        ({"vector_store_query_mode": "hybrid", "alpha": 0.5}, "alpha could be"),
        ({"vector_store_query_mode": "mmr"}, "would undo"),
    ],
)
def test_a_bad_argument_is_named(index, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        LDARetriever.from_defaults(index, **arguments)


def test_fit_options_are_refused_beside_a_fitted_topic_index(index, topics):
    with pytest.raises(ValueError, match="num_topics has no effect with topic_index="):
        LDARetriever.from_defaults(index, topic_index=topics, num_topics=4)


def test_other_indexes_and_retrievers_are_pointed_elsewhere(nodes, topics):
    summary = SummaryIndex(nodes[:3])
    with pytest.raises(TypeError, match="Expected a VectorStoreIndex"):
        LDARetriever.from_defaults(summary)
    with pytest.raises(TypeError, match="use LDAPostprocessor"):
        LDARetriever(summary.as_retriever(), topic_index=topics)


@pytest.mark.parametrize("name", ["filters", "_filters", "_node_ids", "lexical_weight"])
def test_a_setting_that_would_be_ignored_cannot_be_assigned(index, topics, name):
    with pytest.raises(AttributeError, match="Make another"):
        setattr(LDARetriever.from_defaults(index, topic_index=topics), name, None)


def test_search_options_beside_a_wrapped_retriever_are_pointed_to_it(index, topics):
    with pytest.raises(TypeError, match="Pass similarity_top_k to the retriever that you wrap"):
        LDARetriever(index.as_retriever(), topic_index=topics, similarity_top_k=3)


def test_an_unfitted_topic_index_cannot_be_made():
    with pytest.raises(TypeError, match="from_nodes"):
        TopicIndex()


def test_another_indexs_topics_are_refused_and_left_unchanged(topics):
    size = len(topics)
    with pytest.raises(ValueError, match="belongs to another index"):
        LDARetriever.from_defaults(index_of(numbered(["other", "texts"])), topic_index=topics)
    assert len(topics) == size


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("", "question is empty"),
        (" \n", "question is empty"),
        ("word " * 50_000, "limit is 200,000"),
        (QueryBundle("comet", embedding=[1.0, 2.0]), "2 dimensions and the store's have 32"),
    ],
    ids=["empty", "blank", "too long", "wrong embedder"],
)
def test_a_bad_question_is_named(index, topics, question, message):
    with pytest.raises(ValueError, match=message):
        LDARetriever.from_defaults(index, topic_index=topics).retrieve(question)


def test_importing_loads_no_heavy_extra():
    code = "from llama_index_lda import *; import sys; print({'torch', 'faiss'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
