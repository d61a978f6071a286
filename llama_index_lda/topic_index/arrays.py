"""Arrays that grow without copying and without disturbing their readers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from llama_index_lda.stores.base import Mask as Mask

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]


class Column:
    """`extended` writes past the end of `values`, so only the newest column of a line may be extended."""

    def __init__(self, buffer: NDArray[Any], size: int | None = None) -> None:
        self._buffer = buffer
        self.values = buffer[:size]

    def extended(self, more: NDArray[Any]) -> Self:
        start, end = len(self.values), len(self.values) + len(more)
        buffer = self._buffer
        if end > len(buffer):
            buffer = np.empty(end + start // 4, buffer.dtype)
            buffer[:start] = self.values
        buffer[start:end] = more
        return type(self)(buffer, end)


@dataclass(frozen=True)
class Ragged:
    """Rows of unequal length: row i of every field is `field.values[starts[i] : starts[i + 1]]`."""

    starts: Column
    fields: tuple[Column, ...]

    @classmethod
    def of(cls, lengths: NDArray[Any], *fields: NDArray[Any]) -> Self:
        starts = np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))
        return cls(Column(starts), tuple(map(Column, fields)))

    def __len__(self) -> int:
        return len(self.starts.values) - 1

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self.starts.values, *(field.values for field in self.fields)

    @property
    def lengths(self) -> Rows:
        return np.diff(self.starts.values)

    @property
    def size(self) -> int:
        return int(self.starts.values[-1])

    def extended(self, more: Ragged) -> Self:
        fields = (mine.extended(theirs.values) for mine, theirs in zip(self.fields, more.fields, strict=True))
        return type(self)(self.starts.extended(more.starts.values[1:] + self.size), tuple(fields))

    def take(self, rows: Rows) -> Self:
        starts = self.starts.values
        lengths = starts[rows + 1] - starts[rows]
        positions = np.repeat(starts[rows + 1] - np.cumsum(lengths), lengths)
        positions += np.arange(len(positions))
        return self.of(lengths, *(field.values[positions] for field in self.fields))

    def check(self, width: int) -> None:
        """Raise unless the rows tile the fields, and the first field holds only columns below `width`."""
        columns = self.fields[0].values
        tiled = self.lengths.min(initial=0) >= 0 and all(len(f.values) == self.size for f in self.fields)
        if not tiled or (len(columns) and not 0 <= columns.min() <= columns.max() < width):
            raise ValueError("an array points outside another")

    def matrix(self, width: int) -> sparse.csr_matrix:
        """A view with the first field as columns and the second, or else 1, as values; columns may repeat."""
        starts, columns, *values = self.arrays
        data = values[0] if values else np.ones(len(columns), np.int32)
        return sparse.csr_matrix((data, columns, starts), shape=(len(self), width))

    def counts(self, width: int) -> sparse.csc_matrix:
        """How often each value of the first field occurs in each row."""
        counts = self.matrix(width).tocsc()
        counts.sum_duplicates()
        return counts
