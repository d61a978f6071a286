"""`LDARetriever`, which takes the place of `index.as_retriever()`."""

import asyncio
import copy
from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from typing import Any, Self

from fsspec import AbstractFileSystem
from llama_index.core import VectorStoreIndex
from llama_index.core.retrievers import BaseRetriever, VectorIndexRetriever
from llama_index.core.schema import BaseNode, NodeWithScore, QueryBundle, QueryType
from llama_index.core.vector_stores import MetadataFilters

from llama_index_lda.explanation import Explanation
from llama_index_lda.options import RankOptions, split_arguments
from llama_index_lda.search import link_for
from llama_index_lda.search.link import Link
from llama_index_lda.search.pruned import search
from llama_index_lda.search.rerank import rerank
from llama_index_lda.search.results import Results
from llama_index_lda.stores import iter_nodes
from llama_index_lda.text import Tokenizer
from llama_index_lda.topic_index import TopicIndex, storage
from llama_index_lda.topic_index.index import FIT_ARGUMENTS
from llama_index_lda.wrapped import RETRIEVER_ARGUMENTS, Wrapped

_SETTABLE = {"similarity_top_k", "callback_manager", "object_map", "verbose"}
_FIXED = {*RETRIEVER_ARGUMENTS, *RankOptions.model_fields} - _SETTABLE
_REFIT_AT_DRIFT = 0.1
_THESIS_FIT: dict[str, Any] = {"num_topics": 20, "chains": 1, "sweeps": 200}


class LDARetriever(BaseRetriever):
    """Lets a topic model choose the nodes that the vector store scores, then ranks by both.

    Args:
        retriever: A vector retriever, whose top-k, filters and other settings are kept.
        topic_index: Fitted topics to share. Without them, topics are fitted now.
        nodes: What to fit on, for a store that cannot list its own.
        options: The fields of `RankOptions`, and the arguments of `TopicIndex.from_nodes`.
    """

    def __init__(
        self,
        retriever: VectorIndexRetriever | BaseRetriever | Wrapped,
        topic_index: TopicIndex | None = None,
        nodes: Iterable[BaseNode] | None = None,
        **options: Any,
    ) -> None:
        self._wrapped = retriever if isinstance(retriever, Wrapped) else Wrapped(retriever).thaw()  # type: ignore[arg-type]
        for name in options.keys() & set(RETRIEVER_ARGUMENTS) - {"alpha"}:
            raise TypeError(
                f"Pass {name} to the retriever that you wrap, or call LDARetriever.from_defaults."
            )
        rank, fit = split_arguments(options, RankOptions.model_fields, FIT_ARGUMENTS)
        self.options = RankOptions(**rank)
        self._topic_index = self._fit(nodes, fit) if topic_index is None else _shared(topic_index, nodes, fit)
        self._link  # noqa: B018  Now, so that a wrong topic index is refused here and no write is missed.
        inner = self._wrapped.retriever
        super().__init__(inner.callback_manager, verbose=inner._verbose)
        self.object_map = inner.object_map or self._wrapped.index._object_map

    @classmethod
    def from_defaults(
        cls,
        index: VectorStoreIndex,
        *,
        topic_index: TopicIndex | None = None,
        nodes: Iterable[BaseNode] | None = None,
        **arguments: Any,
    ) -> Self:
        """Takes the arguments of `index.as_retriever`, such as `similarity_top_k`, and this class's."""
        own = [*RankOptions.model_fields, *FIT_ARGUMENTS]
        options, settings = split_arguments(arguments, own, RETRIEVER_ARGUMENTS)
        if "alpha" in options and "vector_store_query_mode" in settings:
            raise ValueError(
                "alpha could be the hybrid search's weight or LDA's prior. For the first, call "
                "LDARetriever(index.as_retriever(alpha=...)). For the second, pass it to TopicIndex."
            )
        settings.pop("alpha", None)
        return cls(Wrapped.of_index(index, **settings), topic_index, nodes, **options)

    @classmethod
    def from_persist_dir(
        cls,
        persist_dir: str | PathLike[str],
        index: VectorStoreIndex,
        *,
        fs: AbstractFileSystem | None = None,
        tokenizer: Tokenizer | None = None,
        **changes: Any,
    ) -> Self:
        """Load what `persist` saved, and catch up with the index. `changes` replace saved settings."""
        settings, rank = split_arguments(changes, RETRIEVER_ARGUMENTS, RankOptions.model_fields)
        corpus, saved = storage.load(persist_dir, fs, tokenizer)
        if missing := [name for name in saved.get("unsaved", ()) if name not in settings]:
            raise ValueError(
                f"The saved retriever had its own {' and '.join(missing)}, which you must pass again."
            )
        saved_settings, saved_rank = saved.get("settings", {}), saved.get("rank", {})
        if saved_settings.get("filters") is not None:
            saved_settings["filters"] = MetadataFilters.model_validate(saved_settings["filters"])
        if rank.get("method", saved_rank.get("method")) == saved_rank.get("method"):
            rank = saved_rank | rank
        wrapped, topic_index = Wrapped.of_index(index, **saved_settings | settings), TopicIndex(corpus)
        if link := link_for(index, topic_index):
            link.level(prune=True, verify=saved.get("index_id") != index.index_id)
        return cls(wrapped, topic_index, **rank)

    def persist(self, persist_dir: str | PathLike[str], fs: AbstractFileSystem | None = None) -> None:
        """Save the topic index and every setting. If that is cut short, the last save still loads."""
        settings, unsaved = self._wrapped.settings()
        if self._link and self._link.saw_deletes:
            self._link.level(prune=True)
        saved = {"index_id": self._wrapped.index.index_id, "rank": self.options.in_effect()}
        storage.save(
            self.topic_index.corpus, persist_dir, fs, saved | {"settings": settings, "unsaved": unsaved}
        )

    def refresh(self, show_progress: bool = False) -> None:
        """Bring the topic index level with the store, and refit it if a tenth of the text has changed."""
        if self._link:
            self._link.level(prune=True)
        else:
            self._topic_index.add(iter_nodes(self._wrapped.index))
        if self._topic_index.drift > _REFIT_AT_DRIFT:
            self._topic_index.refit(show_progress)
            self._catch_up()

    @property
    def topic_index(self) -> TopicIndex:
        self._catch_up()
        return self._topic_index

    @property
    def similarity_top_k(self) -> int:
        return self._wrapped.top_k

    @similarity_top_k.setter
    def similarity_top_k(self, count: int) -> None:
        self._wrapped.top_k = count

    def explain(self, question: QueryType) -> Explanation:
        """Search, and say how: the question's topics, how many nodes were scored, each hit's two scores."""
        bundle = _as_bundle(question)
        return self._explained(bundle, self._search(bundle))

    async def aexplain(self, question: QueryType) -> Explanation:
        bundle = _as_bundle(question)
        return await asyncio.to_thread(self._explained, bundle, await self._asearch(bundle))

    def __setattr__(self, name: str, value: Any) -> None:
        # Apps set `_filters` on a plain retriever. Ignored here, it would show one tenant another's nodes.
        if name.lstrip("_") in _FIXED:
            raise AttributeError(
                f"{name} cannot be set on a retriever. Make another, which fits nothing: LDARetriever"
                f".from_defaults(index, topic_index=retriever.topic_index, {name.lstrip('_')}=...)"
            )
        super().__setattr__("similarity_top_k" if name == "_similarity_top_k" else name, value)

    def __getstate__(self) -> dict[str, Any]:
        """A copy gets a link of its own, since one holds locks."""
        self._catch_up()
        return {name: value for name, value in vars(self).items() if name != "_link"}

    @cached_property
    def _link(self) -> Link | None:
        if link := link_for(self._wrapped.index, self._topic_index):
            link.verify()
        return link

    def _catch_up(self) -> None:
        if self._link:
            self._link.catch_up()

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return self._search(query_bundle).scored_nodes()

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return (await self._asearch(query_bundle)).scored_nodes()

    def _search(self, bundle: QueryBundle) -> Results:
        self._wrapped.embed(bundle)
        if self._wrapped.allows_nothing:
            return Results(self._topic_index.corpus, "An empty list of ids allows no node.")
        if self._link and self._wrapped.is_plain:
            return search(self._link, self._wrapped.query(bundle), self.options)
        return self._reranked(bundle, self._wrapped.over_fetch(bundle, self._over_fetch_depth))

    async def _asearch(self, bundle: QueryBundle) -> Results:
        bundle = copy.copy(bundle)  # Retrievers that run side by side may share it, and embed it otherwise.
        await self._wrapped.aembed(bundle)
        if self._wrapped.allows_nothing or (self._link and self._wrapped.is_plain):
            return await asyncio.to_thread(self._search, bundle)
        found = await self._wrapped.aover_fetch(bundle, self._over_fetch_depth)
        return await asyncio.to_thread(self._reranked, bundle, found)

    @property
    def _over_fetch_depth(self) -> int:
        return max(self.options.num_candidates, 2 * self.similarity_top_k)

    def _reranked(self, bundle: QueryBundle, found: list[NodeWithScore]) -> Results:
        return rerank(self.topic_index.corpus, bundle.query_str, found, self.similarity_top_k, self.options)

    def _explained(self, bundle: QueryBundle, results: Results) -> Explanation:
        return results.explained(bundle.query_str, self.options.method, self._wrapped.is_restricted)

    def _fit(self, nodes: Iterable[BaseNode] | None, fit: dict[str, Any]) -> TopicIndex:
        defaults = _THESIS_FIT if self.options.method == "cosine" else {}
        return TopicIndex.from_nodes(
            iter_nodes(self._wrapped.index) if nodes is None else nodes, **defaults | fit
        )


def _shared(topic_index: TopicIndex, nodes: Iterable[BaseNode] | None, fit: dict[str, Any]) -> TopicIndex:
    if not isinstance(topic_index, TopicIndex):
        raise TypeError(f"topic_index must be a TopicIndex, not {type(topic_index).__name__}.")
    idle = [name for name in fit if name != "show_progress"] + ["nodes"] * (nodes is not None)
    if idle:
        raise ValueError(
            f"{idle[0]} has no effect with topic_index=, which is already fitted. "
            "Pass it to TopicIndex.from_nodes."
        )
    return topic_index


def _as_bundle(question: QueryType) -> QueryBundle:
    return QueryBundle(question) if isinstance(question, str) else question
