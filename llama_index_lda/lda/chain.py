"""The state of one Markov chain, and the order in which its tokens are resampled."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from llama_index_lda.lda import kernels
from llama_index_lda.lda.draws import GROUP, blank_draws
from llama_index_lda.lda.rows import STEP, row_starts, runs, sparse_rows
from llama_index_lda.lda.simd import aligned_zeros, padded


class Stripe(NamedTuple):
    """The tokens of some groups of words, by group, then block of documents, then batch.

    A cell is one group's tokens in one block. No two tokens of a batch share a word or a document.
    """

    docs: np.ndarray
    slots: np.ndarray  # Which word of its group each token is.
    batch_sizes: np.ndarray  # At the first token of each batch.
    cell_starts: np.ndarray
    topics: np.ndarray


def count_types(longest_document: int, most_frequent_word: int) -> tuple[type, type]:
    """The fastest types that hold C(d,k) and C(k,v) exactly. Each pair compiles its own kernel."""
    if longest_document >= 2**16 or most_frequent_word > 2**24:
        return np.uint32, np.int32
    return np.uint8 if longest_document < 2**8 else np.uint16, np.float32


class Chain:
    """A topic for every token. Only the documents' counts are kept; a word's are recounted at its turn."""

    def __init__(
        self, counts: sparse.csr_matrix, num_topics: int, alpha: float, beta: float, seed: int, blocks: int
    ) -> None:
        self.num_topics, self.blocks = num_topics, blocks
        self.priors = np.float32(alpha), np.float32(beta), np.float32(beta * counts.shape[1])
        self.rng = np.random.default_rng(seed)
        lengths = counts @ np.ones(counts.shape[1], np.int32)
        self.num_tokens = int(lengths.sum())
        used = lengths[lengths > 0]
        self.log_theta_totals = float(np.sum(used * np.log(used - 1 + num_topics * alpha)))

        by_word = counts.T.tocsr()
        frequencies = by_word @ np.ones(len(lengths), np.int32)

        width = padded(num_topics)
        doc_type, word_type = count_types(lengths.max(), frequencies.max())
        self.is_topic = (np.arange(width) < num_topics).astype(np.float32)
        self.doc_topic = aligned_zeros(len(lengths) * width, doc_type).reshape(-1, width)
        self.totals = np.zeros(width, np.int32)
        self.workspaces = [
            (aligned_zeros(GROUP * width, word_type), aligned_zeros(6 * width, np.float32), *blank_draws())
            for _ in range(blocks)
        ]

        # Words of like frequency run out together, which keeps batches full.
        self.words = np.argsort(-frequencies, kind="stable")
        group_sizes = np.add.reduceat(frequencies[self.words], np.arange(0, len(self.words), GROUP))
        shares = np.linspace(0, self.num_tokens, blocks + 1)[1:]
        block_ends = np.searchsorted(np.cumsum(lengths), shares) + 1
        self.stripes = [
            self._start(by_word[self.words[first * GROUP : end * GROUP]], block_ends)
            for first, end in runs(group_sizes, STEP * blocks)
        ]

    def _start(self, by_word: sparse.csr_matrix, block_ends: np.ndarray) -> Stripe:
        """Lay out some words' tokens, give them random topics, and count those."""
        groups = -(-by_word.shape[0] // GROUP)
        by_word.resize(groups * GROUP, by_word.shape[1])
        word_starts = row_starts(by_word)
        size = word_starts[-1]
        stripe = Stripe(
            docs=np.empty(size, np.uint32),
            slots=np.empty(size, np.uint8),
            batch_sizes=np.zeros(size, np.uint8),
            cell_starts=np.zeros(groups * self.blocks + 1, np.int64),
            topics=self.rng.integers(self.num_topics, size=size, dtype=np.uint16),
        )
        docs_by_word = np.repeat(by_word.indices.astype(np.uint32), by_word.data)
        kernels.interleave(word_starts, docs_by_word, block_ends, np.empty(GROUP, np.int64), *stripe[:4])
        kernels.tally(stripe.docs, stripe.topics, self.doc_topic)
        self.totals += np.bincount(stripe.topics, minlength=len(self.totals))
        return stripe

    def sweep(self, map_workers: Callable[..., Iterator[tuple[float, np.ndarray]]] = map) -> float:
        """Resample every token once. Returns the mean log-probability of a token given all the others."""
        log_sum = 0.0
        for stripe in self.stripes:
            for shift in range(self.blocks):
                seed = np.uint64(self.rng.bit_generator.random_raw())
                work = partial(self._resample, stripe, shift, seed)
                for part, change in list(map_workers(work, range(self.blocks))):
                    log_sum += part
                    self.totals += change
        return (log_sum - self.log_theta_totals) / self.num_tokens

    def _resample(self, stripe: Stripe, shift: int, seed: np.uint64, worker: int) -> tuple[float, np.ndarray]:
        """Workers share no word and no document, and each has its own C(k), so timing cannot matter."""
        totals = self.totals.copy()
        log_sum = kernels.resample(
            *stripe, worker, (worker + shift) % self.blocks, self.blocks,
            self.doc_topic.ravel(), totals, self.num_topics, *self.priors, seed, self.is_topic,
            *self.workspaces[worker],
        )  # fmt: skip
        return log_sum, totals - self.totals

    def doc_topic_counts(self) -> sparse.csr_matrix:
        pieces = np.array_split(self.doc_topic, self.doc_topic.size // STEP + 1)
        return sparse_rows(pieces, self.num_topics, np.int32)

    def word_topic_counts(self) -> sparse.csr_matrix:
        pieces = []
        for stripe in self.stripes:
            sizes = np.diff(stripe.cell_starts[:: self.blocks])
            rows = np.repeat(np.arange(len(sizes)) * GROUP, sizes) + stripe.slots
            cells, counts = np.unique(rows << 16 | stripe.topics, return_counts=True)
            starts = np.searchsorted(cells, np.arange(len(sizes) * GROUP + 1) << 16)
            shape = len(starts) - 1, self.num_topics
            pieces.append(sparse.csr_matrix((counts, cells & 0xFFFF, starts), shape, np.int32))
        return sparse.vstack(pieces, format="csr")[np.argsort(self.words)]
