import pytest
from llama_index.core import VectorStoreIndex
from llama_index.vector_stores.milvus import MilvusVectorStore

from llama_index_lda.stores import milvus
from llama_index_lda.stores.milvus import MilvusAdapter
from tests.stores.backends import open_milvus, reopen_milvus, settle_milvus
from tests.stores.checks import assert_serves, by_id, query_for
from tests.stores.corpus import (
    AWKWARD,
    DIMENSIONS,
    FILTERS,
    QUESTIONS,
    WordEmbedding,
    cosines,
    embed,
    make_node,
)


def test_cosine_with_other_field_names(new_index, nodes):
    index = new_index(open_milvus, nodes[:60], similarity_metric="COSINE", embedding_field="meaning")
    assert_serves(index, nodes[:60])


def test_l2_is_read_from_the_collection_and_becomes_a_cosine(new_index, nodes, tmp_path):
    store = new_index(open_milvus, nodes[:60], similarity_metric="L2").vector_store
    reopened = VectorStoreIndex.from_vector_store(reopen_milvus(tmp_path, store), WordEmbedding())

    assert_serves(reopened, nodes[:60], plain_score=lambda distance: 1 - distance / 2)


def test_an_ivf_index_does_not_starve_a_narrow_filter(new_index, nodes):
    options = {
        "index_config": {"index_type": "IVF_FLAT", "nlist": 7},
        "search_config": {"params": {"nprobe": 1}},
    }
    index = new_index(open_milvus, **options)
    store = index.vector_store
    settle_milvus(store)
    rare = [node for node in nodes if node.metadata["tenant"] == "rare"]
    query = query_for(top_k=len(rare), filters=FILTERS["narrow"][0])

    assert len(store.query(query).ids) < len(rare)
    assert by_id(MilvusAdapter(index).search(query)) == pytest.approx(cosines(QUESTIONS[0], rare), abs=1e-5)


def test_listing_goes_on_after_a_page_that_ends_in_any_id(new_index, monkeypatch):
    index = new_index(open_milvus, [make_node(node_id, "goal") for node_id in AWKWARD])
    monkeypatch.setattr(milvus, "MAX_RESULTS", 1)

    assert [node.node_id for node in MilvusAdapter(index).iter_nodes()] == sorted(AWKWARD)


def test_numbered_rows_that_llama_index_did_not_write(new_index, tmp_path):
    client = new_index(open_milvus, []).vector_store.client
    client.create_collection("made", DIMENSIONS)
    client.insert("made", [{"id": 7, "vector": embed("goal"), "body": "goal"}])
    store = MilvusVectorStore(
        str(tmp_path / "milvus.db"), collection_name="made", embedding_field="vector", text_key="body"
    )
    adapter = MilvusAdapter(VectorStoreIndex.from_vector_store(store, WordEmbedding()))

    assert adapter.supports(store)
    assert [(node.node_id, node.text) for node in adapter.iter_nodes()] == [("7", "goal")]
    assert adapter.search(query_for()).ids == adapter.search(query_for(["7", "x"])).ids == ["7"]


def test_a_range_search_is_not_supported(new_index):
    store = new_index(open_milvus, [], search_config={"params": {"radius": 0.5}}).vector_store
    assert not MilvusAdapter.supports(store)


def test_the_search_is_at_least_as_wide_as_its_results():
    config = {"metric_type": "IP", "params": {"ef": 16, "nprobe": 4}}

    assert milvus._widened(config, 50) == {"metric_type": "IP", "params": {"ef": 50, "nprobe": 4}}
    assert milvus._widened(config, 10) == config
