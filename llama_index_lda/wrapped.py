"""All that this package knows of `VectorIndexRetriever`'s private settings."""

import copy
import json
from numbers import Integral
from typing import Any

from llama_index.core import VectorStoreIndex
from llama_index.core.retrievers import VectorIndexRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores import MetadataFilters, VectorStoreQuery
from llama_index.core.vector_stores.types import VectorStoreQueryMode as Mode

from llama_index_lda.stores import own_ids
from llama_index_lda.topic_index.vocabulary import check_length

_PLAIN_SETTINGS = "similarity_top_k", "node_ids", "doc_ids", "alpha", "sparse_top_k", "hybrid_top_k"
RETRIEVER_ARGUMENTS = (
    *_PLAIN_SETTINGS,
    *("filters", "vector_store_query_mode", "vector_store_kwargs", "embed_model"),
    *("callback_manager", "object_map", "verbose"),
)
_SIMILARITY_MODES = Mode.DEFAULT, Mode.HYBRID, Mode.SPARSE, Mode.TEXT_SEARCH, Mode.SEMANTIC_HYBRID


class Wrapped:
    """A private copy of a vector retriever."""

    def __init__(self, retriever: VectorIndexRetriever) -> None:
        if not isinstance(retriever, VectorIndexRetriever):
            raise TypeError(
                f"LDARetriever wraps a vector retriever, not {type(retriever).__name__}. For an index, call "
                "LDARetriever.from_defaults(index). For any other retriever, use LDAPostprocessor."
            )
        if retriever._vector_store_query_mode not in _SIMILARITY_MODES:
            raise ValueError(
                f"Reranking would undo vector_store_query_mode={retriever._vector_store_query_mode.value!r}. "
                "Drop it, or keep that retriever and add LDAPostprocessor(method='cosine')."
            )
        if not isinstance(retriever._filters, MetadataFilters | None):
            raise TypeError(f"filters must be MetadataFilters, not {type(retriever._filters).__name__}.")
        self.retriever = copy.copy(retriever)
        for name in "node_ids", "doc_ids":
            if isinstance(ids := getattr(retriever, f"_{name}"), str):
                raise TypeError(f"{name} must be a list of ids, not one string.")
            setattr(self.retriever, f"_{name}", None if ids is None else list(ids))
        self.index = retriever._index
        self.top_k = retriever.similarity_top_k

    @classmethod
    def of_index(cls, index: VectorStoreIndex, **settings: Any) -> Wrapped:
        if not isinstance(index, VectorStoreIndex):
            raise TypeError(
                f"Expected a VectorStoreIndex, not {type(index).__name__}. To wrap a retriever, "
                "call LDARetriever(retriever)."
            )
        inherited: dict[str, Any] = {
            "callback_manager": index._callback_manager,
            "object_map": index._object_map,
        }
        return cls(VectorIndexRetriever(index, **inherited | settings))

    def thaw(self) -> Wrapped:
        """Drop the list of all ids that `as_retriever` freezes. Any other list is the user's, and stays."""
        retriever, index = self.retriever, self.index
        as_made = retriever.callback_manager is index._callback_manager
        everything = list(index.index_struct.nodes_dict.values())
        if as_made and (
            retriever._node_ids == everything or (index.vector_store.stores_text and not retriever._node_ids)
        ):
            retriever._node_ids = None
        return self

    @property
    def top_k(self) -> int:
        return self.retriever.similarity_top_k

    @top_k.setter
    def top_k(self, count: int) -> None:
        if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
            raise ValueError(f"similarity_top_k must be a whole number of at least 1, not {count!r}.")
        self.retriever.similarity_top_k = int(count)

    @property
    def is_plain(self) -> bool:
        """False if it does more than a dense search under LlamaIndex's own filters."""
        retriever = self.retriever
        standard = (
            type(retriever) is VectorIndexRetriever and retriever._vector_store_query_mode == Mode.DEFAULT
        )
        return standard and not retriever._kwargs

    @property
    def is_restricted(self) -> bool:
        retriever = self.retriever
        limits = retriever._filters, retriever._node_ids, retriever._doc_ids
        if self.index.vector_store.stores_text and own_ids(self.index) is not None:
            return True
        return not self.is_plain or any(limit is not None for limit in limits)

    @property
    def allows_nothing(self) -> bool:
        """Most stores would read an empty list as "everything"."""
        return any(
            ids is not None and not len(ids) for ids in (self.retriever._node_ids, self.retriever._doc_ids)
        )

    def embed(self, bundle: QueryBundle) -> None:
        if self._lacks_embedding(bundle):
            bundle.embedding = self.retriever._embed_model.get_agg_embedding_from_queries(
                bundle.embedding_strs
            )

    async def aembed(self, bundle: QueryBundle) -> None:
        if self._lacks_embedding(bundle):
            model = self.retriever._embed_model
            bundle.embedding = await model.aget_agg_embedding_from_queries(bundle.embedding_strs)

    def query(self, bundle: QueryBundle) -> VectorStoreQuery:
        query = self.retriever._build_vector_store_query(bundle)
        if query.node_ids is None and self.index.vector_store.stores_text:
            query.node_ids = own_ids(self.index)
        return query

    def over_fetch(self, bundle: QueryBundle, depth: int) -> list[NodeWithScore]:
        return self._within_ids(self._deeper(depth)._retrieve(bundle))

    async def aover_fetch(self, bundle: QueryBundle, depth: int) -> list[NodeWithScore]:
        return self._within_ids(await self._deeper(depth)._aretrieve(bundle))

    def settings(self) -> tuple[dict[str, Any], list[str]]:
        """The arguments that make this retriever again: those that JSON can hold, and the others' names."""
        retriever, unsaved = self.retriever, []
        if type(retriever) is not VectorIndexRetriever:
            raise TypeError(
                f"A {type(retriever).__name__} cannot be saved. Call topic_index.persist instead."
            )
        settings = {name: getattr(retriever, f"_{name}") for name in _PLAIN_SETTINGS}
        settings["filters"] = retriever._filters and retriever._filters.model_dump(mode="json")
        settings["vector_store_query_mode"] = retriever._vector_store_query_mode.value
        try:
            settings["vector_store_kwargs"] = json.loads(json.dumps(retriever._kwargs))
        except TypeError:
            unsaved.append("vector_store_kwargs")
        if retriever._embed_model is not self.index._embed_model:
            unsaved.append("embed_model")
        return settings, unsaved

    def _lacks_embedding(self, bundle: QueryBundle) -> bool:
        check_length(bundle.query_str)
        if bundle.embedding is not None:
            return False
        if not any(text.strip() for text in bundle.embedding_strs):
            raise ValueError("The question is empty. Pass some text, or a QueryBundle with an embedding.")
        return self.retriever._needs_embedding()

    def _deeper(self, depth: int) -> VectorIndexRetriever:
        retriever = copy.copy(self.retriever)
        retriever.similarity_top_k = depth
        if retriever._node_ids is None:
            retriever._node_ids = own_ids(self.index)
        return retriever

    def _within_ids(self, found: list[NodeWithScore]) -> list[NodeWithScore]:
        """Most stores ignore these two lists without a word."""
        for ids, attribute in (self.retriever._node_ids, "node_id"), (self.retriever._doc_ids, "ref_doc_id"):
            if ids is not None:
                wanted = set(ids)
                found = [hit for hit in found if getattr(hit.node, attribute) in wanted]
        return found
