"""Chroma, in process or as a server."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import VectorStoreQuery
from llama_index.vector_stores.chroma.base import _to_chroma_filter
from numpy.typing import NDArray

from llama_index_lda.stores.native import (
    Metric,
    NativeAdapter,
    Scored,
    exp_of_distance,
    from_squared_l2,
    score_vectors,
)

METRICS: dict[str, Metric] = {"l2": "l2", "cosine": "cosine", "ip": "dot"}


class ChromaAdapter(NativeAdapter):
    def iter_nodes(self) -> Iterator[BaseNode]:
        # The ids come first: paging the text by offset would skip nodes after a delete.
        node_ids: list[str] = []
        while more := self.store.client.get(offset=len(node_ids), include=[])["ids"]:
            node_ids += more
        for page in self._pages(node_ids):
            yield from self._read(VectorStoreQuery(), page)

    def to_scores(self, similarities: NDArray[np.float64]) -> NDArray[np.float64]:
        return exp_of_distance(similarities, self._metric)

    def _nearest(self, query: VectorStoreQuery) -> Scored:
        result = self.store.client.query(
            query_embeddings=np.array([query.query_embedding], dtype=np.float32),
            n_results=query.similarity_top_k,
            where=_where(query),
            include=["distances"],
        )
        distances = np.array(result["distances"][0])
        similarities = from_squared_l2(distances) if self._metric == "l2" else 1 - distances
        return list(zip(result["ids"][0], similarities.tolist(), strict=True))

    def _within(self, query: VectorStoreQuery, node_ids: list[str]) -> Scored:
        if where := _where(query):
            # Given ids and a filter at once, Chroma takes time in the product of the ids and the matches.
            allowed = set(self.store.client.get(where=where, include=[])["ids"])
            node_ids = [node_id for node_id in node_ids if node_id in allowed]
        return super()._within(replace(query, filters=None, doc_ids=None), node_ids)

    def _score(self, query: VectorStoreQuery, node_ids: list[str]) -> Scored:
        # `query(ids=...)` walks the whole graph to find a few nodes, and raises if one is gone.
        result = self.store.client.get(ids=node_ids, where=_where(query), include=["embeddings"])
        return score_vectors(result["ids"], result["embeddings"], query, self._metric)

    def _read(self, query: VectorStoreQuery, node_ids: list[str]) -> list[BaseNode]:
        return self.store._get(limit=None, where=_where(query), ids=node_ids).nodes

    @property
    def _metric(self) -> Metric:
        configuration = self.store.client.configuration_json
        return METRICS[(configuration.get("hnsw") or configuration["spann"])["space"]]


def _where(query: VectorStoreQuery) -> dict[str, Any] | None:
    where = _to_chroma_filter(query.filters) if query.filters else {}
    if query.doc_ids:
        documents = {"document_id": {"$in": query.doc_ids}}
        return {"$and": [where, documents]} if where else documents
    return where or None
