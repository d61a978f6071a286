"""Keeping a topic index level with the store that it describes."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import VectorStoreQuery

from llama_index_lda.search.scope import Scope
from llama_index_lda.stores.base import StoreAdapter
from llama_index_lda.stores.watch import watch
from llama_index_lda.topic_index import TopicIndex
from llama_index_lda.topic_index.arrays import Mask
from llama_index_lda.topic_index.corpus import Corpus

_MOST_WAITING = 2048
_LISTED_AT_ONCE = 256


class Link(ABC):
    """Written nodes wait until the next query. Deleted ones are hidden, and forgotten when pruned."""

    def __init__(self, adapter: StoreAdapter, topic_index: TopicIndex) -> None:
        self.adapter, self.topic_index = adapter, topic_index
        self.watch = watch(adapter.store, adapter.needs_write_lock)
        self._waiting: deque[BaseNode] = deque()
        self._updating = threading.RLock()
        self._pruned_at = self.watch.deletes
        self._verified = False
        self.watch.subscribe(self)

    @abstractmethod
    def scope(self, query: VectorStoreQuery) -> Scope:
        """To be made and used while holding `watch.lock`."""

    @abstractmethod
    def verify(self) -> None:
        """Raise, the first time, if the topic index has nothing in common with the store."""

    @abstractmethod
    def view(self) -> object:
        """Take in what has changed."""

    @abstractmethod
    def _forget_view(self) -> None: ...

    @property
    def saw_deletes(self) -> bool:
        return self.watch.deletes != self._pruned_at

    def on_added(self, nodes: Sequence[BaseNode]) -> None:
        if not self._verified:
            return
        before = len(self._waiting)
        self._waiting.extend(nodes)
        # A long ingest with no query must neither pile its nodes up nor wait for us.
        if before // _MOST_WAITING < len(self._waiting) // _MOST_WAITING:
            threading.Thread(target=self.catch_up).start()

    def level(self, prune: bool = False, verify: bool = False) -> None:
        """List the store and learn what is new. With `prune`, also forget what it no longer has."""
        deletes, before = self.watch.deletes, self.topic_index.corpus
        unchanged = np.zeros(len(before.alive), np.bool_)
        self.topic_index.add(self._changed_nodes(before, unchanged, verify))
        if prune:
            gone = np.flatnonzero(before.alive & ~unchanged)
            node_ids = before.node_ids[gone]
            # A node that has had a new text since is not gone.
            same = (
                self.topic_index.corpus.current_rows(node_ids, before.passages.fingerprints.values[gone]) >= 0
            )
            self.topic_index.remove(node_ids[same])
            self._pruned_at = deletes
        self._verified = True
        self._forget_view()

    def _changed_nodes(self, corpus: Corpus, unchanged: Mask, verify: bool) -> Iterator[BaseNode]:
        listing, any_changed = self._doubtful_nodes(corpus, unchanged), False
        while True:
            with self.watch.lock:
                nodes = list(islice(listing, _LISTED_AT_ONCE))
            if not nodes:
                break
            rows = corpus.rows_of_nodes(nodes)
            unchanged[rows[rows >= 0]] = True
            for place in np.flatnonzero(rows < 0):
                any_changed = True
                yield nodes[place]
        if verify and any_changed and corpus.size and not unchanged.any():
            raise ValueError(
                f"This topic index belongs to another index: none of its {corpus.size:,} nodes is in "
                "this one with the same id and text. Fit it on this index's own nodes, not on the documents "
                "that they were cut from: TopicIndex.from_index(index)."
            )

    def _doubtful_nodes(self, corpus: Corpus, unchanged: Mask) -> Iterator[BaseNode]:
        """The store's nodes, less any that can be marked `unchanged` without reading them."""
        return self.adapter.iter_nodes()

    def _learn_waiting(self) -> list[str]:
        nodes = list(self._waiting)
        if nodes:
            self.topic_index.add(nodes)
        return [self._waiting.popleft().node_id for _ in nodes]

    def catch_up(self) -> None:
        with suppress(ReferenceError), self.watch.lock:  # The index may have been dropped meanwhile.
            self.view()
