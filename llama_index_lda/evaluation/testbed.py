"""A data set in a FAISS index, with the topic models that have been fitted to it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache as memoize
from functools import cached_property
from pathlib import Path
from typing import Any

import bm25s
import faiss
import numpy as np
from llama_index.core import QueryBundle, StorageContext, VectorStoreIndex
from llama_index.core.data_structs import IndexDict
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import TextNode
from llama_index.vector_stores.faiss import FaissVectorStore

from llama_index_lda import LDARetriever, TopicIndex
from llama_index_lda.embedding import DEFAULT_EMBEDDER
from llama_index_lda.evaluation.bm25 import bm25_class
from llama_index_lda.evaluation.cache import Cache
from llama_index_lda.evaluation.data import Dataset
from llama_index_lda.evaluation.questions import Question
from llama_index_lda.evaluation.vectors import Embedder
from llama_index_lda.text import Analyzer
from llama_index_lda.topic_index.index import FIT_ARGUMENTS


class Testbed:
    """Builds each part when it is first needed, and keeps it. Use one for many evaluations."""

    __test__ = False  # Or pytest would collect it wherever it is imported.

    def __init__(
        self,
        data: Dataset,
        embedder: str = DEFAULT_EMBEDDER,
        cache: str | Path | None = None,
        show_progress: bool = False,
    ) -> None:
        if not data.passages or not data.questions:
            raise ValueError(
                f"{data.name} has no {'questions' if data.passages else 'passages'} to evaluate with."
            )
        self.data = data
        self.passages = data.by_id
        self.cache = Cache(cache, show_progress)
        self.show_progress = show_progress
        self.embedder = Embedder(embedder, self.cache, data.ready_vectors)
        self._fitted: dict[str, tuple[TopicIndex, float]] = {}
        self._words_of = memoize(Analyzer().words_of)

    @property
    def settings(self) -> dict[str, Any]:
        sizes = {"passages": len(self.data.passages), "questions": len(self.data.questions)}
        return {
            "data": self.data.name,
            **sizes,
            "skipped": self.data.skipped,
            "embedder": self.embedder.settings,
        }

    @cached_property
    def nodes(self) -> list[TextNode]:
        return [TextNode(id_=passage.id, text=passage.text) for passage in self.data.passages]

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.embedder.embed([passage.text for passage in self.data.passages])

    @cached_property
    def index(self) -> VectorStoreIndex:
        # Filled in bulk: passing nodes would turn every vector into a list of Python floats and back.
        flat = faiss.IndexFlatIP(self.vectors.shape[1])
        flat.add(self.vectors)
        storage = StorageContext.from_defaults(vector_store=FaissVectorStore(flat))
        storage.docstore.add_documents(self.nodes)
        rows = IndexDict(nodes_dict={str(row): node.node_id for row, node in enumerate(self.nodes)})
        return VectorStoreIndex(index_struct=rows, storage_context=storage, embed_model=self.embedder.model)

    @cached_property
    def bm25(self) -> bm25s.BM25:
        retriever = bm25_class()(nodes=list(self.nodes), similarity_top_k=1)
        retriever.bm25.corpus = retriever.corpus  # Where `existing_bm25` looks for the nodes.
        return retriever.bm25

    def queries(self, questions: Sequence[Question]) -> list[QueryBundle]:
        """The questions, already embedded."""
        texts = [question.text for question in questions]
        vectors = self.embedder.embed(texts, are_questions=True)
        return [QueryBundle(text, embedding=row.tolist()) for text, row in zip(texts, vectors, strict=True)]

    def fit(self, **options: Any) -> tuple[TopicIndex, float]:
        """The topic index for these fit options, and the seconds that fitting it took."""
        key = repr(sorted(options.items()))
        if key not in self._fitted:
            nodes, start = self.nodes, time.perf_counter()
            topics = TopicIndex.from_nodes(nodes, show_progress=self.show_progress, **options)
            self._fitted[key] = topics, time.perf_counter() - start
        return self._fitted[key]

    def retriever(self, top_k: int, **options: Any) -> LDARetriever:
        """`LDARetriever.from_defaults`, with one topic index for all who ask for the same fit."""
        return LDARetriever.from_defaults(
            self.index, similarity_top_k=top_k, **self.with_topic_index(options)
        )

    def with_topic_index(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options, with those for fitting replaced by the topic index that they give."""
        topics, _ = self.fit(**{name: options[name] for name in options.keys() & FIT_ARGUMENTS})
        return {"topic_index": topics} | {name: options[name] for name in options.keys() - FIT_ARGUMENTS}

    def nearest(self, query: QueryBundle, rows: np.ndarray, top_k: int) -> list[tuple[TextNode, float]]:
        """Dense search among the passages in these rows, for the filters that exist only here."""
        similarities = self.vectors[rows] @ np.array(query.embedding, np.float32)
        best = np.argsort(-similarities, kind="stable")[:top_k]
        return [(self.nodes[rows[position]], float(similarities[position])) for position in best]

    def stems(self, text: str) -> list[str]:
        return [word.stem for piece in text.split() for word in self._words_of(piece)]


def timed_search(
    retriever: BaseRetriever, queries: Sequence[QueryBundle | str]
) -> Iterator[tuple[list[str], float]]:
    """Each query's node ids, and the seconds that it took. Plain text is embedded within that time."""
    for query in queries[:1]:
        retriever.retrieve(query)  # The first search also loads kernels.
    for query in queries:
        start = time.perf_counter()
        hits = retriever.retrieve(query)
        yield [hit.node_id for hit in hits], time.perf_counter() - start
