"""`GibbsLDA`, the public face of the sampler."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from llama_index_lda.lda import kernels
from llama_index_lda.lda.chain import Chain
from llama_index_lda.lda.simd import aligned_zeros, padded


class GibbsLDA:
    def __init__(
        self,
        num_topics: int = 20,
        alpha: float = 0.1,
        beta: float = 0.01,
        sweeps: int = 200,
        seed: int = 1,
        n_jobs: int = 1,
    ) -> None:
        self.num_topics, self.alpha, self.beta = num_topics, float(alpha), float(beta)
        self.sweeps, self.seed, self.n_jobs = sweeps, seed, n_jobs

    def fit(self, counts: Any, on_sweep: Callable[[int], object] | None = None) -> Self:
        chain = Chain(
            sparse.csr_matrix(counts, dtype=np.int32),
            self.num_topics,
            self.alpha,
            self.beta,
            self.seed,
            self.n_jobs,
        )
        trace = []
        for done in range(1, self.sweeps + 1):
            trace.append(chain.sweep())
            if on_sweep:
                on_sweep(done)
        self.log_likelihood_ = np.array(trace)
        self.doc_topic_counts_ = chain.doc_topic_counts()
        self._adopt(chain.word_topic_counts())
        return self

    @classmethod
    def from_counts(
        cls, word_topic_counts: Any, alpha: float = 0.1, beta: float = 0.01, seed: int = 1
    ) -> Self:
        model = cls(word_topic_counts.shape[1], alpha, beta, seed=seed)
        model._adopt(sparse.csr_matrix(word_topic_counts, dtype=np.int32))
        return model

    def _adopt(self, counts: sparse.csr_matrix) -> None:
        self.word_topic_counts_ = counts
        self._inverse = np.zeros(padded(self.num_topics), np.float32)
        self._inverse[: self.num_topics] = 1 / (
            np.bincount(counts.indices, counts.data, self.num_topics) + counts.shape[0] * self.beta
        )

    @cached_property
    def doc_topic_(self) -> np.ndarray:
        smoothed = self.doc_topic_counts_.toarray() + self.alpha
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    @cached_property
    def topic_word_(self) -> np.ndarray:
        smoothed = self.word_topic_counts_.T.toarray() + self.beta
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def _means(self, counts: sparse.csr_matrix) -> np.ndarray:
        model = self.word_topic_counts_
        means = np.zeros((counts.shape[0], self.num_topics))
        scratch = aligned_zeros(3 + min(counts.nnz, 1000), len(self._inverse), np.float32)
        kernels.fold_in(
            counts.indptr,
            counts.indices,
            counts.data,
            model.indptr,
            model.indices,
            model.data,
            self._inverse,
            np.float32(self.alpha),
            self.beta,
            np.uint64(self.seed),
            8,
            16,
            np.empty(counts.data.sum(), np.uint16),
            scratch,
            means,
        )
        return means

    def transform(self, counts: Any) -> np.ndarray:
        smoothed = self._means(sparse.csr_matrix(counts, dtype=np.int32)) + self.alpha
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def transform_counts(self, counts: Any) -> sparse.csr_matrix:
        means = self._means(sparse.csr_matrix(counts, dtype=np.int32))
        return sparse.csr_matrix(np.diff(np.floor(means.cumsum(axis=1) + 0.5), prepend=0), dtype=np.float32)
