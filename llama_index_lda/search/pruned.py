"""The search of a store that can score chosen nodes: question → candidates → similarities → order."""

from contextlib import suppress

import numpy as np
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import VectorStoreQuery

from llama_index_lda.options import RankOptions
from llama_index_lda.search.fusion import falling, fuse, in_spreads
from llama_index_lda.search.link import Link
from llama_index_lda.search.results import Results
from llama_index_lda.search.scope import NOTHING, OutdatedError, Pool, Scope
from llama_index_lda.topic_index.arrays import Floats, Rows
from llama_index_lda.topic_index.question import Question

_NEIGHBOURS = 30
_WIDENING = 4
_ATTEMPTS = 20


def search(link: Link, query: VectorStoreQuery, options: RankOptions) -> Results:
    method = _by_cosine if options.method == "cosine" else _by_likelihood
    for _ in range(_ATTEMPTS):
        with suppress(OutdatedError), link.watch.lock:
            scope = link.scope(query)
            pool, order, topic_scores = method(scope, query, options)
            return _fetched(link, scope, pool, order, topic_scores, query.similarity_top_k)
    raise RuntimeError(
        f"The nodes found had changed again on each of {_ATTEMPTS} tries. Call refresh(), then retry."
    )


def _by_likelihood(scope: Scope, query: VectorStoreQuery, options: RankOptions) -> tuple[Pool, Rows, Floats]:
    depth = max(_NEIGHBOURS, query.similarity_top_k)
    neighbours = scope.nearest(depth, by_topics=options.topic_weight > 0)
    corpus = scope.corpus
    question = Question(query.query_str or "", corpus, options.topic_weight)
    likeliest, runners_up = _likeliest(scope, question, max(options.num_candidates, query.similarity_top_k))
    pool = scope.nearer(neighbours, runners_up, depth).joined(likeliest)
    if not len(pool.rows):
        return pool, pool.rows, pool.similarities
    if len((missed := scope.second_look(pool, depth, understood=question.known_share > 0.5)).rows):
        pool = missed.joined(likeliest)
    closeness = in_spreads(pool.similarities)
    merit, evidence = fuse(question, corpus.passages.words, corpus.topics, pool.rows, closeness, options)
    return pool, np.argsort(-merit, kind="stable"), evidence


def _likeliest(scope: Scope, question: Question, count: int) -> tuple[Pool, Rows]:
    """And the runners-up. Reaches further if a database drops most candidates, as deleted or filtered."""
    pool, asked = NOTHING, NOTHING.rows
    for widening in [_WIDENING] if scope.drops_candidates else [1, _WIDENING]:
        proposed = question.likeliest(scope.allowed, count * widening)
        rows = proposed[: count * widening]
        fresh = rows[~np.isin(rows, asked)] if len(asked) else rows
        scored = scope.score(fresh, len(fresh))
        pool, asked = pool.joined(scored) if len(asked) else scored, rows
        if len(rows) < count * widening or 2 * len(pool.rows) >= count:
            break
    if len(pool.rows) > count:
        pool = pool.take(np.isin(pool.rows, rows[np.isin(rows, pool.rows)][:count]))
    return pool, proposed[len(rows) :]


def _by_cosine(scope: Scope, query: VectorStoreQuery, options: RankOptions) -> tuple[Pool, Rows, Floats]:
    count, corpus = query.similarity_top_k, scope.corpus
    theta = corpus.theta(query.query_str or "")
    if theta is None:  # The filter never hides what it cannot judge.
        pool = scope.nearest(count, by_topics=False)
        return pool, np.arange(len(pool.rows)), np.zeros(len(pool.rows))
    scope.catch_up(count)
    if scope.corpus.model is not corpus.model:
        raise OutdatedError
    cosines = scope.corpus.thetas.cosines(theta)
    pool = scope.score(np.flatnonzero(scope.allowed & (cosines >= options.threshold)), count)
    return pool, np.lexsort((pool.rows, -pool.similarities)), cosines[pool.rows]


def _fetched(link: Link, scope: Scope, pool: Pool, order: Rows, topic_scores: Floats, count: int) -> Results:
    places: list[int] = []
    nodes: list[BaseNode] = []
    suspects = pool.nearest(count).rows
    while len(order) and len(nodes) < count:  # More than once only if a node was deleted meanwhile.
        batch, order = order[: count - len(nodes)], order[count - len(nodes) :]
        found = scope.fetch(pool.rows[batch], suspects)
        for place, row in zip(batch.tolist(), pool.rows[batch].tolist(), strict=True):
            if row in found:
                places.append(place)
                nodes.append(found[row])
    similarities = link.adapter.to_scores(pool.similarities)
    scores = falling(similarities[places])
    counts = len(pool.rows), min(scope.searched, scope.total), scope.total
    return Results(scope.corpus, scope.note, *counts, True, nodes, scores, places, similarities, topic_scores)
