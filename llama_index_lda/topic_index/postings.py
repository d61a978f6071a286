"""Inverted lists, from a word or a topic to the rows that have it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from llama_index_lda.topic_index import kernels
from llama_index_lda.topic_index.arrays import Floats, Mask, Rows

LEVELS = np.arange(32.0)


@dataclass(frozen=True)
class Postings:
    """A listed row has a level: a word's count there, or a topic's share of it, up to the last of LEVELS."""

    starts: Rows
    rows: NDArray[np.int32]
    levels: NDArray[np.uint8]

    @classmethod
    def of(cls, levels: sparse.csc_matrix, first_row: int = 0) -> Self:
        return cls(
            levels.indptr.astype(np.int64),
            (levels.indices + first_row if first_row else levels.indices).astype(np.int32, copy=False),
            np.minimum(levels.data, len(LEVELS) - 1, out=np.empty(levels.nnz, np.uint8), casting="unsafe"),
        )

    def add_gains(self, keys: NDArray[Any], gains: Floats, scores: NDArray[np.float32]) -> None:
        listed = keys < len(self.starts) - 1
        keys, table = keys[listed].astype(np.int64), gains[listed].astype(np.float32)
        kernels.add_postings(self.starts, self.rows, self.levels, keys, table, scores)


def best_rows(
    scores: NDArray[np.float32],
    allowed: Mask,
    count: int,
    word_starts: Rows,
    brevity: float = 0.0,
    smoothing: float = 1.0,
) -> Rows:
    """About the `count` best allowed rows that scored above zero. It overwrites `scores`."""
    chosen, histogram = np.empty(len(scores) + 1, np.int64), np.zeros(2048, np.int32)
    found = kernels.select_best(scores, allowed, word_starts, brevity, smoothing, count, histogram, chosen)
    return chosen[:found].copy()
