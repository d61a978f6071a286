"""What the adapters share whose vectors are in this process and whose text is in the docstore."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import VectorStoreQuery
from numpy.typing import NDArray

from llama_index_lda.stores.base import Mask, Matches, StoreAdapter
from llama_index_lda.stores.filters import compile_filters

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
    def locate(self, node_ids: Sequence[str]) -> tuple[Keys, Mask]:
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
        if not np.isfinite(vector).all():
            raise ValueError("The question's embedding holds NaN or infinity. Check the embedding model.")
        return vector

    @property
    @abstractmethod
    def dimensions(self) -> int | None: ...

    def _allowed(self, query: VectorStoreQuery) -> list[str]:
        node_ids = self.node_ids() if query.node_ids is None else list(dict.fromkeys(query.node_ids))
        node_ids = [i for i, found in zip(node_ids, self.locate(node_ids)[1].tolist(), strict=True) if found]
        if query.filters is None and query.doc_ids is None:
            return node_ids
        passes = compile_filters(query)
        return [i for i in node_ids if (metadata := self.metadata(i)) is not None and passes(metadata)]


def read_docstore(index: VectorStoreIndex, node_ids: Iterable[str]) -> Iterator[BaseNode]:
    read = index.docstore.get_document
    return (node for node_id in node_ids if (node := read(node_id, raise_error=False)) is not None)
