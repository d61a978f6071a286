"""A store with no adapter: its own search goes deeper, and those hits are reranked."""

import asyncio

import pytest
from llama_index.core.vector_stores import VectorStoreQueryResult
from llama_index.core.vector_stores.types import BasePydanticVectorStore
from llama_index.core.vector_stores.utils import build_metadata_filter_fn

from llama_index_lda import LDARetriever
from tests.stores.backends import UNKNOWN, build_index
from tests.stores.checks import ask, cosine_reference, ids_of
from tests.stores.corpus import FILTERS, FIT, QUESTIONS, WordEmbedding, cosines, id_of, make_node


class BareStore(BasePydanticVectorStore):
    """The least that LlamaIndex asks for. Like most stores it ignores `node_ids` and cannot list."""

    stores_text: bool = True
    nodes: dict = {}  # noqa: RUF012
    is_down: bool = False

    @property
    def client(self):
        return None

    def add(self, nodes, **kwargs):
        self.nodes |= {node.node_id: node for node in nodes}
        return ids_of(nodes)

    def delete(self, ref_doc_id, **kwargs):
        self.nodes = {key: node for key, node in self.nodes.items() if node.ref_doc_id != ref_doc_id}

    def query(self, query, **kwargs):
        if self.is_down:
            raise TimeoutError
        passes = build_metadata_filter_fn(lambda key: self.nodes[key].metadata, query.filters)
        scores = cosines(query.query_str, list(self.nodes.values()))
        ids = list(filter(passes, scores))[: query.similarity_top_k]
        return VectorStoreQueryResult([self.nodes[key] for key in ids], [scores[key] for key in ids], ids)


@pytest.fixture
def index(nodes):
    return build_index(BareStore(), nodes, WordEmbedding())


@pytest.fixture
def retriever(index, nodes):
    return LDARetriever.from_defaults(index, nodes=nodes, similarity_top_k=5, **FIT)


def test_a_store_that_cannot_list_asks_for_the_nodes(index):
    with pytest.raises(ValueError, match=r"BareStore.*nodes="):
        LDARetriever.from_defaults(index)


def test_it_finds_all_that_the_plain_search_finds_and_more(index, nodes, retriever):
    questions = {node.node_id: " ".join(node.text.split()[-3:]) for node in nodes[:60]}

    plain, wrapped = (
        {wanted for wanted, question in questions.items() if wanted in ids_of(ask(each, question))}
        for each in (index.as_retriever(similarity_top_k=5), retriever)
    )

    assert plain
    assert plain < wrapped


def test_unknown_words_get_the_plain_search(index, retriever):
    plain = index.as_retriever(similarity_top_k=5).retrieve("unheard jargon")
    assert ask(retriever, "unheard jargon") == plain


def test_the_cosine_method_filters_the_stores_best_hits(index, nodes, topics):
    retriever = LDARetriever.from_defaults(index, topic_index=topics, method="cosine", similarity_top_k=5)

    for question in QUESTIONS:
        assert ids_of(ask(retriever, question)) == cosine_reference(topics, question, nodes, 0.5)[:5]


def test_a_filter_holds_and_leaves_k_results(index, topics):
    retriever = LDARetriever.from_defaults(
        index, topic_index=topics, filters=FILTERS["narrow"][0], similarity_top_k=5
    )
    assert [hit.metadata["tenant"] for hit in ask(retriever, QUESTIONS[0])] == ["rare"] * 5


def test_node_ids_hold_though_the_store_ignores_them(index, nodes, topics):
    wanted = list(cosines(QUESTIONS[0], nodes))[3:5]
    retriever = LDARetriever.from_defaults(index, topic_index=topics, node_ids=wanted, similarity_top_k=5)

    assert set(ids_of(ask(retriever, QUESTIONS[0]))) == set(wanted)


def test_writes_are_followed(index, retriever):
    gone = ask(retriever, QUESTIONS[0])[0].node
    index.delete_ref_doc(gone.ref_doc_id)
    index.insert_nodes([make_node(id_of("new"), "quokka wombat"), make_node(id_of(7), "dingo emu")])

    assert gone.node_id not in ids_of(ask(retriever, QUESTIONS[0]))
    assert ids_of(ask(retriever, "quokka wombat"))[0] == id_of("new")
    assert ids_of(ask(retriever, "dingo emu"))[0] == id_of(7)


def test_the_stores_error_passes_through(index, retriever):
    index.vector_store.is_down = True
    with pytest.raises(TimeoutError):
        retriever.retrieve(QUESTIONS[0])
    with pytest.raises(TimeoutError):
        asyncio.run(retriever.aretrieve(QUESTIONS[0]))


def test_a_subclass_with_its_own_query_is_listed_but_not_bypassed(new_index, nodes):
    retriever = LDARetriever.from_defaults(new_index(UNKNOWN.open, nodes[:60]), **FIT)

    assert len(retriever.topic_index) == 60
    assert not retriever.explain(QUESTIONS[0]).pruned
