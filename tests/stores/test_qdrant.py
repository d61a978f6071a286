import uuid

import pytest
from llama_index.core import VectorStoreIndex
from llama_index.vector_stores.qdrant import QdrantVectorStore
from qdrant_client import AsyncQdrantClient, QdrantClient, models

from llama_index_lda.stores.qdrant import QdrantAdapter
from tests.stores.backends import open_qdrant
from tests.stores.checks import assert_serves, by_id, query_for
from tests.stores.corpus import DIMENSIONS, FILTERS, QUESTIONS, WordEmbedding, cosines, embed, make_node


def vectors(distance="Cosine"):
    return models.VectorParams(size=DIMENSIONS, distance=distance)


def adapter_over(client, **options):
    store = QdrantVectorStore("made", client, **options)
    return QdrantAdapter(VectorStoreIndex.from_vector_store(store, WordEmbedding()))


def test_dot_product(new_index, nodes):
    assert_serves(new_index(open_qdrant, dense_config=vectors("Dot")), nodes)


def test_euclidean_distance_becomes_a_cosine(new_index, nodes):
    index = new_index(open_qdrant, dense_config=vectors("Euclid"))
    assert_serves(index, nodes, plain_score=lambda distance: 1 - distance**2 / 2)


def test_manhattan_distance_keeps_its_order_and_becomes_higher_is_better(new_index):
    index = new_index(open_qdrant, dense_config=vectors("Manhattan"))
    adapter = QdrantAdapter(index)
    plain = index.vector_store.query(query_for()).ids

    nearest = by_id(adapter.search(query_for()))

    assert sorted(nearest, key=nearest.get, reverse=True) == plain
    assert by_id(adapter.search(query_for(plain))) == pytest.approx(nearest)


def test_hybrid_collection_with_a_named_vector(new_index, nodes):
    def sparse(texts):
        return [[len(text)] for text in texts], [[1.0] for _ in texts]

    options = {"enable_hybrid": True, "sparse_doc_fn": sparse, "sparse_query_fn": sparse}
    assert_serves(new_index(open_qdrant, dense_vector_name="meaning", **options), nodes)


@pytest.mark.filterwarnings("ignore:Local mode performs exact")
def test_the_requests_sent_to_a_server_give_the_same_results(new_index, nodes):
    index = new_index(open_qdrant)
    local, remote = QdrantAdapter(index), QdrantAdapter(index)
    remote._local = False
    query = query_for([node.node_id for node in nodes[:290]], filters=FILTERS["or"][0])

    assert list(remote.iter_nodes()) == list(local.iter_nodes())
    assert by_id(remote.search(query)) == pytest.approx(by_id(local.search(query)), abs=1e-6)
    assert {node.node_id for node in remote.fetch(query)} == set(local.search(query).ids)


def test_a_strict_collections_limit_holds_and_loses_nothing(new_index, nodes, monkeypatch):
    index = new_index(open_qdrant, nodes[:60])
    client, limits = index.vector_store.client, []
    described, query_points = client.get_collection(index.vector_store.collection_name), client.query_points
    described.config.strict_mode_config = models.StrictModeConfig(enabled=True, max_query_limit=7)
    monkeypatch.setattr(client, "get_collection", lambda name: described)  # local mode has no strict mode

    def recording_query(*arguments, **options):
        limits.append(options["limit"])
        return query_points(*arguments, **options)

    monkeypatch.setattr(client, "query_points", recording_query)

    nearest = QdrantAdapter(index).search(query_for(top_k=20)).ids

    assert nearest == list(cosines(QUESTIONS[0], nodes[:60]))[:20]
    assert limits == [7, 7, 6]


def test_ids_keep_their_spelling(new_index, nodes):
    respelt = [make_node(uuid.UUID(node.node_id).hex.upper(), node.text) for node in nodes[:40]]
    assert_serves(new_index(open_qdrant, respelt), respelt)


def test_numbered_points_that_llama_index_did_not_write():
    client = QdrantClient(":memory:")
    client.create_collection("made", vectors())
    client.upsert("made", [models.PointStruct(id=7, vector=embed("goal"), payload={"body": "goal"})])
    adapter = adapter_over(client, text_key="body")

    assert [(node.node_id, node.text) for node in adapter.iter_nodes()] == [("7", "goal")]
    assert adapter.search(query_for()).ids == adapter.search(query_for(["7"])).ids == ["7"]
    assert [node.text for node in adapter.fetch(query_for(["7"]))] == ["goal"]


def test_a_wrong_vector_name_is_named():
    client = QdrantClient(":memory:")
    client.create_collection("made", {"meaning": vectors()})

    with pytest.raises(ValueError, match=r"dense_vector_name.*meaning"):
        adapter_over(client).search(query_for())


def test_an_async_client_alone_is_not_supported():
    adapter = adapter_over(None, aclient=AsyncQdrantClient(":memory:"))

    assert not adapter.supports(adapter.store)
    with pytest.raises(ValueError, match="nodes="):
        next(adapter.iter_nodes())
