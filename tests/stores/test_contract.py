"""What LDARetriever promises on every store, through both `retrieve` and `aretrieve`."""

import numpy as np
import pytest
from llama_index.core import VectorStoreIndex

from llama_index_lda import LDARetriever, TopicIndex
from llama_index_lda.stores import adapter_for
from tests.stores.backends import BACKENDS, on_backends
from tests.stores.checks import ask, cosine_reference, ids_of
from tests.stores.corpus import (
    AWKWARD,
    FILTERS,
    FIT,
    QUESTIONS,
    WordEmbedding,
    cosines,
    id_of,
    is_refused,
    make_node,
    make_nodes,
)

METHODS = [{"method": "likelihood"}, {"method": "cosine", "threshold": 0}]
APPROXIMATE_RECALL = 0.9


def assert_same_rankings(backend, rankings, expected):
    if backend.exact:
        assert rankings == expected
    else:
        found = sum(len({*ranking} & {*wanted}) for ranking, wanted in zip(rankings, expected, strict=True))
        assert found >= APPROXIMATE_RECALL * sum(map(len, expected))


@on_backends()
@pytest.mark.parametrize("threshold", [0, 0.5, 0.9])
def test_the_cosine_method_equals_brute_force(backend, index, nodes, topics, threshold):
    retriever = LDARetriever.from_defaults(
        index, topic_index=topics, method="cosine", threshold=threshold, similarity_top_k=10
    )

    rankings = [ids_of(ask(retriever, question)) for question in QUESTIONS]

    expected = [cosine_reference(topics, question, nodes, threshold)[:10] for question in QUESTIONS]
    assert sum(map(len, expected)) >= 40
    assert_same_rankings(backend, rankings, expected)


@on_backends(lambda backend: backend.name != "default")
def test_the_default_method_ranks_as_on_the_default_store(backend, index, shared_index, topics):
    retriever, reference = (
        LDARetriever.from_defaults(each, topic_index=topics, similarity_top_k=10)
        for each in (index, shared_index(BACKENDS[0]))
    )

    rankings = [ids_of(ask(retriever, question)) for question in QUESTIONS]

    assert_same_rankings(backend, rankings, [ids_of(reference.retrieve(question)) for question in QUESTIONS])


@on_backends()
def test_an_index_alone_is_enough_to_find_what_dense_search_misses(index, nodes):
    far = [n for n in range(40) if id_of(n) not in list(cosines(f"tag{n}", nodes))[:30]]

    retriever = LDARetriever.from_defaults(index, similarity_top_k=10)

    assert sorted(retriever.topic_index.node_ids) == sorted(ids_of(nodes))
    assert any(id_of(n) in ids_of(retriever.retrieve(f"tag{n}")) for n in far)


@on_backends()
def test_nodes_and_scores_are_the_plain_retrievers(backend, index, topics):
    plain = index.as_retriever(similarity_top_k=5).retrieve(QUESTIONS[0])
    retriever = LDARetriever.from_defaults(
        index, topic_index=topics, method="cosine", threshold=0, similarity_top_k=20
    )

    hits = {hit.node_id: hit for hit in ask(retriever, QUESTIONS[0])}

    for hit in plain:
        higher_is_better = 1 - hit.score / 2 if backend.name.endswith("-l2") else hit.score
        assert hits[hit.node_id].node == hit.node
        assert hits[hit.node_id].score == pytest.approx(higher_is_better, abs=1e-5)


@on_backends()
def test_scores_fall_down_the_list(index, topics):
    retriever = LDARetriever.from_defaults(index, topic_index=topics, similarity_top_k=20)

    scores = [hit.score for hit in ask(retriever, QUESTIONS[4])]

    assert len(scores) == 20
    assert np.all(np.diff(scores) <= 0)
    assert scores[0] > scores[-1]


@on_backends()
def test_a_node_outside_the_topics_never_comes_back(index, nodes, topics):
    candidates = cosine_reference(topics, QUESTIONS[0], nodes, 0.5)
    retriever = LDARetriever.from_defaults(
        index, topic_index=topics, method="cosine", threshold=0.5, similarity_top_k=100
    )

    assert 0 < len(candidates) < 100
    assert ids_of(ask(retriever, QUESTIONS[0])) == candidates


@on_backends(lambda backend: not backend.reopen)
def test_a_store_in_this_process_scores_only_the_candidates(index, nodes, topics, monkeypatch):
    retriever = LDARetriever.from_defaults(index, topic_index=topics, method="cosine", threshold=0.5)
    adapter_class, scored = type(adapter_for(index)), []
    similarities = adapter_class.similarities

    def recording_similarities(self, keys, embedding):
        scored.extend(keys)
        return similarities(self, keys, embedding)

    monkeypatch.setattr(adapter_class, "similarities", recording_similarities)

    searched = retriever.explain(QUESTIONS[0]).searched

    assert searched == len(scored) == len(cosine_reference(topics, QUESTIONS[0], nodes, 0.5))


@on_backends(lambda backend: backend.reopen)
def test_a_database_scores_only_the_candidates_and_its_own_nearest(index, nodes, topics, monkeypatch):
    retriever = LDARetriever.from_defaults(index, topic_index=topics, num_candidates=20, similarity_top_k=5)
    adapter_class, scored = type(adapter_for(index)), set()
    search = adapter_class.search

    def recording_search(self, query):
        matches = search(self, query)
        scored.update(matches.ids)
        return matches

    monkeypatch.setattr(adapter_class, "search", recording_search)

    assert set(ids_of(ask(retriever, QUESTIONS[0]))) < scored
    assert len(scored) < len(nodes) / 4


@on_backends()
@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_holds_and_leaves_k_results(backend, index, nodes, topics, name):
    filters, allows = FILTERS[name]
    allowed = [node for node in nodes if allows(**node.metadata)]
    likelihood, cosine = (
        LDARetriever.from_defaults(index, topic_index=topics, filters=filters, similarity_top_k=10, **method)
        for method in METHODS
    )
    if is_refused(backend, name):
        with pytest.raises(ValueError, match=r"(?i)condition"):
            ask(likelihood, QUESTIONS[0])
        return

    found = ids_of(ask(likelihood, QUESTIONS[0]))
    assert len(found) == len({*found} & {*ids_of(allowed)}) == min(10, len(allowed))
    expected = cosine_reference(topics, QUESTIONS[0], allowed, 0)[:10]
    assert_same_rankings(backend, [ids_of(ask(cosine, QUESTIONS[0]))], [expected])


@on_backends()
@pytest.mark.parametrize(
    ("scope", "numbers"),
    [
        ({"node_ids": [id_of(1), id_of(2), id_of(200), id_of("gone")]}, {1, 2, 200}),
        ({"doc_ids": ["doc1", "doc70", "gone"]}, {2, 3, 140, 141}),
        ({"doc_ids": ["doc1"], "node_ids": [id_of(1), id_of(2)]}, {2}),
    ],
    ids=["nodes", "documents", "both"],
)
def test_the_users_ids_hold(index, topics, scope, numbers):
    for method in METHODS:
        retriever = LDARetriever.from_defaults(
            index, topic_index=topics, similarity_top_k=10, **scope, **method
        )
        assert set(ids_of(ask(retriever, QUESTIONS[0]))) == set(map(id_of, numbers))


@on_backends(lambda backend: backend.name != "qdrant")  # which stores no id but a UUID
def test_ids_stay_data(backend, new_index, nodes):
    awkward = [make_node(node_id, f"goal odd{n}") for n, node_id in enumerate(AWKWARD)]
    index = new_index(backend.open, nodes[:60] + awkward)
    topics = TopicIndex.from_index(index, **FIT)

    for n, node_id in enumerate(AWKWARD):
        anywhere = LDARetriever.from_defaults(index, topic_index=topics, similarity_top_k=1)
        alone = LDARetriever.from_defaults(index, topic_index=topics, node_ids=[node_id])
        assert ids_of(ask(anywhere, f"odd{n}")) == ids_of(ask(alone, "goal")) == [node_id]


@pytest.fixture(scope="module")
def many_nodes():
    return make_nodes(10_050)


# Filling a store is slow, so each adapter is tried once.
@on_backends(lambda backend: backend.reopen and backend.name not in {"chroma", "postgres-hnsw"})
def test_a_database_lists_more_than_ten_thousand_nodes(backend, new_index, many_nodes):
    index = new_index(backend.open, many_nodes)

    retriever = LDARetriever.from_defaults(index, **FIT | {"sweeps": 2})

    assert sorted(retriever.topic_index.node_ids) == sorted(ids_of(many_nodes))


@on_backends(lambda backend: backend.reopen)
def test_a_new_client_of_a_filled_store_needs_nothing_else(backend, new_index, nodes, tmp_path):
    store = backend.reopen(tmp_path, new_index(backend.open, nodes[:60]).vector_store)

    retriever = LDARetriever.from_defaults(VectorStoreIndex.from_vector_store(store, WordEmbedding()))

    assert len(retriever.topic_index) == 60
    assert ask(retriever, "tag17")[0].node.text == nodes[17].text
