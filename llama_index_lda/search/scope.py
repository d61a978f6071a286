"""What one query sees of a store, with nodes named by their rows in the topic index."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from llama_index.core.schema import BaseNode

from llama_index_lda.topic_index.arrays import Floats, Mask, Rows
from llama_index_lda.topic_index.corpus import Corpus


class Pool(NamedTuple):
    rows: Rows
    similarities: Floats

    def joined(self, other: Pool) -> Self:
        """Each row once, in row order, so that ties fall the same way by every route."""
        rows, first = np.unique(np.concatenate((self.rows, other.rows)), return_index=True)
        return type(self)(rows, np.concatenate((self.similarities, other.similarities))[first])

    def take(self, places: Rows | Mask) -> Self:
        return type(self)(self.rows[places], self.similarities[places])

    def nearest(self, count: int) -> Self:
        pool = self
        if len(self.rows) > 4 * count:
            pool = self.take(self.similarities >= np.partition(self.similarities, -count)[-count])
        return pool.take(np.lexsort((pool.rows, -pool.similarities))[:count])


NOTHING = Pool(np.empty(0, np.int64), np.empty(0))


class OutdatedError(Exception):
    """A node's text had changed. The topic index has learnt it, so the search should start again."""


class Scope(ABC):
    """`allowed` rows may be returned, as far as is known without asking the store."""

    corpus: Corpus
    allowed: Mask
    total: int
    searched: int
    note: str
    drops_candidates = False  # True if the store applies a filter that `allowed` knows nothing of.

    @abstractmethod
    def nearest(self, count: int, by_topics: bool) -> Pool:
        """The question vector's neighbours. It may replace `corpus` and `allowed`, so it comes first."""

    @abstractmethod
    def score(self, rows: Rows, count: int) -> Pool:
        """At least the nearest `count` of those rows that the store has and the user's filters allow."""

    @abstractmethod
    def fetch(self, rows: Rows, suspects: Rows) -> dict[int, BaseNode]:
        """The nodes that are still there. `suspects` would be results too if their text had changed."""

    def catch_up(self, count: int) -> None:  # noqa: B027
        """Learn any of the vector's `count` neighbours that another process wrote."""

    def nearer(self, neighbours: Pool, suggested: Rows, count: int) -> Pool:
        """The `count` nearest of both, if `nearest` took a short cut that may have missed some."""
        return neighbours

    def second_look(self, pool: Pool, count: int, understood: bool) -> Pool:
        """The store's own neighbours, if `nearest` took a short cut and there is reason to doubt it."""
        return NOTHING
