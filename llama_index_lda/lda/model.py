"""`GibbsLDA`, the public face of the sampler."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from llama_index_lda.lda import checks
from llama_index_lda.lda.chain import Chain
from llama_index_lda.lda.inference import Inference
from llama_index_lda.lda.rows import sparse_rows


class NotFittedError(ValueError, AttributeError):
    """Both, as in scikit-learn, so that `hasattr` works on an unfitted model."""


class GibbsLDA:
    """Latent Dirichlet allocation by collapsed Gibbs sampling.

    Args:
        num_topics: K.
        alpha: The symmetric Dirichlet prior on each document's topics.
        beta: The symmetric Dirichlet prior on each topic's words.
        sweeps: How often every token is resampled.
        seed: With `n_jobs`, decides the model and every inference.
        n_jobs: Threads. One samples exactly; more see each other's topic sizes a little late.

    Attributes:
        doc_topic_counts_: C(d,k) in the last state, D×K.
        word_topic_counts_: C(k,v) in the last state, V×K.
        log_likelihood_: For each sweep, the mean log-probability of a token given all the others' topics.
    """

    doc_topic_counts_: sparse.csr_matrix
    word_topic_counts_: sparse.csr_matrix
    log_likelihood_: np.ndarray
    _inference: Inference

    def __init__(
        self,
        num_topics: int = 20,
        alpha: float = 0.1,
        beta: float = 0.01,
        sweeps: int = 200,
        seed: int = 1,
        n_jobs: int = 1,
    ) -> None:
        self.num_topics, self.alpha, self.beta = num_topics, alpha, beta
        self.sweeps, self.seed, self.n_jobs = sweeps, seed, n_jobs
        self._check_settings()

    def fit(self, counts: Any, on_sweep: Callable[[int], object] | None = None) -> Self:
        """Sample from a random start, given a document-term matrix, sparse or dense.

        `on_sweep` gets the number of sweeps done, in the calling thread. If it raises, the fit stops and the
        model stays as it was.
        """
        self._check_settings()
        counts = checks.count_matrix(counts)
        if counts.nnz == 0:
            raise ValueError(
                "There are no words to fit: every document is empty. Pass some counts above zero."
            )
        chain = Chain(counts, self.num_topics, self.alpha, self.beta, self.seed, blocks=self.n_jobs)
        trace = []
        with ThreadPoolExecutor(self.n_jobs) as pool:
            for done in range(1, self.sweeps + 1):
                trace.append(chain.sweep(pool.map if self.n_jobs > 1 else map))
                if on_sweep is not None:
                    on_sweep(done)
        doc_topic = chain.doc_topic_counts()
        self._adopt(chain.word_topic_counts())
        self.doc_topic_counts_, self.log_likelihood_ = doc_topic, np.array(trace)
        return self

    @classmethod
    def from_counts(
        cls, word_topic_counts: Any, alpha: float = 0.1, beta: float = 0.01, seed: int = 1
    ) -> Self:
        """A model that transforms as the one with these `word_topic_counts_`, priors and seed did."""
        word_topic = checks.count_matrix(word_topic_counts)
        model = cls(word_topic.shape[1], alpha, beta, seed=seed)
        model._adopt(word_topic)
        return model

    @cached_property
    def doc_topic_(self) -> np.ndarray:
        """θ, D×K."""
        return _posterior_mean(self.doc_topic_counts_.astype(float).toarray(), self.alpha)

    @cached_property
    def topic_word_(self) -> np.ndarray:
        """φ, K×V."""
        return _posterior_mean(self.word_topic_counts_.T.astype(float).toarray(order="C"), self.beta)

    def transform(self, counts: Any) -> np.ndarray:
        """θ of unseen documents. A row's answer depends only on that row, the model and the seed."""
        return _posterior_mean(np.concatenate(list(self._expected_counts(counts))), self.alpha)

    def transform_counts(self, counts: Any) -> sparse.csr_matrix:
        """The topic counts behind `transform`, rounded to be as sparse as `doc_topic_counts_`."""
        # Rounding the running sum keeps each row's total, and moves no count by as much as one.
        sums = (np.rint(means.cumsum(axis=1)) for means in self._expected_counts(counts))
        return sparse_rows((np.diff(piece, prepend=0) for piece in sums), self.num_topics, np.float32)

    def __getattr__(self, name: str) -> Any:
        if name in GibbsLDA.__annotations__ or name in ("doc_topic_", "topic_word_"):
            if "_inference" in vars(self):
                raise NotFittedError(
                    f"A model made by from_counts has no {name}. Call fit(counts) to get it."
                )
            raise NotFittedError("This GibbsLDA is not fitted yet. Call fit(counts) first.")
        return object.__getattribute__(self, name)

    def _check_settings(self) -> None:
        self.num_topics = checks.whole_number("num_topics", self.num_topics, 1, 2**16 - 1)
        self.alpha, self.beta = checks.prior("alpha", self.alpha), checks.prior("beta", self.beta)
        self.sweeps = checks.whole_number("sweeps", self.sweeps, 1, 10**9)
        self.seed = checks.whole_number("seed", self.seed, 0, 2**64 - 1)
        self.n_jobs = checks.whole_number("n_jobs", self.n_jobs, 1, 256)

    def _adopt(self, word_topic: sparse.csr_matrix) -> None:
        self._inference = Inference(word_topic, self.alpha, self.beta, self.seed)
        self.word_topic_counts_ = word_topic
        for stale in ("doc_topic_", "topic_word_"):
            vars(self).pop(stale, None)

    def _expected_counts(self, counts: Any) -> Iterator[np.ndarray]:
        return self._inference.expected_counts(checks.count_matrix(counts))


def _posterior_mean(counts: np.ndarray, prior: float) -> np.ndarray:
    """In place, since the table may be large."""
    counts += prior
    counts /= counts.sum(axis=1, keepdims=True)
    return counts
