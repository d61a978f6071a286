"""The retriever in the places where apps use one."""

import pytest
from llama_index.core import QueryBundle
from llama_index.core.callbacks import CallbackManager, CBEventType, LlamaDebugHandler
from llama_index.core.chat_engine import ContextChatEngine
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import QueryFusionRetriever, VectorIndexRetriever
from llama_index.core.schema import IndexNode, TextNode
from llama_index.core.tools import RetrieverTool

from llama_index_lda import LDARetriever
from tests.core.apps import ids, index_of, outcome, retriever_of
from tests.stores.corpus import QUESTIONS, WordEmbedding, group, id_of, where

QUESTION = "tag3"


@pytest.fixture
def retriever(index, topics):
    return LDARetriever.from_defaults(index, topic_index=topics, similarity_top_k=4)


@pytest.mark.parametrize("method", ["likelihood", "cosine"])
async def test_sync_and_async_agree(index, topics, method):
    retriever = LDARetriever.from_defaults(index, topic_index=topics, method=method)
    for question in QUESTIONS:
        assert await retriever.aretrieve(question) == retriever.retrieve(question) != []
        assert await retriever.aexplain(question) == retriever.explain(question)


async def test_in_a_query_engine_a_chat_engine_and_a_tool(retriever):
    expected = ids(retriever.retrieve(QUESTION))
    assert expected[0] == id_of(3)
    engine = RetrieverQueryEngine.from_args(retriever, llm=MockLLM())
    chat = ContextChatEngine.from_defaults(retriever, llm=MockLLM())
    for response in engine.query(QUESTION), await engine.aquery(QUESTION), chat.chat(QUESTION):
        assert ids(response.source_nodes) == expected
    tool = RetrieverTool.from_defaults(retriever, description="Astronomy")
    assert "tag3" in (await tool.acall(QUESTION)).content


def test_fusion_does_not_disturb_later_results(retriever, index):
    before = outcome(retriever, QUESTION)
    fusion = QueryFusionRetriever(
        [retriever, index.as_retriever()],
        llm=MockLLM(),
        num_queries=1,
        similarity_top_k=6,
        mode="reciprocal_rerank",
    )
    assert id_of(3) in ids(fusion.retrieve(QUESTION))
    assert outcome(retriever, QUESTION) == before


def test_callbacks_see_one_retrieval_and_one_embedding(nodes):
    handler = LlamaDebugHandler(print_trace_on_end=False)
    retriever = retriever_of(index_of(nodes[:50], callback_manager=CallbackManager([handler])))
    handler.flush_event_logs()
    retriever.retrieve("zyzzyva")
    assert len(handler.get_event_pairs(CBEventType.RETRIEVE)) == 1
    assert len(handler.get_event_pairs(CBEventType.EMBEDDING)) == 1


def test_a_wrapped_retriever_keeps_its_settings_and_is_left_alone(index, topics):
    plain = index.as_retriever(similarity_top_k=6, filters=group(where("tenant", "rare")))
    wrapped = LDARetriever(plain, topic_index=topics)
    assert [hit.metadata["tenant"] for hit in wrapped.retrieve(QUESTION)] == ["rare"] * 6
    wrapped.similarity_top_k = 1
    assert (len(wrapped.retrieve(QUESTION)), len(plain.retrieve(QUESTION))) == (1, 6)


def test_a_wrapped_retrievers_own_ids_hold(index, topics):
    allowed = [id_of(0), id_of(1)]
    plain = VectorIndexRetriever(index, 5, node_ids=allowed, callback_manager=index._callback_manager)
    assert set(ids(LDARetriever(plain, topic_index=topics).retrieve(QUESTION))) == set(allowed)


def test_a_subclassed_retriever_is_not_bypassed(index, topics):
    class Guarded(VectorIndexRetriever):
        def _retrieve(self, query_bundle):
            return [hit for hit in super()._retrieve(query_bundle) if hit.node_id != id_of(3)]

    explanation = LDARetriever(Guarded(index, 5), topic_index=topics).explain(QUESTION)
    assert not explanation.pruned
    assert len(explanation.hits) == 5
    assert id_of(3) not in ids(explanation.hits)


def test_custom_embedding_strings_are_what_is_embedded(retriever):
    bundle = QueryBundle("tag3", custom_embedding_strs=["piano"])
    retriever.retrieve(bundle)
    assert bundle.embedding == pytest.approx(WordEmbedding().get_query_embedding("piano"))


def test_an_index_node_leads_to_its_object(nodes):
    pointer = IndexNode(text="quokka habits", index_id="q", obj=TextNode(id_="inner", text="It smiles."))
    retriever = retriever_of(index_of(nodes[:30], objects=[pointer]), similarity_top_k=1)
    assert ids(retriever.retrieve("quokka habits")) == ["inner"]
