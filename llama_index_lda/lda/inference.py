"""Topics of unseen documents, under a fitted model that they do not change."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from llama_index_lda.lda.draws import blank_draws
from llama_index_lda.lda.fold_in import fold_in
from llama_index_lda.lda.rows import STEP, row_starts, runs
from llama_index_lda.lda.simd import aligned_zeros, padded

BURN_IN, SAMPLES = 6, 10


class Inference:
    """Read-only once built, so any number of threads can share it."""

    def __init__(self, word_topic: sparse.csr_matrix, alpha: float, beta: float, seed: int) -> None:
        self.num_words, self.num_topics = word_topic.shape
        totals = word_topic.T @ np.ones(self.num_words, np.int32)
        self.inverse = np.zeros(padded(self.num_topics), np.float32)
        self.inverse[: self.num_topics] = 1 / (totals + beta * max(self.num_words, 1))
        self.word_topic = _kernel_arrays(word_topic)
        self.settings = np.float32(alpha), np.float32(beta), np.uint64(seed), BURN_IN, SAMPLES

    def expected_counts(self, counts: sparse.csr_matrix) -> Iterator[np.ndarray]:
        """The posterior mean of each document's topic counts, some rows at a time."""
        if counts.shape[1] != self.num_words:
            raise ValueError(
                f"The model knows {self.num_words} words, but these counts have {counts.shape[1]} columns. "
                "Count them with the vocabulary that the model was fitted on."
            )
        starts, words, repeats = _kernel_arrays(counts)
        lengths, width = np.diff(row_starts(counts)), len(self.inverse)
        # Beyond this many, a document's words take turns in one row of the table.
        table_rows = min(int((starts[1:] - starts[:-1]).max(initial=0)), STEP // width) + 1
        table = aligned_zeros(4 * table_rows * width, np.float32)
        doc_topic, scratch = aligned_zeros(4 * width, np.int32), aligned_zeros(8 * width, np.float32)
        for first, end in runs(lengths * np.int64(BURN_IN + SAMPLES) + width, STEP):
            order = lengths[first:end].argsort()  # Documents of like length finish together.
            tokens = min(len(order), 4), lengths[first:end].max(initial=0)
            means = np.zeros((end - first, self.num_topics))
            fold_in(
                order, starts[first : end + 1], words, repeats,
                *self.word_topic, self.inverse, *self.settings,
                np.empty(tokens, np.int32), np.empty(tokens, np.uint16), np.empty(4, np.int64),
                np.empty(4, np.uint64), table, doc_topic, scratch, *blank_draws(), means,
            )  # fmt: skip
            yield means


def _kernel_arrays(matrix: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Numba would compile the kernel again for another integer type, or for a read-only array."""
    convert = partial(np.require, dtype=np.int32, requirements=("C", "W"))
    return convert(matrix.indptr), convert(matrix.indices), convert(matrix.data)
