"""The adapter interface, on each database."""

import numpy as np
import pytest
from llama_index.core.schema import IndexNode, QueryBundle
from llama_index.core.vector_stores import VectorStoreQuery

from llama_index_lda.stores import adapter_for
from tests.stores.backends import on_backends
from tests.stores.checks import assert_serves, query_for
from tests.stores.corpus import (
    AWKWARD,
    FILTERS,
    QUESTIONS,
    cosines,
    embed,
    group,
    id_of,
    is_refused,
    make_node,
    where,
)

pytestmark = on_backends(lambda backend: backend.reopen)


def test_lists_searches_and_fetches_as_the_store_does(index, nodes):
    assert_serves(index, nodes)


@pytest.mark.parametrize("name", FILTERS)
def test_filters_and_ids_hold_together(backend, index, nodes, name):
    filters, allows = FILTERS[name]
    adapter = adapter_for(index)
    candidates = [node.node_id for node in nodes[:150]]
    if is_refused(backend, name):
        with pytest.raises(ValueError, match=r"(?i)condition"):
            adapter.search(query_for(candidates, filters=filters))
        return
    allowed = {node.node_id for node in nodes if allows(**node.metadata)}
    within = query_for(candidates, filters=filters)

    assert set(adapter.search(within).ids) == allowed & set(candidates)
    assert {node.node_id for node in adapter.fetch(within)} == allowed & set(candidates)
    nearest = adapter.search(query_for(top_k=60, filters=filters)).ids
    assert len(nearest) == min(60, len(allowed))
    assert set(nearest) <= allowed


def test_document_ids_hold_beside_an_or_filter(index):
    adapter = adapter_for(index)
    options = {"doc_ids": ["doc0", "doc4", "it's"], "filters": FILTERS["or"][0]}

    assert set(adapter.search(query_for(**options)).ids) == {id_of(0), id_of(1), id_of(8)}
    within = query_for([id_of(n) for n in range(1, 60)], **options)
    assert set(adapter.search(within).ids) == {id_of(1), id_of(8)}
    assert {node.node_id for node in adapter.fetch(within)} == {id_of(1), id_of(8)}


def test_unknown_ids_match_nothing(index):
    adapter = adapter_for(index)
    unknown = [id_of("gone"), "17", *AWKWARD]

    assert adapter.search(query_for(unknown)).ids == []
    assert adapter.fetch(query_for(unknown)) == []
    assert adapter.search(query_for([*unknown, id_of(3), id_of(3)])).ids == [id_of(3)]


@pytest.mark.parametrize("left_out", [0, 99])
def test_best_of_many_candidates(index, nodes, left_out):
    candidates = list(cosines(QUESTIONS[0], nodes))[left_out:]

    assert adapter_for(index).search(query_for(candidates[::-1], top_k=5)).ids == candidates[:5]


def test_nodes_inserted_twice_do_not_shorten_a_search(backend, new_index, nodes):
    index = new_index(backend.open, nodes[:40])
    index.insert_nodes(nodes[:40])

    assert adapter_for(index).search(query_for()).ids == list(cosines(QUESTIONS[0], nodes[:40]))[:10]


def test_filter_values_stay_data(backend, new_index):
    nodes = [make_node(id_of(n), "goal", document=value, tenant=value) for n, value in enumerate(AWKWARD)]
    adapter = adapter_for(new_index(backend.open, nodes))

    for node, value in zip(nodes, AWKWARD, strict=True):
        assert adapter.search(query_for(filters=group(where("tenant", value)))).ids == [node.node_id]
        assert adapter.search(query_for(filters=group(where("tenant", [value], "in")))).ids == [node.node_id]
        assert adapter.search(query_for(doc_ids=[value])).ids == [node.node_id]


def test_an_empty_store_has_nothing_until_the_first_insert(backend, new_index, nodes):
    index = new_index(backend.open, [])
    adapter = adapter_for(index)

    assert list(adapter.iter_nodes()) == []
    assert adapter.search(query_for()).ids == adapter.search(query_for([id_of(0)])).ids == []
    assert adapter.fetch(query_for([id_of(0)])) == []
    assert len(adapter.to_scores(np.empty(0))) == 0
    index.insert_nodes(nodes[:1])
    assert adapter.search(query_for()).ids == adapter.search(query_for([id_of(0)])).ids == [id_of(0)]


def test_deleting_during_a_listing_skips_no_other_node(backend, new_index, nodes):
    index = new_index(backend.open, nodes[:40])
    adapter = adapter_for(index)
    adapter.page_size = 8
    listing = adapter.iter_nodes()

    first = next(listing)
    index.delete_ref_doc(first.ref_doc_id)

    others = {node.node_id for node in nodes[:40] if node.ref_doc_id != first.ref_doc_id}
    assert {node.node_id for node in listing} >= others


def test_an_index_node_comes_from_the_docstore(backend, new_index, nodes):
    index = new_index(backend.open, nodes[:2])
    pointer = IndexNode(
        id_=id_of("pointer"),
        text="goal",
        index_id="table",
        embedding=embed("goal"),
        metadata=nodes[0].metadata,
    )
    index.insert_nodes([pointer])
    index.docstore.add_documents([pointer.model_copy(update={"index_id": "only in the docstore"})])

    [fetched] = adapter_for(index).fetch(VectorStoreQuery(node_ids=[pointer.node_id]))

    assert fetched.index_id == index.as_retriever()._retrieve(QueryBundle("goal"))[0].node.index_id
    assert fetched.index_id == "only in the docstore"
