import copy

import numpy as np
import pytest
from llama_index.core import QueryBundle
from llama_index.core.llms import MockLLM
from llama_index.core.schema import NodeWithScore, TextNode

from llama_index_lda import LDAPostprocessor, TopicIndex
from tests.core.apps import ids
from tests.stores.corpus import embed, id_of


def scored(nodes, scores):
    return [NodeWithScore(node=node, score=score) for node, score in zip(nodes, scores, strict=True)]


@pytest.fixture
def found(index):
    return index.as_retriever(similarity_top_k=50).retrieve("comet orbit")


def tag_of(hit):
    return hit.text.split()[-1]


async def test_a_word_match_rises_and_scores_still_fall(topics, found):
    before = [hit.score for hit in found]
    postprocessor = LDAPostprocessor(topic_index=topics, top_n=5)
    kept = postprocessor.postprocess_nodes(found, query_str=tag_of(found[20]))
    assert kept[0].node_id == found[20].node_id
    scores = [hit.score for hit in kept]
    assert scores == sorted(scores, reverse=True)
    assert set(scores) <= set(before)
    assert [hit.score for hit in found] == before
    assert await postprocessor.apostprocess_nodes(found, query_str=tag_of(found[20])) == kept


def test_distances_are_read_as_the_similarities_that_they_stand_for(topics, found):
    distances = scored([hit.node for hit in found], [2 - 2 * hit.score for hit in found])
    postprocessor = LDAPostprocessor(topic_index=topics)
    kept, expected = (postprocessor.postprocess_nodes(hits, query_str="comet") for hits in (distances, found))
    assert ids(kept) == ids(expected)
    assert [hit.score for hit in kept] == pytest.approx([hit.score for hit in expected])


@pytest.mark.parametrize("scores", [[None] * 4, [0.5, None, 0.5, None], [0.0] * 4])
def test_unseen_nodes_with_new_words_and_no_scores_are_judged(topics, nodes, scores):
    size, words = len(topics), len(topics.corpus.vocabulary)
    hits = scored([nodes[0], TextNode(text="oven"), nodes[1], TextNode(id_="new", text="a quokka")], scores)
    kept = LDAPostprocessor(topic_index=topics).postprocess_nodes(hits, query_str="quokkas")
    assert ids(kept)[0] == "new"
    assert sorted(ids(kept)) == sorted(ids(hits))
    assert (len(topics), len(topics.corpus.vocabulary)) == (size, words)


def test_a_known_id_with_another_text_is_judged_by_that_text(topics, nodes):
    changed = nodes[1].model_copy(update={"text": "comet orbit"})
    hits = scored([nodes[0], nodes[2], changed], [0.5] * 3)
    assert ids(LDAPostprocessor(topic_index=topics, top_n=1).postprocess_nodes(hits, query_str="comet")) == [
        id_of(1)
    ]


def test_cosine_drops_other_topics_and_keeps_the_order(topics, nodes):
    guests = [TextNode(id_="star", text="galaxy star moon"), TextNode(id_="food", text="pizza oven flour")]
    hits = scored([guests[0], *nodes[:12], guests[1]], np.linspace(0.9, 0.1, 14))
    postprocessor = LDAPostprocessor(topic_index=topics, method="cosine", threshold=0.7)
    kept = postprocessor.postprocess_nodes(hits, query_str="comet orbit nebula")
    assert kept == [hits[0], hits[4], hits[10]]


@pytest.mark.parametrize("method", ["likelihood", "cosine"])
@pytest.mark.parametrize("bundle", [None, QueryBundle(""), QueryBundle("zyzzyva")])
def test_what_cannot_be_judged_passes_in_its_order(topics, found, bundle, method):
    postprocessor = LDAPostprocessor(topic_index=topics, top_n=7, method=method)
    assert postprocessor.postprocess_nodes(found, bundle) == found[:7]
    assert postprocessor.postprocess_nodes([], bundle) == []


def test_in_a_query_engine(index, topics, found):
    postprocessor = LDAPostprocessor(topic_index=topics, top_n=2)
    engine = index.as_query_engine(MockLLM(), similarity_top_k=50, node_postprocessors=[postprocessor])
    sources = ids(engine.query(QueryBundle(tag_of(found[30]), embedding=embed("comet orbit"))).source_nodes)
    assert (len(sources), sources[0]) == (2, found[30].node_id)


def test_it_serialises_without_the_topic_index(topics):
    postprocessor = LDAPostprocessor(topic_index=topics, top_n=2, method="cosine", threshold=0.3)
    saved = postprocessor.to_dict()
    assert saved["class_name"] == "LDAPostprocessor"
    assert LDAPostprocessor.from_dict(saved, topic_index=topics).to_dict() == postprocessor.to_dict()


def test_a_copy_works_and_has_topics_of_its_own(topics, found):
    postprocessor = LDAPostprocessor(topic_index=topics, top_n=3)
    expected, twin = postprocessor.postprocess_nodes(found, query_str="moon"), copy.deepcopy(postprocessor)
    assert twin.postprocess_nodes(found, query_str="moon") == expected
    twin.topic_index.add([TextNode(text="quokka")])
    assert len(twin.topic_index) == len(topics) + 1


def test_being_serialised_does_not_strip_the_topic_index(nodes):
    topics = TopicIndex.from_nodes(nodes[:5], tokenizer=lambda text: text.split())
    postprocessor = LDAPostprocessor(topic_index=topics)
    postprocessor.__getstate__()
    assert postprocessor.topic_index is topics


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"top_k": 3}, "top_k"),
        ({"top_n": 0}, "top_n"),
        ({"threshold": 0.5}, "no effect"),
        ({"topic_weight": 2}, "topic_weight"),
    ],
)
def test_a_bad_argument_is_named(topics, arguments, message):
    with pytest.raises(ValueError, match=message):
        LDAPostprocessor(topic_index=topics, **arguments)
