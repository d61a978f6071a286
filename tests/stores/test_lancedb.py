import lancedb
import pytest
from lancedb.index import IvfFlat, IvfPq
from llama_index.core import VectorStoreIndex
from llama_index.vector_stores.lancedb import LanceDBVectorStore

from llama_index_lda.stores.lancedb import LanceDBAdapter
from tests.stores.backends import open_lancedb
from tests.stores.checks import assert_serves, by_id, query_for
from tests.stores.corpus import QUESTIONS, WordEmbedding, cosines, embed, group, make_nodes, where


def test_other_column_names(new_index, nodes):
    index = new_index(open_lancedb, vector_column_name="embedding", text_key="body", doc_id_key="Source")

    assert_serves(index, nodes)
    assert len(LanceDBAdapter(index).search(query_for(doc_ids=["doc3"])).ids) == 2


@pytest.mark.parametrize("metric", ["l2", "cosine", "dot"])
def test_the_metric_is_that_of_the_index(new_index, nodes, metric):
    index = new_index(open_lancedb)
    index.vector_store.table.create_index("vector", config=IvfFlat(distance_type=metric, num_partitions=4))

    assert_serves(index, nodes)


def test_a_quantised_index_neither_starves_a_filter_nor_changes_the_scale(new_index):
    nodes = make_nodes(800)  # LanceDB wants 256 rows a partition
    index = new_index(open_lancedb, nodes, nprobes=1)
    index.vector_store.table.create_index(
        "vector", config=IvfPq(num_partitions=3, num_sub_vectors=2, num_bits=4)
    )
    wanted = [node for node in nodes if node.metadata["year"] > 2000]
    query = query_for(top_k=len(wanted), filters=group(where("year", 2000, ">")))

    assert len(index.vector_store.query(query).ids) < len(wanted)
    assert by_id(LanceDBAdapter(index).search(query)) == pytest.approx(
        cosines(QUESTIONS[0], wanted), abs=1e-5
    )


def test_rows_that_llama_index_did_not_write(tmp_path):
    row = {"id": "a", "doc_id": "d", "vector": embed("goal"), "text": "goal", "metadata": {"year": 2000}}
    store = LanceDBVectorStore.from_table(lancedb.connect(tmp_path).create_table("made", [row]))
    adapter = LanceDBAdapter(VectorStoreIndex.from_vector_store(store, WordEmbedding()))

    assert list(adapter.iter_nodes()) == adapter.fetch(query_for(["a"])) == store.query(query_for()).nodes


def test_hybrid_search_is_not_supported(new_index):
    assert not LanceDBAdapter.supports(new_index(open_lancedb, [], query_type="hybrid").vector_store)
