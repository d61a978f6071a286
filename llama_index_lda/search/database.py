"""Searching a store that keeps the text, and that other processes may write."""

from dataclasses import dataclass, replace

import numpy as np
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import VectorStoreQuery

from llama_index_lda.search.link import Link
from llama_index_lda.search.scope import NOTHING, OutdatedError, Pool, Scope
from llama_index_lda.stores.base import Matches
from llama_index_lda.topic_index.arrays import Mask, Rows
from llama_index_lda.topic_index.corpus import Corpus

# Under a filter most candidates by words fail it, so the store's own search goes deeper.
_FILTERED_DEPTH = 200
_VERIFIED_SAMPLE = 16


@dataclass(frozen=True)
class View:
    corpus: Corpus
    present: Mask  # A row counts as present until the store fails to find it.


class DatabaseLink(Link):
    _view: View | None = None

    def scope(self, query: VectorStoreQuery) -> Scope:
        return DatabaseScope(self, query)

    def verify(self) -> None:
        corpus = self.topic_index.corpus
        if corpus.size and not self._verified:
            rows = np.flatnonzero(corpus.alive)[:: corpus.size // _VERIFIED_SAMPLE + 1]
            with self.watch.lock:
                nodes = self.adapter.fetch(VectorStoreQuery(node_ids=corpus.node_ids[rows].tolist()))
            if not (corpus.rows_of_nodes(nodes) >= 0).any():
                self.level(verify=True)
        self._verified = True

    def level(self, prune: bool = False, verify: bool = False) -> None:
        self.view()  # Or a waiting node that is already deleted would be learnt after the pruning.
        super().level(prune, verify)

    def view(self) -> View:
        with self._updating:
            written, old = self._learn_waiting(), self._view
            corpus = self.topic_index.corpus
            if old is not None and old.corpus is corpus and not written:
                return old
            present = corpus.alive.copy()
            if old is not None and old.corpus.model is corpus.model:
                present[: len(old.present)] &= old.present
                present |= corpus.mask_of(written)
            self._view = View(corpus, present)
            return self._view

    def _forget_view(self) -> None:
        with self._updating:
            self._view = None


class DatabaseScope(Scope):
    note = "The store scored the candidates. Its own nearest nodes joined them, since others may write to it."

    def __init__(self, link: DatabaseLink, query: VectorStoreQuery) -> None:
        self._link, self._query = link, query
        self.drops_candidates = query.filters is not None or query.doc_ids is not None
        self.searched = 0
        self._look()

    def nearest(self, count: int, by_topics: bool) -> Pool:
        depth = max(count, _FILTERED_DEPTH) if self.drops_candidates else count
        matches = self._link.adapter.search(replace(self._query, similarity_top_k=depth))
        unknown = np.flatnonzero(self.corpus.rows_of(matches.ids) < 0)
        if len(unknown):
            self._link.topic_index.add(self._read([matches.ids[place] for place in unknown]))
            self._look()
        self._found = self._pool(matches)
        self._present[self._found.rows] = True
        self.searched += len(matches.ids)
        if len(matches.ids) < depth:  # That is all there is.
            self.allowed = np.zeros_like(self.allowed)
            self.allowed[self._found.rows] = True
        return self._found.nearest(count)

    def catch_up(self, count: int) -> None:
        self.fetch(self.nearest(count, by_topics=False).rows, NOTHING.rows)

    def score(self, rows: Rows, count: int) -> Pool:
        pool = self._found.take(np.isin(self._found.rows, rows))
        asked = rows[~np.isin(rows, pool.rows)]
        if len(asked):
            query = replace(
                self._query, node_ids=self.corpus.node_ids[asked].tolist(), similarity_top_k=count
            )
            scored = self._pool(self._link.adapter.search(query))
            self.searched += len(asked)
            if count >= len(asked) > len(scored.rows) and not self.drops_candidates:
                self._present[np.setdiff1d(asked, scored.rows)] = False
            pool = pool.joined(scored)
        return pool

    def fetch(self, rows: Rows, suspects: Rows) -> dict[int, BaseNode]:
        nodes = self._read(self.corpus.node_ids[np.union1d(rows, suspects)].tolist())
        current = self.corpus.rows_of_nodes(nodes)
        if (current < 0).any():
            self._link.topic_index.add(nodes)
            raise OutdatedError
        return dict(zip(current.tolist(), nodes, strict=True))

    def _look(self) -> None:
        view = self._link.view()
        self.corpus, self.allowed, self._present = view.corpus, view.present, view.present
        self.total = int(np.count_nonzero(view.present))
        if self._query.node_ids is not None:
            self.allowed = view.present & self.corpus.mask_of(self._query.node_ids)

    def _read(self, node_ids: list[str]) -> list[BaseNode]:
        return self._link.adapter.fetch(replace(self._query, node_ids=node_ids)) if node_ids else []

    def _pool(self, matches: Matches) -> Pool:
        rows = self.corpus.rows_of(matches.ids)
        return Pool(rows, matches.similarities).take(rows >= 0)
