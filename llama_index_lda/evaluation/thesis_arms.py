"""The chunks that each arm of the thesis, and each control, retrieves."""

import zlib
from functools import cache

import numpy as np
from llama_index.core.retrievers import BaseRetriever

from llama_index_lda import LDARetriever
from llama_index_lda.evaluation import thesis_plan as thesis
from llama_index_lda.evaluation.testbed import Testbed, timed_search
from llama_index_lda.evaluation.thesis_plan import Cell, ThesisSettings

LARGEST_K = max(cell.k for cell in thesis.GRID)


class ThesisArms:
    def __init__(self, bed: Testbed, settings: ThesisSettings) -> None:
        self._bed = bed
        self._fit = {"chains": 1, "alpha": settings.alpha, "beta": settings.beta, "sweeps": settings.sweeps}
        questions = bed.data.questions
        self._queries = {query.query_str: query for query in bed.queries(questions)}
        # A smaller k is a prefix of the largest, so each search is made once.
        self._filtered = cache(self._search_filtered)
        self._plain = cache(self._search_plain)

    def chunks(self, arm: str, seed: int, cell: Cell, question: str) -> list[str]:
        if arm == thesis.BASE:
            return []
        if arm in (thesis.PLAIN, thesis.PLAIN_BLIND):
            return self._plain(question)[: cell.k]
        kept, passed = self._filtered(seed, cell._replace(k=LARGEST_K), question)
        if arm == thesis.AS_MANY:
            return self._plain(question)[: len(kept[: cell.k])]
        if arm == thesis.RANDOM:
            generator = np.random.default_rng([seed, zlib.crc32(question.encode())])
            rows = generator.permutation(len(self._bed.nodes))[:passed]
            return [node.node_id for node, _ in self._bed.nearest(self._queries[question], rows, cell.k)]
        return kept[: cell.k]

    def passed(self, seed: int, cell: Cell, question: str) -> int:
        """How many chunks of the corpus the filter lets through."""
        return self._filtered(seed, cell._replace(k=LARGEST_K), question)[1]

    def fit_seconds(self, seed: int, cell: Cell) -> float:
        return self._bed.fit(num_topics=cell.topics, seed=seed, **self._fit)[1]

    def search_seconds(self, arm: str, seed: int, cell: Cell, question: str) -> float:
        if arm == thesis.BASE:
            return 0.0
        retriever = self._filter(seed, cell) if arm == thesis.FILTERED else self._dense(cell.k)
        return next(timed_search(retriever, [question]))[1]

    def _filter(self, seed: int, cell: Cell) -> LDARetriever:
        options = {"num_topics": cell.topics, "seed": seed, **self._fit}
        return self._bed.retriever(cell.k, method="cosine", threshold=cell.threshold, **options)

    def _dense(self, k: int) -> BaseRetriever:
        return self._bed.index.as_retriever(similarity_top_k=k)

    def _search_filtered(self, seed: int, cell: Cell, question: str) -> tuple[list[str], int]:
        explanation = self._filter(seed, cell).explain(self._queries[question])
        return [hit.node.node_id for hit in explanation.hits], explanation.searched

    def _search_plain(self, question: str) -> list[str]:
        return [hit.node_id for hit in self._dense(LARGEST_K).retrieve(self._queries[question])]
