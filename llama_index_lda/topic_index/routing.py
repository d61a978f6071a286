"""Finding a vector's neighbours by their topics, with no word in common needed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from llama_index_lda.stores.in_process import Vectors
from llama_index_lda.topic_index.arrays import Mask, Rows
from llama_index_lda.topic_index.corpus import Corpus
from llama_index_lda.topic_index.postings import LEVELS, Postings, best_rows

_SAMPLED_ROWS = 20_000
_LEAST_LISTED_SHARE = 0.2  # Of the row's largest topic.
_LEAST_EXPLAINED_VARIANCE = 0.03
_TOPICS_FOLLOWED = 32
_MOST_TOPICS = 2048
_RIDGE = 0.1


@dataclass(frozen=True)
class Router:
    """A regression of the fitted rows' vectors on their topics gives each topic a vector of its own."""

    topic_vectors: Vectors
    postings: Postings
    listed: Mask  # The rows before its length that have a topic.

    @classmethod
    def fit(cls, corpus: Corpus, present: Mask, vectors_of: Callable[[Rows], Vectors]) -> Self | None:
        """None if the topics say too little about the vectors to be trusted with this."""
        shares = _main_topics(corpus)
        listed = np.diff(shares.indptr) > 0
        rows = np.flatnonzero(listed & present[: len(listed)])
        rows = rows[:: len(rows) // _SAMPLED_ROWS + 1]
        if len(rows) < 2:
            return None
        sample, vectors = shares[rows], vectors_of(rows)
        vectors -= vectors.mean(axis=0)
        gram, moments = (sample.T @ sample).toarray(), sample.T @ vectors
        inverse = np.linalg.inv(gram + _RIDGE * np.eye(len(gram)))
        topic_vectors = inverse.astype(np.float32) @ moments
        by_chance = np.vdot(inverse, gram) / len(rows)
        if np.vdot(topic_vectors, moments) <= (by_chance + _LEAST_EXPLAINED_VARIANCE) * np.vdot(
            vectors, vectors
        ):
            return None
        shares.data = np.rint(shares.data * LEVELS[-1])
        return cls(topic_vectors, Postings.of(shares.tocsc()), listed)

    def route(self, vector: Vectors, allowed: Mask, count: int) -> Rows:
        """The allowed rows whose topics predict the largest product with `vector`."""
        products = self.topic_vectors @ vector
        order = np.argsort(-products)[: _TOPICS_FOLLOWED + 1]
        lead = products[order[:-1]] - products[order[-1]]
        scores = np.zeros(len(self.listed), np.float32)
        self.postings.add_gains(order[:-1], lead[:, None] * LEVELS, scores)
        return best_rows(scores, allowed, count)


def _main_topics(corpus: Corpus) -> sparse.csr_matrix:
    """Fitted rows × topics: the shares of the topics that matter in each row."""
    shares = corpus.topics.matrix(corpus.model.all_topics)[: corpus.fitted]
    if shares.shape[1] > _MOST_TOPICS:  # The regression's cost is cubic in them.
        chain = corpus.model.num_topics
        shares = shares[:, : chain * max(1, _MOST_TOPICS // chain)]
    lengths = np.diff(shares.indptr)
    largest = np.maximum.reduceat(shares.data, shares.indptr[:-1][lengths > 0])
    shares.data[shares.data < np.repeat(_LEAST_LISTED_SHARE * largest, lengths[lengths > 0])] = 0
    shares.eliminate_zeros()
    shares.data /= np.repeat(shares @ np.ones(shares.shape[1], np.float32), np.diff(shares.indptr))
    return shares
