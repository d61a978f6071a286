"""A question's words, and how strongly each passage speaks for them."""

import numpy as np

from llama_index_lda.topic_index import kernels
from llama_index_lda.topic_index.arrays import Floats, Mask, Ragged, Rows
from llama_index_lda.topic_index.corpus import Corpus
from llama_index_lda.topic_index.postings import LEVELS, best_rows
from llama_index_lda.topic_index.vocabulary import Vocabulary, numbered

_SHORTLISTED = 200


class Question:
    """`guests` are the words of passages from outside the corpus, numbered by `vocabulary`."""

    def __init__(
        self,
        text: str,
        corpus: Corpus,
        topic_weight: float,
        vocabulary: Vocabulary | None = None,
        guests: Ragged | None = None,
    ) -> None:
        self.corpus = corpus
        numbers, self.length = numbered(text, corpus.vocabulary if vocabulary is None else vocabulary)
        words = np.array(sorted(set(numbers)), np.int32)
        occurrences, spread = np.zeros((2, len(words)))
        counted = words[words < corpus.num_words]
        occurrences[: len(counted)], spread[: len(counted)] = (
            corpus.occurrences[counted],
            corpus.spread[counted],
        )
        size, length = corpus.size, corpus.length
        if guests is not None:
            # The corpus's own counts stand, so a node scores the same as a guest and as a member.
            counts, new = guests.counts(len(vocabulary or ()))[:, words], occurrences == 0
            occurrences[new], spread[new] = counts.sum(axis=0).A1[new], np.diff(counts.indptr)[new]
            size, length = max(size, len(guests)), max(length, guests.size)
        known = occurrences > 0
        self.words = words[known]
        self.is_one_term = len(self.words) == self.length and len(text.split(maxsplit=1)) == 1
        self.frequency = occurrences[known] / max(length, 1)
        self.idf = np.log((size + 1) / (spread[known] + 0.5))
        self._smoothing = 2 * length / max(size, 1)
        topic_counts = corpus.model.counts_of(self.words)
        self._phi = corpus.model.phi(topic_counts)
        # A word that is newer than the model has no topics to speak for it.
        self._topic_share = topic_weight * topic_counts.any(axis=0)

    @property
    def known_share(self) -> float:
        return len(self.words) / max(self.length, 1)

    def likeliest(self, allowed: Mask, count: int) -> Rows:
        """The allowed rows that the word postings propose, by falling evidence. Trust the first `count`."""
        # A short passage loses less for each word that it lacks.
        shortness, asked = self.corpus.shortness, np.float32(len(self.words))
        scores = asked * shortness
        gains = np.log1p(LEVELS / (self._smoothing * self.frequency[:, None]))
        gains += kernels.WINDOW_WEIGHT / 2 * self.idf[:, None]
        for postings in self.corpus.postings:
            postings.add_gains(self.words, gains, scores)
        rows = best_rows(scores, allowed, _SHORTLISTED + count)
        rows = rows[scores[rows] > asked * shortness[rows]]
        evidence = self.evidence(self.corpus.passages.words, self.corpus.topics, rows)[0]
        return rows[np.argsort(-evidence, kind="stable")]

    def evidence(self, words: Ragged, topics: Ragged, rows: Rows) -> tuple[Floats, Floats]:
        """Wei and Croft's log-likelihood ratio with its bonuses, and each row's share of the words' IDF."""
        model, asked = self.corpus.model, len(self.words)
        evidence, coverage = np.zeros(len(rows)), np.zeros(len(rows))
        if asked:
            kernels.weigh_evidence(
                rows, *words.arrays, *topics.arrays,
                self.words, np.full(16 << asked.bit_length(), -1, np.int32), self.frequency, self.idf,
                self._phi, model.options.alpha * self._phi.sum(axis=0), self._topic_share,
                model.options.alpha * model.all_topics, self._smoothing,
                np.empty((3, asked)), evidence, coverage,
            )  # fmt: skip
            coverage /= self.idf.sum()
        return evidence, coverage
