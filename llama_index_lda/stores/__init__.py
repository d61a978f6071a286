"""One adapter for each vector store that can search within ids."""

from collections.abc import Iterable
from importlib import import_module

from llama_index.core import VectorStoreIndex
from llama_index.core.schema import BaseNode, ImageNode, IndexNode

from llama_index_lda.stores.base import StoreAdapter
from llama_index_lda.stores.in_process import read_docstore

# By name, so that no store's client is imported before it is met.
_ADAPTERS = {
    "SimpleVectorStore": ("simple", "SimpleAdapter"),
    "FaissVectorStore": ("faiss", "FaissAdapter"),
    "FaissMapVectorStore": ("faiss", "FaissMapAdapter"),
    "ChromaVectorStore": ("chroma", "ChromaAdapter"),
    "QdrantVectorStore": ("qdrant", "QdrantAdapter"),
    "PGVectorStore": ("postgres", "PostgresAdapter"),
    "MilvusVectorStore": ("milvus", "MilvusAdapter"),
    "LanceDBVectorStore": ("lancedb", "LanceDBAdapter"),
}
_HEEDING_IDS = "QdrantVectorStore", "MilvusVectorStore"


def adapter_for(index: VectorStoreIndex) -> StoreAdapter | None:
    """The adapter that can search this index within ids, if there is one."""
    store = index.vector_store
    if known := _known_as(type(store)):
        store_class, adapter_class = known
        # A subclass's own `query` may hide nodes or score them otherwise, so it must not be bypassed.
        stock = all(getattr(type(store), name) is getattr(store_class, name) for name in ("query", "aquery"))
        if stock and adapter_class.supports(store):
            return adapter_class(index)
    return None


def iter_nodes(index: VectorStoreIndex) -> Iterable[BaseNode]:
    """Every node that the index can search."""
    if not isinstance(index, VectorStoreIndex):
        raise TypeError(f"Expected a VectorStoreIndex, not {type(index).__name__}.")
    store = index.vector_store
    if known := _known_as(type(store)):
        return known[1](index).iter_nodes()
    if not store.stores_text or (index._store_nodes_override and index.index_struct.nodes_dict):
        return read_docstore(index, list(index.index_struct.nodes_dict.values()))
    try:
        return store.get_nodes()
    except (NotImplementedError, AssertionError, TypeError, ValueError) as refusal:  # Most demand ids.
        raise ValueError(
            f"This index keeps its text in {type(store).__name__}, which cannot list its nodes. "
            "Pass nodes=... to LDARetriever.from_defaults, or use TopicIndex.from_nodes."
        ) from refusal


def own_ids(index: VectorStoreIndex) -> list[str] | None:
    """The ids that `as_retriever` confines a search to, where a store may hold other indexes' nodes too."""
    node_ids, store = list(index.index_struct.nodes_dict.values()), index.vector_store
    if store.stores_text:
        known = _known_as(type(store))
        if not node_ids or (known and known[0].__name__ not in _HEEDING_IDS):
            return None
        # Without `store_nodes_override`, an index lists only its image and index nodes.
        first = index.docstore.get_document(node_ids[0], raise_error=False)
        if not index._store_nodes_override and isinstance(first, ImageNode | IndexNode):
            return None
    return node_ids


def _known_as(store_class: type) -> tuple[type, type[StoreAdapter]] | None:
    for ancestor in store_class.__mro__:
        if ancestor.__name__ in _ADAPTERS and ancestor.__module__.startswith("llama_index."):
            module, name = _ADAPTERS[ancestor.__name__]
            return ancestor, getattr(import_module(f"{__name__}.{module}"), name)
    return None
