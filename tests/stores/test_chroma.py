import pytest

from llama_index_lda.stores import adapter_for
from tests.stores.backends import open_chroma
from tests.stores.checks import assert_serves, query_for
from tests.stores.corpus import embed


@pytest.mark.parametrize(
    "options",
    [{"metadata": {"hnsw:space": "cosine"}}, {"configuration": {"hnsw": {"space": "ip"}}}],
    ids=["cosine", "ip"],
)
def test_other_spaces(new_index, nodes, options):
    assert_serves(new_index(open_chroma, nodes[:60], **options), nodes[:60])


def test_rows_that_llama_index_did_not_write(new_index):
    index = new_index(open_chroma, [])
    index.vector_store.client.add(["a"], [embed("goal")], documents=["goal"])
    adapter = adapter_for(index)

    assert [(node.node_id, node.text) for node in adapter.iter_nodes()] == [("a", "goal")]
    assert [node.text for node in adapter.fetch(query_for(adapter.search(query_for()).ids))] == ["goal"]
