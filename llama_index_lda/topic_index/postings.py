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
            np.add(levels.indices, first_row, dtype=np.int32),
            np.minimum(levels.data, len(LEVELS) - 1, out=np.empty(levels.nnz, np.uint8), casting="unsafe"),
        )

    def add_gains(self, keys: NDArray[Any], gains: Floats, scores: NDArray[np.float32]) -> None:
        listed = keys < len(self.starts) - 1
        keys, table = keys[listed].astype(np.int64), gains[listed].astype(np.float32)
        kernels.add_postings(self.starts, self.rows, self.levels, keys, table, scores)


def best_rows(scores: NDArray[np.float32], allowed: Mask, count: int) -> Rows:
    """The `count` best allowed rows that scored above zero, in row order. It overwrites `scores`."""
    if not allowed.all():
        scores *= allowed[: len(scores)]
    # The best of each group are distinct rows, so the count-th of them bounds the count-th overall.
    groups, bound = 4 * count, np.float32(0)
    if len(scores) > groups:
        leaders = scores[: len(scores) // groups * groups].reshape(-1, groups).max(axis=0)
        bound = np.partition(leaders, -count)[-count]
    rows = np.flatnonzero(scores >= bound if bound > 0 else scores > 0)
    if len(rows) <= count:
        return rows
    kept = scores[rows]
    last = np.partition(kept, -count)[-count]
    chosen = kept > last
    chosen[np.flatnonzero(kept == last)[: count - np.count_nonzero(chosen)]] = True
    return rows[chosen]
