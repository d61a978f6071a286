"""Searching the default store or FAISS, where topics can stand in for an exhaustive search."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import VectorStoreQuery

from llama_index_lda.search.link import Link
from llama_index_lda.search.scope import NOTHING, Pool, Scope
from llama_index_lda.stores.filters import FilterMasks
from llama_index_lda.stores.in_process import InProcessAdapter, Keys, read_docstore
from llama_index_lda.topic_index.arrays import Mask, Rows
from llama_index_lda.topic_index.corpus import Corpus, fingerprint
from llama_index_lda.topic_index.routing import Router

_FEWEST_ROUTED, _MOST_ROUTED = 200, 2000
# By chance alone, the best of n scores lies about √(2 ln n) standard deviations above their mean.
_LEAST_SHARE_OF_CHANCE = 0.8
_BYSTANDERS = 64


@dataclass(frozen=True)
class View:
    """The store's key for each row of one corpus, at one state of the store."""

    state: tuple[int, int, int]
    corpus: Corpus
    keys: Keys
    present: Mask
    router: Router | None
    unrouted: Rows  # Rows that are newer than the fit, or have no words.
    masks: FilterMasks


class InProcessLink(Link):
    adapter: InProcessAdapter
    _view: View | None = None
    _recently_written: tuple[str, ...] = ()

    def scope(self, query: VectorStoreQuery) -> Scope:
        return InProcessScope(self.adapter, self.view(), query)

    def verify(self) -> None:
        with self.watch.lock:
            if not self._verified:
                self.level(verify=True)

    def level(self, prune: bool = False, verify: bool = False) -> None:
        with self.watch.lock:
            state = self._state()
            self._recently_written = tuple(self._learn_waiting()) or self._recently_written
            super().level(prune, verify)
            self._view = self._mapped(state, None, [])

    def view(self) -> View:
        old, state = self._view, self._state()
        if old is None or old.corpus is not self.topic_index.corpus:
            self.level()
        elif old.state != state:
            # The index registers nodes only after the store has them, so look at the last batch again.
            written = tuple(self._learn_waiting())
            self._view = self._mapped(state, old, [*self._recently_written, *written])
            self._recently_written = written or self._recently_written
            if np.count_nonzero(self._view.present) < self.adapter.count():
                self.level()
        assert self._view is not None
        return self._view

    def _forget_view(self) -> None:
        self._view = None

    def _state(self) -> tuple[int, int, int]:
        return self.watch.deletes, self.watch.writes, len(self.adapter.index.index_struct.nodes_dict)

    def _doubtful_nodes(self, corpus: Corpus, unchanged: Mask) -> Iterator[BaseNode]:
        node_ids, by_hash = self.adapter.node_ids(), self.adapter.index.docstore.get_all_document_hashes()
        hashes = map(dict(zip(by_hash.values(), by_hash, strict=True)).get, node_ids, repeat("0"))
        rows = corpus.current_rows(node_ids, np.fromiter(map(fingerprint, hashes), np.int64, len(node_ids)))
        # The docstore may still have the old text of what was written last.
        recent = set(self._recently_written)
        for place in np.flatnonzero(rows < 0).tolist():
            if node_ids[place] in recent:
                rows[place] = corpus.rows_of([node_ids[place]])[0]
        unchanged[rows[rows >= 0]] = True
        return read_docstore(self.adapter.index, [node_ids[place] for place in np.flatnonzero(rows < 0)])

    def _mapped(self, state: tuple[int, int, int], old: View | None, written: list[str]) -> View:
        corpus = self.topic_index.corpus
        if old is not None and old.corpus.model is not corpus.model:
            old = None
        if old is None or old.state[0] != state[0]:
            keys, present = self.adapter.locate(corpus.node_ids.tolist())
        else:
            keys, present = np.resize(old.keys, len(corpus.alive)), np.zeros_like(corpus.alive)
            present[: len(old.present)] = old.present
            rows = np.flatnonzero(corpus.alive & (~present | corpus.mask_of(written)))
            keys[rows], present[rows] = self.adapter.locate(corpus.node_ids[rows].tolist())
        present &= corpus.alive
        router = old.router if old else None
        if old is None and self.adapter.scans_everything and corpus.fitted > _FEWEST_ROUTED:
            router = Router.fit(corpus, present, lambda rows: self.adapter.vectors(keys[rows]))
        unrouted = present.copy()
        if router:
            unrouted[: len(router.listed)] &= ~router.listed
        masks = FilterMasks(corpus.node_ids, present, self.adapter.metadata)
        return View(state, corpus, keys, present, router, np.flatnonzero(unrouted), masks)


class InProcessScope(Scope):
    note = "The store scored only the candidates."

    def __init__(self, adapter: InProcessAdapter, view: View, query: VectorStoreQuery) -> None:
        self._adapter, self._view, self._query = adapter, view, query
        self._embedding = adapter.checked(query.query_embedding)
        self._routed = False
        self._scored = np.zeros_like(view.present)
        self.corpus, self.allowed = view.corpus, self._passing()
        self.total = int(np.count_nonzero(view.present))
        if query.node_ids is not None:
            self.allowed = self.allowed & self.corpus.mask_of(query.node_ids)

    @property
    def searched(self) -> int:  # type: ignore[override]
        return int(np.count_nonzero(self._scored))

    def nearest(self, count: int, by_topics: bool) -> Pool:
        router, unrouted = self._view.router, self._view.unrouted
        available = int(np.count_nonzero(self.allowed))
        budget = max(min(6 * math.isqrt(available), _MOST_ROUTED), _FEWEST_ROUTED, 4 * count)
        if router and by_topics and available > budget:
            rows = router.route(self._embedding, self.allowed, budget)
            if len(rows) >= min(budget // 2, 2 * count):
                self._routed = True
                return self.score(np.concatenate((rows, unrouted[self.allowed[unrouted]])), count).nearest(
                    count
                )
        return self._search_everything(count)

    def nearer(self, neighbours: Pool, suggested: Rows, count: int) -> Pool:
        if not self._routed:
            return neighbours
        return neighbours.joined(self.score(suggested[~self._scored[suggested]], count)).nearest(count)

    def second_look(self, pool: Pool, count: int, understood: bool) -> Pool:
        if not self._routed or (understood and self._stands_out(pool.similarities.max())):
            return NOTHING
        nearest = self._search_everything(count)
        self.note = "The candidates were doubtful, so the store's own search joined them."
        return nearest

    def score(self, rows: Rows, count: int) -> Pool:
        self._scored[rows] = True
        return Pool(rows, self._adapter.similarities(self._view.keys[rows], self._embedding))

    def fetch(self, rows: Rows, suspects: Rows) -> dict[int, BaseNode]:
        row_of = dict(zip(self.corpus.node_ids[rows].tolist(), rows.tolist(), strict=True))
        nodes = self._adapter.fetch(replace(self._query, node_ids=list(row_of)))
        return {row_of[node.id_]: node for node in nodes}

    def _stands_out(self, best: float) -> bool:
        """Whether the nodes left out are unlikely to hold a nearer one, going by a sample of them."""
        rows = _spread_over(len(self.allowed))
        rows = rows[self.allowed[rows] & ~self._scored[rows]]
        if len(rows) < _BYSTANDERS // 4:  # A narrow filter.
            left_out = np.flatnonzero(self.allowed & ~self._scored)
            rows = left_out[_spread_over(len(left_out))]
        sample = self.score(rows, len(rows)).similarities
        if not len(sample):
            return True
        by_chance = sample.std() * math.sqrt(2 * math.log(self.total))
        return bool(best - sample.mean() >= _LEAST_SHARE_OF_CHANCE * by_chance)

    def _search_everything(self, count: int) -> Pool:
        self.note = "The store's own search joined the candidates."
        if self.allowed is self._view.present and self.total > _FEWEST_ROUTED:
            matches = self._adapter.search(replace(self._query, similarity_top_k=count))
            rows = self.corpus.rows_of(matches.ids)
            if self._adapter.scans_everything:
                self._scored |= self.allowed
            # An approximate index may come up short, and a write may be half done.
            if len(rows) == count and (rows >= 0).all() and self.allowed[rows].all():
                return self.score(rows, count)
        return self.score(np.flatnonzero(self.allowed), count).nearest(count)

    def _passing(self) -> Mask:
        query, view = self._query, self._view
        if query.filters is None and query.doc_ids is None:
            return view.present
        return view.masks.passing(query)


def _spread_over(size: int) -> Rows:
    """Steps of the golden ratio, which fall in with no period of the corpus."""
    return (np.arange(min(size, _BYSTANDERS)) * 0.6180339887 % 1 * size).astype(np.int64)
