"""FAISS. A node's key is the position of its vector."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import faiss
import numpy as np
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import VectorStoreQuery
from numpy.typing import NDArray

from llama_index_lda.jit import kernel
from llama_index_lda.lda.simd import prefetch
from llama_index_lda.stores.base import Matches
from llama_index_lda.stores.filters import compile_filters
from llama_index_lda.stores.in_process import InProcessAdapter, Keys, Vectors
from llama_index_lda.stores.native import from_squared_l2
from llama_index_lda.stores.watch import watch

_FLAT = faiss.IndexFlat, faiss.IndexFlatIP, faiss.IndexFlatL2
_INVERTED = faiss.IndexIVFFlat, faiss.IndexIVFScalarQuantizer, faiss.IndexIVFPQ


class FaissAdapter(InProcessAdapter):
    searchable_types: tuple[type, ...] = (*_FLAT, faiss.IndexHNSWFlat, *_INVERTED)

    def __init__(self, index: VectorStoreIndex) -> None:
        super().__init__(index)
        self._faiss = self._vector_index(self.store)
        self.scans_everything = type(self._faiss) in _FLAT
        self._positions: dict[str, int] = {}
        self._names: dict[int, str] = {}
        self._mapped: object = None
        self._metadata: dict[str, tuple[object, Mapping[str, Any]]] = {}

    @classmethod
    def supports(cls, store: Any) -> bool:
        vectors = cls._vector_index(store)
        metrics = faiss.METRIC_INNER_PRODUCT, faiss.METRIC_L2
        return type(vectors) in cls.searchable_types and vectors.metric_type in metrics

    @staticmethod
    def _vector_index(store: Any) -> Any:
        return store.client

    def node_ids(self) -> list[str]:
        return list(self._map())

    def count(self) -> int:
        return len(self._map())

    def locate(self, node_ids: Sequence[str]) -> tuple[Keys, NDArray[np.bool_]]:
        positions = self._map()
        keys = np.fromiter(map(positions.get, node_ids, repeat(-1)), np.int64, len(node_ids))
        return keys, keys >= 0

    def search(self, query: VectorStoreQuery) -> Matches:
        if query.node_ids is not None or query.filters is not None or query.doc_ids is not None:
            return super().search(query)
        positions = self._map()
        raw, found = self._faiss.search(self.checked(query.query_embedding)[None], query.similarity_top_k)
        # Short results are padded with -1, and a node inserted again leaves its old vector behind.
        live = [
            i for i, key in enumerate(found[0].tolist()) if positions.get(self._names.get(key, "")) == key
        ]
        return Matches([self._names[key] for key in found[0, live].tolist()], self._similarity(raw[0, live]))

    def fetch(self, query: VectorStoreQuery) -> list[BaseNode]:
        nodes = super().fetch(replace(query, filters=None, doc_ids=None))
        if query.filters is None and query.doc_ids is None:
            return nodes
        passes = compile_filters(query)  # On the nodes themselves: what `metadata` keeps could lag a write.
        return [node for node in nodes if passes(_metadata_of(node))]

    def similarities(self, keys: Keys, embedding: Vectors) -> NDArray[np.float64]:
        keys, raw = np.ascontiguousarray(keys), np.empty(len(keys), np.float32)
        if not len(keys):
            return np.empty(0)
        if type(self._faiss) in _INVERTED:
            # Probing fewer lists would starve a narrow selection.
            settings = {"sel": faiss.IDSelectorBatch(keys), "nprobe": self._faiss.nlist}
            within = faiss.SearchParametersIVF(**settings)
            scores, found = self._faiss.search(embedding[None], len(keys), params=within)
            raw[np.argsort(keys)] = scores[0, np.argsort(found[0])]
        else:
            flat: Any = self._faiss if self.scans_everything else faiss.downcast_index(self._faiss.storage)
            stored = faiss.rev_swig_ptr(flat.get_xb(), flat.ntotal * flat.d)
            if keys.max() >= flat.ntotal:
                raise RuntimeError(
                    "The FAISS index has lost vectors behind LlamaIndex's back. Load it again."
                )
            _compare(stored, keys, embedding, flat.metric_type == faiss.METRIC_L2, raw)
        return self._similarity(raw)

    def vectors(self, keys: Keys) -> Vectors:
        return np.asarray(self._faiss.reconstruct_batch(keys))

    def metadata(self, node_id: str) -> Mapping[str, Any] | None:
        # FAISS keeps no metadata, and parsing a node from the docstore is slow.
        docstore = self.index.docstore
        version = docstore.get_document_hash(node_id), self._map().get(node_id)
        if node_id not in self._metadata or self._metadata[node_id][0] != version:
            node = docstore.get_document(node_id, raise_error=False)
            if node is None:
                return None
            self._metadata[node_id] = version, _metadata_of(node)
        return self._metadata[node_id][1]

    @property
    def dimensions(self) -> int:
        return int(self._faiss.d)

    def _similarity(self, raw: Vectors) -> NDArray[np.float64]:
        wide = raw.astype(np.float64)
        return from_squared_l2(wide) if self._faiss.metric_type == faiss.METRIC_L2 else wide

    def _map(self) -> dict[str, int]:
        """The position of each node's newest vector."""
        indexed = self.index.index_struct.nodes_dict
        if self._mapped != (size := len(indexed)):
            # This store only appends, so the news is at the tail, unless writers overtook each other.
            for first in next(reversed(self._names), -1) + 1, 0:
                for position in range(first, self._faiss.ntotal):
                    if (node_id := indexed.get(str(position))) is not None:
                        self._names[position], self._positions[node_id] = node_id, position
                if len(self._names) >= size:
                    break
            self._mapped = size
        return self._positions


class FaissMapAdapter(FaissAdapter):
    """Searches the index inside the id map, because this store can give two live nodes one id."""

    searchable_types = (*_FLAT, faiss.IndexHNSWFlat)

    def __init__(self, index: VectorStoreIndex) -> None:
        super().__init__(index)
        self._watch = watch(self.store, exclusive=True)

    @staticmethod
    def _vector_index(store: Any) -> Any:
        return faiss.downcast_index(store.client.index)

    def _map(self) -> dict[str, int]:
        indexed = self.index.index_struct.nodes_dict
        with self._watch.lock:
            if self._mapped != (state := (len(indexed), self._watch.writes)):
                holders = defaultdict(list)
                for node_id, label in self.store._node_id_to_faiss_id_map.items():
                    holders[label].append(node_id)
                labels, self._names = faiss.vector_to_array(self.store.client.id_map).tolist(), {}
                for position in reversed(range(len(labels))):
                    if holders[labels[position]] and (node_id := holders[labels[position]].pop()) in indexed:
                        self._names[position] = node_id
                self._positions = {node_id: position for position, node_id in reversed(self._names.items())}
                self._mapped = state
        return self._positions


def _metadata_of(node: BaseNode) -> Mapping[str, Any]:
    return node.metadata | dict.fromkeys(("ref_doc_id", "doc_id", "document_id"), node.ref_doc_id)


@kernel(fastmath=True)
def _compare(stored: Vectors, keys: Keys, target: Vectors, by_distance: bool, raw: Vectors) -> None:
    """FAISS's own `compute_distance_subset` wakes its thread pool, which costs more than the work."""
    width = len(target)
    for i in range(len(keys)):
        soon = keys[min(i + 2, len(keys) - 1)] * width
        for ahead in range(0, width, 16):
            prefetch(stored, soon + ahead)
        vector, total = stored[keys[i] * width : (keys[i] + 1) * width], np.float32(0)
        if by_distance:
            for j in range(width):
                total += (vector[j] - target[j]) * (vector[j] - target[j])
        else:
            for j in range(width):
                total += vector[j] * target[j]
        raw[i] = total
