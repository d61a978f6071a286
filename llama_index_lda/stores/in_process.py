"""What the adapters share whose vectors are in this process and whose text is in the docstore."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import FilterCondition, MetadataFilters, VectorStoreQuery
from llama_index.core.vector_stores.utils import build_metadata_filter_fn
from numpy.typing import NDArray

from llama_index_lda.stores.base import Matches, StoreAdapter

Keys = NDArray[Any]
Vectors = NDArray[np.float32]


class InProcessAdapter(StoreAdapter):
    """Nobody else writes such a store, and single vectors are cheap to reach, each by a key."""

    needs_write_lock = True
    scans_everything = True  # Its own search is exhaustive, so routing by topics saves time.

    @abstractmethod
    def node_ids(self) -> list[str]:
        """Of every searchable node."""

    @abstractmethod
    def count(self) -> int:
        """No fewer than `node_ids` has, without listing them."""

    @abstractmethod
    def locate(self, node_ids: Sequence[str]) -> tuple[Keys, NDArray[np.bool_]]:
        """The nodes' keys, which hold until the next delete, and which of the nodes are searchable."""

    @abstractmethod
    def similarities(self, keys: Keys, embedding: Vectors) -> NDArray[np.float64]: ...

    @abstractmethod
    def vectors(self, keys: Keys) -> Vectors:
        """A copy, with the similarity's own scaling."""

    @abstractmethod
    def metadata(self, node_id: str) -> Mapping[str, Any] | None:
        """As filters see it, or None for a node that is not fully stored."""

    def iter_nodes(self) -> Iterator[BaseNode]:
        return read_docstore(self.index, self.node_ids())

    def search(self, query: VectorStoreQuery) -> Matches:
        node_ids = self._allowed(query)
        embedding = self.checked(query.query_embedding)
        similarities = self.similarities(self.locate(node_ids)[0], embedding)
        nearest = np.argsort(-similarities, kind="stable")[: query.similarity_top_k]
        return Matches([node_ids[i] for i in nearest], similarities[nearest])

    def fetch(self, query: VectorStoreQuery) -> list[BaseNode]:
        return list(read_docstore(self.index, self._allowed(query)))

    def checked(self, embedding: Any) -> Vectors:
        vector = np.ascontiguousarray(embedding, np.float32)
        if self.dimensions not in (None, len(vector)):
            raise ValueError(
                f"The question's embedding has {len(vector)} dimensions and the store's have "
                f"{self.dimensions}. Use the embedding model that the index was built with."
            )
        return vector

    @property
    @abstractmethod
    def dimensions(self) -> int | None: ...

    def passing(self, node_ids: Iterable[str], query: VectorStoreQuery) -> list[bool | None]:
        """Whether each node passes the query's filters and `doc_ids`; None if it is not fully stored."""
        documents = None if query.doc_ids is None else set(query.doc_ids)
        passes = _compile(query.filters)
        return [
            None
            if metadata is None
            else passes(metadata) and (documents is None or metadata.get("ref_doc_id") in documents)
            for metadata in map(self.metadata, node_ids)
        ]

    def _allowed(self, query: VectorStoreQuery) -> list[str]:
        node_ids = self.node_ids() if query.node_ids is None else list(dict.fromkeys(query.node_ids))
        node_ids = [i for i, found in zip(node_ids, self.locate(node_ids)[1].tolist(), strict=True) if found]
        if query.filters is None and query.doc_ids is None:
            return node_ids
        return [i for i, passes in zip(node_ids, self.passing(node_ids, query), strict=True) if passes]


def read_docstore(index: VectorStoreIndex, node_ids: Iterable[str]) -> Iterator[BaseNode]:
    read = index.docstore.get_document
    return (node for node_id in node_ids if (node := read(node_id, raise_error=False)) is not None)


def _compile(filters: MetadataFilters | None) -> Any:
    """LlamaIndex's own test of a node's metadata, extended to the nested filters that it refuses."""
    if filters is None or not any(isinstance(part, MetadataFilters) for part in filters.filters):
        return build_metadata_filter_fn(lambda metadata: metadata, filters)  # type: ignore[arg-type,return-value]
    parts = [
        _compile(part if isinstance(part, MetadataFilters) else MetadataFilters(filters=[part]))
        for part in filters.filters
    ]
    if filters.condition in (FilterCondition.OR, FilterCondition.NOT):
        wanted = filters.condition == FilterCondition.OR
        return lambda metadata: any(part(metadata) for part in parts) == wanted
    return lambda metadata: all(part(metadata) for part in parts)
