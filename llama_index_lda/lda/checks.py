"""Checks on what callers pass in. The kernels check no bounds, so everything they read comes through here."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

MAX_TOKENS = 2**31 - 1


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def prior(name: str, value: Any) -> float:
    """The range keeps every weight inside float32's."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 1e-9 <= float(value) <= 1e6:
        raise ValueError(f"{name} must be one positive number, from 1e-9 to 1e6, not {value!r}.")
    return float(value)


def count_matrix(counts: Any) -> sparse.csr_matrix:
    """`counts` as CSR with sorted, distinct, positive int32 entries. The caller's matrix is never changed."""
    if not sparse.issparse(counts):
        counts = np.asarray(counts)
    if counts.ndim != 2 or counts.dtype.kind not in "biuf":
        raise ValueError(
            f"Expected a 2-D matrix of word counts, not {counts.ndim}-D data of type {counts.dtype}. "
            "Make one with scikit-learn's CountVectorizer, or pass text to TopicIndex."
        )
    if not isinstance(counts, sparse.csr_matrix):
        counts = sparse.csr_matrix(counts)
    data = counts.data
    least = data.min(initial=1)
    if not least >= 0 or (data.dtype.kind == "f" and (data != np.floor(data)).any()):
        raise ValueError("Counts must be whole numbers, zero or more. Pass raw counts, not TF-IDF weights.")
    if data.sum(dtype=np.float64) > MAX_TOKENS:
        raise ValueError(
            f"The counts add up to more than {MAX_TOKENS:,} tokens. Use a sample of the documents."
        )
    if not _is_well_formed(counts):
        raise ValueError("This sparse matrix is damaged: its indices point outside it. Build it again.")
    if data.dtype != np.int32 or least == 0 or not counts.has_canonical_format:
        counts = counts.astype(np.int32)
        counts.sum_duplicates()
        counts.eliminate_zeros()
    return counts


def _is_well_formed(matrix: sparse.csr_matrix) -> bool:
    starts, columns = matrix.indptr, matrix.indices
    in_range = columns.min(initial=0) >= 0 and columns.max(initial=-1) < matrix.shape[1]
    return bool(in_range and (starts[:-1] <= starts[1:]).all())
