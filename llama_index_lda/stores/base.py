"""What the retriever needs of a vector store."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import VectorStoreQuery
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


class Matches(NamedTuple):
    """Node ids in any order, with similarities that are higher-is-better and linear in the cosine."""

    ids: list[str]
    similarities: NDArray[np.float64]


class StoreAdapter(ABC):
    """Lists a store's nodes and searches within ids.

    An adapter is cheap to make and safe to call from many threads. A store's errors pass through it.
    In a query, `node_ids` is None for "all" or a non-empty list of any length, and may name nodes that
    are gone. `node_ids`, `doc_ids` and `filters` all hold at once.
    """

    # True for a store in this process that a write would corrupt a running search of.
    needs_write_lock = False

    def __init__(self, index: VectorStoreIndex) -> None:
        self.index = index
        self.store: Any = index.vector_store

    @classmethod
    def supports(cls, store: Any) -> bool:
        """False for a set-up of this store that only its own `query` can serve."""
        return True

    @abstractmethod
    def iter_nodes(self) -> Iterator[BaseNode]:
        """Every searchable node, read a page at a time."""

    @abstractmethod
    def search(self, query: VectorStoreQuery) -> Matches:
        """The `similarity_top_k` nearest nodes that the query allows, without reading their text."""

    @abstractmethod
    def fetch(self, query: VectorStoreQuery) -> list[BaseNode]:
        """Those of `node_ids` that the query still allows, as the store's own retriever would give them."""

    def to_scores(self, similarities: NDArray[np.float64]) -> NDArray[np.float64]:
        """Similarities on the scale that the store's own retriever reports, if that is higher-is-better."""
        return similarities
