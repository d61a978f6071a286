"""Several independent Gibbs chains, used as one topic model."""

import math
import os
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from tqdm.auto import tqdm

from llama_index_lda.lda import GibbsLDA
from llama_index_lda.options import FitOptions
from llama_index_lda.topic_index import kernels
from llama_index_lda.topic_index.arrays import Floats, Ragged

# A larger corpus is fitted on a sample of about this many words, and the rest is inferred.
_SAMPLED_WORDS = 10_000_000
_INFERRED_AT_ONCE = 10_000
_LARGE_CORPUS = 1_000_000


@dataclass(frozen=True)
class TopicModel:
    """Topic k of chain c is column `c * num_topics + k` of `word_topics`, which has a row a word."""

    options: FitOptions
    num_topics: int
    word_topics: sparse.csr_matrix
    log_likelihood: Floats
    fitted_words: int

    @classmethod
    def fit(cls, words: Ragged, width: int, options: FitOptions, show_progress: bool) -> tuple[Self, Ragged]:
        """The model, and the topic counts of each row of `words`."""
        samplers = _size_samplers(words.size, options)
        if not words.size:
            nothing = sparse.csr_matrix((0, samplers[0].num_topics), dtype=np.int32)
            model = cls(options, samplers[0].num_topics, nothing, np.empty(0), 0)
            return model, model.infer(words)
        sample = words
        if words.size > _SAMPLED_WORDS:
            count = math.ceil(len(words) * _SAMPLED_WORDS / words.size)
            rows = np.random.default_rng(options.seed).choice(len(words), count, replace=False)
            sample = words.take(np.sort(rows))
        _run_side_by_side(samplers, sample.counts(width).tocsr(), options.n_jobs, show_progress)
        word_topics = sparse.hstack([lda.word_topic_counts_ for lda in samplers], "csr", np.int32)
        model = cls(options, samplers[0].num_topics, word_topics, samplers[0].log_likelihood_, words.size)
        if sample is not words:
            return model, model.infer(words, show_progress)
        return model, _joined([lda.doc_topic_counts_ for lda in samplers])

    @property
    def num_words(self) -> int:
        return int(self.word_topics.shape[0])

    @property
    def all_topics(self) -> int:
        return int(self.word_topics.shape[1])

    @cached_property
    def chains(self) -> list[GibbsLDA]:
        return [
            GibbsLDA.from_counts(
                self.word_topics[:, first : first + self.num_topics],
                alpha=self.options.alpha,
                beta=self.options.beta,
                seed=self.options.seed,
            )
            for first in range(0, self.all_topics, self.num_topics)
        ]

    @cached_property
    def topic_words(self) -> sparse.csc_matrix:
        """The first chain's counts, stored a topic at a time."""
        return self.word_topics[:, : self.num_topics].tocsc()

    @cached_property
    def _topic_mass(self) -> Floats:
        sizes = np.bincount(self.word_topics.indices, self.word_topics.data, self.all_topics)
        return np.asarray(sizes + max(1, self.num_words) * self.options.beta, np.float64)

    def counts_of(self, words: NDArray[np.int32]) -> Floats:
        """Topics × `words`: how often the sampler put each word in each topic."""
        table, matrix = np.zeros((self.all_topics, len(words))), self.word_topics
        kernels.spread_words(matrix.indptr, matrix.indices, matrix.data, words, table)
        return table

    def phi(self, counts: Floats) -> Floats:
        return (counts + self.options.beta) / self._topic_mass[:, None]

    def theta(self, numbers: list[int]) -> Floats | None:
        """θ of one text in the first chain, or None if the model knows none of its words."""
        words = np.array(numbers, np.int32)
        if not self.counts_of(np.unique(words)).any():
            return None
        return np.asarray(self.chains[0].transform(self._known(Ragged.of(np.array([len(words)]), words)))[0])

    def infer(self, words: Ragged, show_progress: bool = False) -> Ragged:
        """The topic counts of unseen rows."""
        if not self.num_words or not len(words):
            return _joined([sparse.csr_matrix((len(words), 1))])
        topics = _joined([sparse.csr_matrix((0, 1))])
        for first in tqdm(range(0, len(words), _INFERRED_AT_ONCE), "Inferring", disable=not show_progress):
            counts = self._known(words.take(np.arange(first, min(first + _INFERRED_AT_ONCE, len(words)))))
            topics = topics.extended(_joined([lda.transform_counts(counts) for lda in self.chains]))
        return topics

    def _known(self, words: Ragged) -> sparse.csr_matrix:
        counts = words.matrix(max(self.num_words, int(words.arrays[1].max(initial=0)) + 1)).copy()
        counts.resize(len(words), self.num_words)
        counts.sum_duplicates()
        return counts


def _size_samplers(words: int, options: FitOptions) -> list[GibbsLDA]:
    """More text supports more topics, and needs fewer sweeps and chains to settle them."""
    large = words > _LARGE_CORPUS
    num_topics = options.num_topics or min(max(round(math.sqrt(words) / 3), 2), 256)
    sweeps = options.sweeps or (30 if large else 60)
    chains = options.chains or (2 if large else 3)
    seeds = np.random.SeedSequence(options.seed).generate_state(chains).tolist()
    return [GibbsLDA(num_topics, options.alpha, options.beta, sweeps, seed) for seed in seeds]


def _run_side_by_side(samplers: list[GibbsLDA], counts: Any, n_jobs: int | None, show_progress: bool) -> None:
    given_up = threading.Event()
    total = sum(lda.sweeps for lda in samplers)
    with tqdm(total=total, desc="Fitting topics", unit="sweep", disable=not show_progress) as progress:

        def on_sweep(_done: int) -> None:
            if given_up.is_set():
                raise CancelledError
            progress.update()

        pool = ThreadPoolExecutor(n_jobs or os.cpu_count())
        try:
            list(pool.map(lambda lda: lda.fit(counts, on_sweep), samplers))
        finally:  # Ctrl-C reaches only this thread.
            given_up.set()
            pool.shutdown(cancel_futures=True)


def _joined(chains: list[sparse.csr_matrix]) -> Ragged:
    counts = sparse.hstack(chains, "csr", np.float32)
    return Ragged.of(np.diff(counts.indptr), counts.indices.astype(np.uint16), counts.data)
