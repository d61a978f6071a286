"""The cosine filter with NMF or LSA in LDA's place."""

from typing import Literal

import numpy as np
from llama_index.core import QueryBundle
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from llama_index_lda.evaluation.testbed import Testbed


class FactorFilter(BaseRetriever):
    """Factorises the TF-IDF of the words that LDA sees."""

    def __init__(
        self,
        bed: Testbed,
        model: Literal["nmf", "lsa"],
        top_k: int,
        num_topics: int,
        threshold: float,
        seed: int,
    ) -> None:
        super().__init__()
        factorization = {"nmf": NMF, "lsa": TruncatedSVD}[model](num_topics, random_state=seed)
        self._to_factors = make_pipeline(TfidfVectorizer(analyzer=bed.stems), factorization, Normalizer())
        self._factors = self._to_factors.fit_transform([passage.text for passage in bed.data.passages])
        self._bed = bed
        self._top_k = top_k
        self._threshold = threshold

    def passing(self, question: str) -> np.ndarray:
        """The rows that the filter keeps: all of them, if the question has no known word."""
        (factors,) = self._to_factors.transform([question])
        return np.flatnonzero((self._factors @ factors >= self._threshold) | (not factors.any()))

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = self._bed.nearest(query_bundle, self.passing(query_bundle.query_str), self._top_k)
        return [NodeWithScore(node=node, score=score) for node, score in hits]
