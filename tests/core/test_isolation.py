"""Cases in which a node could reach someone who may not see it, or get lost."""

import copy

import faiss
import pytest
from llama_index.core import StorageContext
from llama_index.core.vector_stores import SimpleVectorStore
from llama_index.vector_stores.faiss import FaissVectorStore
from llama_index.vector_stores.qdrant import QdrantVectorStore
from qdrant_client import QdrantClient

from llama_index_lda import LDARetriever, TopicIndex
from tests.core.apps import ids, index_of, numbered, outcome, retriever_of
from tests.stores.corpus import DIMENSIONS, FIT, id_of, make_node


def index_in(store, nodes, **settings):
    return index_of(nodes, storage_context=StorageContext.from_defaults(vector_store=store), **settings)


@pytest.fixture
def qdrant():
    return QdrantVectorStore("nodes", client=QdrantClient(":memory:"))


@pytest.fixture
def flat():
    return FaissVectorStore(faiss.IndexFlatIP(DIMENSIONS))


def test_indexes_that_share_a_collection_stay_apart(nodes, qdrant):
    mine, _ = (index_in(qdrant, half, store_nodes_override=True) for half in (nodes[:40], nodes[40:80]))
    retriever = LDARetriever(mine.as_retriever(similarity_top_k=50), **FIT)
    mine.insert_nodes([nodes[99]])
    assert set(ids(retriever.retrieve("comet tag45"))) == {*map(id_of, range(40)), id_of(99)}


def test_a_node_that_moves_to_another_document_leaves_the_first(flat):
    index = index_in(flat, [make_node("moved", "comet", document="A")])
    first, second = (retriever_of(index, doc_ids={document}) for document in "AB")
    assert (ids(first.retrieve("comet")), second.retrieve("comet")) == (["moved"], [])
    index.insert_nodes([make_node("moved", "comet", document="B")])
    assert (first.retrieve("comet"), ids(second.retrieve("comet"))) == ([], ["moved"])


async def test_a_stores_own_async_query_is_not_bypassed(nodes):
    class Guarded(SimpleVectorStore):
        async def aquery(self, query, **kwargs):
            query.node_ids = [id_of(0)]
            return self.query(query)

    assert ids(await retriever_of(index_in(Guarded(), nodes[:20])).aretrieve("comet")) == [id_of(0)]


def test_a_node_deleted_before_any_query_is_not_saved(nodes, qdrant, tmp_path):
    index = index_in(qdrant, nodes[:20])
    retriever = retriever_of(index)
    index.insert_nodes([make_node(id_of("private"), "xylophone")])
    index.delete_nodes([id_of("private")])
    retriever.persist(tmp_path)
    assert len(TopicIndex.from_persist_dir(tmp_path)) == 20


def test_a_refresh_in_the_middle_of_an_update_keeps_the_new_text(nodes):
    index = index_of(nodes[:20])
    retriever, changed = retriever_of(index), make_node(id_of(0), "quokka")
    index.vector_store.add([changed])  # The two steps of insert_nodes.
    retriever.refresh()
    index.docstore.add_documents([changed])
    assert retriever.explain("quokka").hits[0].topic_score > 0


def test_faiss_writers_may_overtake_each_other(nodes, flat):
    index, slow = index_in(flat, nodes[:20]), make_node("slow", "quokka")
    retriever = retriever_of(index, similarity_top_k=1)
    (position,) = flat.add([slow])
    index.insert_nodes([make_node("fast", "wombat")])
    assert ids(retriever.retrieve("wombat")) == ["fast"]
    index.index_struct.add_node(slow, position)
    index.docstore.add_documents([slow])
    assert ids(retriever.retrieve("quokka")) == ["slow"]


def test_a_refusal_outlasts_an_insert(topics):
    other = index_of(numbered(["other texts"]))
    for node_id in "first", "second":
        with pytest.raises(ValueError, match="belongs to another index"):
            LDARetriever.from_defaults(other, topic_index=topics)
        other.insert_nodes([make_node(node_id, "more")])


def test_a_deep_copy_has_an_index_of_its_own(nodes):
    index = index_of(nodes[:20])
    retriever = retriever_of(index)
    twin, before = copy.deepcopy(retriever), outcome(retriever, "quokka")
    index.insert_nodes([make_node("new", "quokka")])
    assert outcome(twin, "quokka") == before != outcome(retriever, "quokka")
