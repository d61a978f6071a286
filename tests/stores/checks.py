"""Checks of an adapter against brute force and against the store's own retriever."""

import asyncio
from itertools import compress

import numpy as np
import pytest
from llama_index.core.vector_stores import VectorStoreQuery

from llama_index_lda.stores import adapter_for
from tests.stores.corpus import QUESTIONS, cosines, embed


def ids_of(hits):
    return [hit.node_id for hit in hits]


def ask(retriever, question):
    """The hits, which `aretrieve` and `retrieve` must agree on."""
    hits = asyncio.run(retriever.aretrieve(question))
    assert ids_of(retriever.retrieve(question)) == ids_of(hits)
    return hits


def query_for(node_ids=None, top_k=None, **options):
    top_k = top_k or (len(node_ids) if node_ids else 10)
    return VectorStoreQuery(embed(QUESTIONS[0]), top_k, node_ids=node_ids, **options)


def by_id(matches):
    return dict(zip(matches.ids, matches.similarities.tolist(), strict=True))


def assert_serves(index, nodes, plain_score=lambda score: score, tolerance=1e-5):
    """`plain_score` turns a lower-is-better score of the plain retriever into the adapter's."""
    adapter = adapter_for(index)
    assert adapter.supports(index.vector_store)
    expected = cosines(QUESTIONS[0], nodes)

    listed = [(node.node_id, node.get_content()) for node in adapter.iter_nodes()]
    assert sorted(listed) == sorted((node.node_id, node.text) for node in nodes)

    nearest = by_id(adapter.search(query_for(top_k=20)))
    assert len(nearest) == 20
    assert len(nearest.keys() & list(expected)[:20]) >= 18
    assert nearest == pytest.approx({node_id: expected[node_id] for node_id in nearest}, abs=tolerance)

    assert by_id(adapter.search(query_for(list(expected)))) == pytest.approx(expected, abs=tolerance)
    farthest = dict(list(expected.items())[-15:])
    assert by_id(adapter.search(query_for(list(farthest)))) == pytest.approx(farthest, abs=tolerance)

    hits = index.as_retriever(similarity_top_k=5).retrieve(QUESTIONS[0])
    within = query_for([hit.node_id for hit in hits])
    assert {node.node_id: node for node in adapter.fetch(within)} == {hit.node_id: hit.node for hit in hits}
    matches = adapter.search(within)
    scores = dict(zip(matches.ids, adapter.to_scores(matches.similarities), strict=True))
    assert scores == pytest.approx({hit.node_id: plain_score(hit.score) for hit in hits}, abs=tolerance)


def cosine_reference(topics, question, nodes, threshold):
    """The ids of the nodes whose θ passes the threshold, nearest vector first."""
    theta, rows = topics.infer(question), topics.doc_topic
    closeness = rows @ theta / np.linalg.norm(rows, axis=1) / np.linalg.norm(theta)
    passing = set(compress(topics.node_ids, closeness >= threshold))
    return [node_id for node_id in cosines(question, nodes) if node_id in passing] if nodes else []
