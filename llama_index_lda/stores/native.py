"""What the adapters share that talk to a database's own client."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from llama_index.core.schema import BaseNode, ObjectType
from llama_index.core.utils import iter_batch
from llama_index.core.vector_stores import VectorStoreQuery
from numpy.typing import ArrayLike, NDArray

from llama_index_lda.stores.base import Matches, StoreAdapter

Metric = Literal["cosine", "dot", "l2"]
Scored = list[tuple[str, float]]


class NativeAdapter(StoreAdapter):
    """A store that keeps the text itself and takes a limited number of ids in a request."""

    page_size = 256

    @abstractmethod
    def _nearest(self, query: VectorStoreQuery) -> Scored:
        """The store's own search. It is short of `similarity_top_k` only if the filters allow no more."""

    @abstractmethod
    def _score(self, query: VectorStoreQuery, node_ids: list[str]) -> Scored:
        """The exact similarity of each allowed node in one page of ids."""

    @abstractmethod
    def _read(self, query: VectorStoreQuery, node_ids: list[str]) -> list[BaseNode]:
        """The allowed nodes in one page of ids."""

    def search(self, query: VectorStoreQuery) -> Matches:
        scored = self._anywhere(query) if query.node_ids is None else self._within(query, query.node_ids)
        # Some stores let rows share a node id. Rising order keeps the nearest of them.
        best = dict(sorted(scored, key=lambda pair: pair[1]))
        ids = sorted(best, key=best.__getitem__, reverse=True)[: query.similarity_top_k]
        return Matches(ids, np.array([best[node_id] for node_id in ids], dtype=np.float64))

    def fetch(self, query: VectorStoreQuery) -> list[BaseNode]:
        pages = self._pages(query.node_ids or [])
        nodes = {node.node_id: node for page in pages for node in self._read(query, page)}
        return [self._complete(node) for node in nodes.values()]

    def _anywhere(self, query: VectorStoreQuery) -> Scored:
        """Goes deeper while rows that share a node id crowd others out."""
        depth = query.similarity_top_k
        while True:
            scored = self._nearest(replace(query, similarity_top_k=depth))
            if len(scored) < depth or len(dict(scored)) >= query.similarity_top_k:
                return scored
            depth *= 2

    def _within(self, query: VectorStoreQuery, node_ids: list[str]) -> Scored:
        depth = 10 * max(query.similarity_top_k, 10)
        if len(node_ids) > 2 * depth:
            # The best of many candidates are usually in the store's own top hits, which cost far less.
            wanted = set(node_ids)
            nearest = self._nearest(replace(query, node_ids=None, similarity_top_k=depth))
            found = [pair for pair in nearest if pair[0] in wanted]
            if len(dict(found)) >= query.similarity_top_k:
                return found
        return [pair for page in self._pages(node_ids) for pair in self._score(query, page)]

    def _pages(self, node_ids: list[str]) -> list[list[str]]:
        return list(iter_batch(dict.fromkeys(node_ids), self.page_size))

    def _complete(self, node: BaseNode) -> BaseNode:
        """Image and index nodes are whole only in the docstore, where the plain retriever also looks."""
        if node.get_type() == ObjectType.TEXT:
            return node
        return self.index.docstore.get_document(node.node_id, raise_error=False) or node


def from_squared_l2(distance: Any) -> Any:
    """The cosine, if the vectors have unit length."""
    return 1 - distance / 2


def score_vectors(
    node_ids: Sequence[str], vectors: ArrayLike, query: VectorStoreQuery, metric: Metric
) -> Scored:
    if not node_ids:
        return []
    rows = np.asarray(vectors, dtype=np.float64)
    target = np.asarray(query.query_embedding, dtype=np.float64)
    if metric == "l2":
        similarities = from_squared_l2(np.square(rows - target).sum(axis=1))
    elif metric == "cosine":
        lengths = np.linalg.norm(rows, axis=1) * np.linalg.norm(target)
        similarities = rows @ target / np.where(lengths > 0, lengths, 1)
    else:
        similarities = rows @ target
    return list(zip(node_ids, similarities.tolist(), strict=True))


def exp_of_distance(similarities: NDArray[np.float64], metric: Metric) -> NDArray[np.float64]:
    """exp(-distance), which LlamaIndex reports for Chroma and LanceDB."""
    return np.exp((similarities - 1) * (2 if metric == "l2" else 1))
