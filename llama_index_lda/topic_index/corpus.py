"""One unchanging state of a topic index. A change makes a new state, so queries need no lock."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, repeat
from typing import Any, Self

import numpy as np
from llama_index.core.schema import BaseNode, MetadataMode
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from llama_index_lda.topic_index.arrays import Column, Floats, Mask, Ragged, Rows
from llama_index_lda.topic_index.model import TopicModel
from llama_index_lda.topic_index.postings import Postings
from llama_index_lda.topic_index.thetas import Thetas
from llama_index_lda.topic_index.vocabulary import Encoder, Vocabulary, numbered

_READ_AT_ONCE = 1000


def text_of(node: BaseNode) -> str:
    """The text that was embedded, so that words and vectors judge the same thing."""
    return node.get_content(MetadataMode.EMBED)


def fingerprint(node_hash: str) -> int:
    return int(node_hash[:15], 16)


@dataclass(frozen=True)
class Passages:
    """Nodes reduced to their ids, a fingerprint of their content, and their words in order."""

    node_ids: Column
    fingerprints: Column
    words: Ragged

    @classmethod
    def of(cls, node_ids: Iterable[str], fingerprints: Any, words: Ragged) -> Self:
        ids = np.fromiter(node_ids, object, len(words))
        return cls(Column(ids), Column(np.asarray(fingerprints, np.int64)), words)

    @classmethod
    def read(cls, nodes: Iterable[BaseNode], vocabulary: Vocabulary) -> Self:
        encoder, stream = Encoder(vocabulary), iter(nodes)
        passages = cls.of([], [], Ragged.of(np.empty(0), np.empty(0, np.int32)))
        while batch := list(islice(stream, _READ_AT_ONCE)):
            for node in batch:
                if not isinstance(node, BaseNode):
                    raise TypeError(
                        f"Expected LlamaIndex nodes, such as TextNode, not {type(node).__name__}."
                    )
            words, lengths = encoder.encode(map(text_of, batch))
            hashes = [fingerprint(node.hash) for node in batch]
            more = cls.of((node.node_id for node in batch), hashes, Ragged.of(lengths, words))
            passages = passages.extended(more)
        return passages

    def __len__(self) -> int:
        return len(self.words)

    def extended(self, more: Passages) -> Self:
        return type(self)(
            self.node_ids.extended(more.node_ids.values),
            self.fingerprints.extended(more.fingerprints.values),
            self.words.extended(more.words),
        )

    def take(self, rows: Rows) -> Self:
        return self.of(self.node_ids.values[rows], self.fingerprints.values[rows], self.words.take(rows))

    def without_repeats(self) -> Self:
        """The last row of each id."""
        rows = dict(zip(self.node_ids.values, range(len(self)), strict=True))
        return self if len(rows) == len(self) else self.take(np.fromiter(rows.values(), np.int64))


@dataclass(frozen=True)
class Corpus:
    """Rows are only ever appended; a removed or replaced node leaves a dead row until the next fit."""

    vocabulary: Vocabulary
    model: TopicModel
    passages: Passages
    topics: Ragged
    alive: Mask
    fitted: int  # Rows from here on joined by inference.
    occurrences: Rows  # Of each word, in live rows.
    spread: Rows  # How many live rows hold each word.
    postings: tuple[Postings, ...]  # The first covers the rows before `posted`, the second any others.
    posted: int
    _rows: dict[str, int]  # Shared with later states, so it may name rows that this one lacks.

    @classmethod
    def of(
        cls, vocabulary: Vocabulary, model: TopicModel, passages: Passages, topics: Ragged, fitted: int
    ) -> Self:
        size, counts = len(passages), passages.words.counts(len(vocabulary))
        rows = dict(zip(passages.node_ids.values, range(size), strict=True))
        alive, postings = np.ones(size, np.bool_), (Postings.of(counts),)
        return cls(vocabulary, model, passages, topics, alive, fitted, *_totals(counts), postings, size, rows)

    @property
    def node_ids(self) -> NDArray[Any]:
        return self.passages.node_ids.values

    @property
    def num_words(self) -> int:
        return len(self.occurrences)

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.alive))

    @cached_property
    def length(self) -> int:
        return int(self.occurrences.sum())

    @cached_property
    def shortness(self) -> NDArray[np.float32]:
        """Near 0 for a very long row, and near 1 for a very short one."""
        typical = np.float32(2 * max(self.length, 1) / max(self.size, 1))
        return typical / (self.passages.words.lengths.astype(np.float32) + typical)

    def rows_of(self, node_ids: Iterable[str]) -> Rows:
        """The live row of each id, or -1."""
        rows = np.fromiter(map(self._rows.get, node_ids, repeat(-1)), np.int64)
        rows[rows >= len(self.alive)] = -1
        if self.size < len(self.alive):
            rows[~self.alive[rows]] = -1
        return rows

    def mask_of(self, node_ids: Iterable[str]) -> Mask:
        mask, rows = np.zeros_like(self.alive), self.rows_of(node_ids)
        mask[rows[rows >= 0]] = True
        return mask

    def current_rows(self, node_ids: Iterable[str], fingerprints: ArrayLike) -> Rows:
        """The live row of each id if it holds that content, or -1."""
        rows = self.rows_of(node_ids)
        if self.size:
            rows[self.passages.fingerprints.values[rows] != fingerprints] = -1
        return rows

    def rows_of_nodes(self, nodes: list[BaseNode]) -> Rows:
        return self.current_rows([node.id_ for node in nodes], [fingerprint(node.hash) for node in nodes])

    def without(self, rows: Rows) -> Self:
        rows = np.unique(rows[rows >= 0])
        if not len(rows):
            return self
        alive = self.alive.copy()
        alive[rows] = False
        occurrences, spread = _totals(self.passages.words.take(rows).counts(self.num_words))
        return replace(
            self, alive=alive, occurrences=self.occurrences - occurrences, spread=self.spread - spread
        )

    def extended(self, more: Passages) -> Self:
        """With `more` in place of any rows that have their ids."""
        base, width = self.without(self.rows_of(more.node_ids.values)), len(self.vocabulary)
        passages, topics = base.passages.extended(more), base.topics.extended(self.model.infer(more.words))
        occurrences, spread = _totals(more.words.counts(width))
        occurrences[: self.num_words] += base.occurrences
        spread[: self.num_words] += base.spread
        # Later rows have postings of their own, until there are enough to repay rebuilding them all.
        if len(passages) - self.posted > max(2000, self.posted // 20):
            posted, postings = len(passages), [Postings.of(passages.words.counts(width))]
        else:
            later = passages.words.take(np.arange(self.posted, len(passages)))
            posted, postings = self.posted, [self.postings[0], Postings.of(later.counts(width), self.posted)]
        self._rows.update(zip(more.node_ids.values, range(len(self.alive), len(passages)), strict=True))
        return replace(
            base,
            passages=passages,
            topics=topics,
            alive=np.concatenate((base.alive, np.ones(len(more), np.bool_))),
            occurrences=occurrences,
            spread=spread,
            postings=tuple(postings),
            posted=posted,
        )

    def live(self) -> tuple[Passages, Ragged]:
        """The passages and topic counts of the live rows."""
        if self.size == len(self.alive):
            return self.passages, self.topics
        rows = np.flatnonzero(self.alive)
        return self.passages.take(rows), self.topics.take(rows)

    def theta(self, text: str) -> Floats | None:
        """θ of a text in the first chain, from its words that some live row has."""
        words = numbered(text, self.vocabulary)[0]
        return self.model.theta([word for word in words if word < self.num_words and self.occurrences[word]])

    def words_of_topic(self, topic: int) -> Rows:
        """The live words of a topic in the first chain, commonest first."""
        table = self.model.topic_words
        span = slice(table.indptr[topic], table.indptr[topic + 1])
        words = table.indices[span][np.argsort(-table.data[span], kind="stable")]
        return np.asarray(words[self.occurrences[words] > 0], np.int64)

    @cached_property
    def thetas(self) -> Thetas:
        return Thetas(self.topics, self.model)


def _totals(counts: sparse.csc_matrix) -> tuple[Rows, Rows]:
    spread = np.diff(counts.indptr).astype(np.int64)
    occurrences = np.zeros_like(spread)
    occurrences[spread > 0] = np.add.reduceat(counts.data, counts.indptr[:-1][spread > 0], dtype=np.int32)
    return occurrences, spread
