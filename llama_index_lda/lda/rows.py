"""Rows of counts, handled a piece at a time so that memory stays small and Ctrl-C is noticed."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

STEP = 2**19  # Tokens, or table entries, between two chances for Python to notice Ctrl-C.


def row_starts(counts: sparse.csr_matrix) -> np.ndarray:
    """Where each row's tokens start in a list of them all, and where the last ends."""
    starts = np.zeros(len(counts.data) + 1, np.int64)
    counts.data.cumsum(out=starts[1:])
    return starts[counts.indptr]


def runs(sizes: np.ndarray, budget: int) -> Iterator[tuple[int, int]]:
    """Cut items into consecutive ranges whose sizes add up to about `budget`."""
    steps = (sizes.cumsum() - sizes) // budget
    cuts = (steps[1:] != steps[:-1]).nonzero()[0] + 1
    return pairwise([0, *cuts.tolist(), len(sizes)])


def sparse_rows(pieces: Iterable[np.ndarray], columns: int, dtype: Any) -> sparse.csr_matrix:
    """Stack dense pieces, which are zero beyond `columns`. Faster than scipy's way through COO."""
    values, indices, sizes = [], [], [np.zeros(1, np.int64)]
    for piece in pieces:
        height, width = piece.shape
        cells = np.flatnonzero(piece != 0)
        values.append(piece.take(cells))
        indices.append((cells % width).astype(np.uint16))
        sizes.append(np.bincount(cells // width, minlength=height))
    starts = np.concatenate(sizes).cumsum()
    arrays = np.concatenate(values, dtype=dtype), np.concatenate(indices, dtype=np.int32), starts
    return sparse.csr_matrix(arrays, (len(starts) - 1, columns))
