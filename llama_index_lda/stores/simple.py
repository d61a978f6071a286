"""LlamaIndex's default store, which keeps each vector as a list of Python floats."""

from collections.abc import Iterator, Mapping, Sequence
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llama_index_lda.stores.in_process import InProcessAdapter, Keys, Vectors

_PACKED_AT_ONCE = 128  # Few enough to stay in the processor's cache.


class SimpleAdapter(InProcessAdapter):
    def node_ids(self) -> list[str]:
        stored = self.store.data.embedding_dict
        return [node_id for node_id in list(self.index.index_struct.nodes_dict) if node_id in stored]

    def count(self) -> int:
        return min(len(self.store.data.embedding_dict), len(self.index.index_struct.nodes_dict))

    def locate(self, node_ids: Sequence[str]) -> tuple[Keys, NDArray[np.bool_]]:
        # Several indexes may share one store, and `delete_nodes` leaves an id in the index.
        stored, indexed = self.store.data.embedding_dict, self.index.index_struct.nodes_dict
        found = [node_id in stored and node_id in indexed for node_id in node_ids]
        return np.array(node_ids, object), np.array(found, np.bool_)

    def similarities(self, keys: Keys, embedding: Vectors) -> NDArray[np.float64]:
        direction, cosines = to_unit_length(embedding[None].copy())[0], np.empty(len(keys))
        for batch, vectors in self._batches(keys):
            # A matrix product would round a row differently from one batch to another.
            cosines[batch] = np.vecdot(vectors, direction)
        return cosines

    def vectors(self, keys: Keys) -> Vectors:
        joined = np.empty((len(keys), self.dimensions or 0), np.float32)
        for batch, vectors in self._batches(keys):
            joined[batch] = vectors
        return joined

    def _batches(self, keys: Keys) -> Iterator[tuple[slice, Vectors]]:
        # Packing as doubles is much faster than numpy's conversion of lists, or than packing as floats.
        stored, width = self.store.data.embedding_dict, self.dimensions or 0
        pack = Struct(f"{width}d").pack
        for first in range(0, len(keys), _PACKED_AT_ONCE):
            batch = slice(first, first + _PACKED_AT_ONCE)
            packed = b"".join([pack(*stored[key]) for key in keys[batch]])
            yield batch, to_unit_length(np.frombuffer(packed).reshape(-1, width).astype(np.float32))

    def metadata(self, node_id: str) -> Mapping[str, Any] | None:
        data = self.store.data
        if node_id in data.embedding_dict and node_id not in data.metadata_dict:
            raise ValueError("This store was persisted without metadata. Rebuild it to use filters.")
        return data.metadata_dict.get(node_id)

    @property
    def dimensions(self) -> int | None:
        return next(map(len, self.store.data.embedding_dict.values()), None)


def to_unit_length(vectors: Vectors) -> Vectors:
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return vectors
