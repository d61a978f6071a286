"""The state of one Markov chain, and the order in which its tokens are resampled."""

import numpy as np
from scipy import sparse

from llama_index_lda.lda import kernels
from llama_index_lda.lda.simd import aligned_zeros, padded


class Chain:
    def __init__(
        self, counts: sparse.csr_matrix, num_topics: int, alpha: float, beta: float, seed: int, n_jobs: int
    ) -> None:
        self.alpha, self.beta = alpha, beta
        self.rng = np.random.default_rng(seed)
        by_word = counts.tocsc()
        self.docs = np.repeat(by_word.indices.astype(np.uint32), by_word.data)
        self.word_starts = np.r_[0, np.cumsum(np.asarray(by_word.sum(axis=0)))]
        self.topics = self.rng.integers(num_topics, size=len(self.docs), dtype=np.uint16)
        lengths = np.asarray(counts.sum(axis=1)).ravel()
        self.doc_topic = aligned_zeros(len(lengths), padded(num_topics), np.min_scalar_type(lengths.max()))
        self.totals = np.zeros(num_topics, np.int64)
        kernels.count_topics(self.docs, self.topics, self.doc_topic, self.totals)
        lengths = lengths[lengths > 0]
        self.normaliser = float((lengths * np.log(lengths - 1 + num_topics * alpha)).sum())

    def sweep(self) -> float:
        log_sum = kernels.resample(
            self.word_starts,
            self.docs,
            self.topics,
            self.doc_topic,
            self.totals,
            0,
            len(self.doc_topic),
            np.float32(self.alpha),
            self.beta,
            self.beta * (len(self.word_starts) - 1),
            self.rng.integers(2**64, dtype=np.uint64),
            np.zeros(len(self.totals), np.int64),
            aligned_zeros(3, self.doc_topic.shape[1], np.float32),
        )
        return (log_sum - self.normaliser) / len(self.docs)

    def doc_topic_counts(self) -> sparse.csr_matrix:
        return sparse.csr_matrix(self.doc_topic[:, : len(self.totals)], dtype=np.int32)

    def word_topic_counts(self) -> sparse.csr_matrix:
        counts = sparse.csr_matrix(
            (np.ones(len(self.docs), np.int32), self.topics, self.word_starts.copy()),
            shape=(len(self.word_starts) - 1, len(self.totals)),
        )
        counts.sum_duplicates()
        return counts
