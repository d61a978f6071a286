"""Reordering nodes that some retriever has already found."""

import numpy as np
from llama_index.core.schema import BaseNode, NodeWithScore

from llama_index_lda.options import RankOptions
from llama_index_lda.search.fusion import falling, fuse, in_spreads
from llama_index_lda.search.results import Results
from llama_index_lda.stores.native import from_squared_l2
from llama_index_lda.topic_index.arrays import Floats, Ragged, Rows
from llama_index_lda.topic_index.corpus import Corpus, Passages
from llama_index_lda.topic_index.question import Question
from llama_index_lda.topic_index.thetas import Thetas
from llama_index_lda.topic_index.vocabulary import Overlay, Vocabulary

# A retriever's own top hits lie closer together than a pool that words have also chosen.
_CLOSENESS_WEIGHT = 0.6
_NOTE = "Not pruned: the store searched everything, and its best hits were reranked."


def rerank(
    corpus: Corpus, text: str, found: list[NodeWithScore], count: int, options: RankOptions
) -> Results:
    """Nodes that the corpus lacks, or has with another text, are read for this call alone."""
    if not found:
        return Results(corpus, _NOTE, 0, corpus.size, corpus.size, pruned=False)
    nodes, similarities = [hit.node for hit in found], _similarities(found)
    vocabulary, guests, words, topics, rows = _passages(corpus, nodes)
    order, topic_scores, reordered = np.arange(len(nodes)), np.zeros(len(nodes)), False
    if options.method == "cosine":
        if (theta := corpus.theta(text)) is not None:
            topic_scores = Thetas(topics.take(rows), corpus.model).cosines(theta)
            order = order[topic_scores >= options.threshold]
    elif len((question := Question(text, corpus, options.topic_weight, vocabulary, guests)).words):
        merit, topic_scores = fuse(question, words, topics, rows, _closeness(similarities), options)
        order, reordered = np.argsort(-merit, kind="stable"), True
    places = order[:count].tolist()
    scores = falling(similarities[places]) if reordered else similarities[places].tolist()
    kept = [nodes[place] for place in places]
    counts = len(nodes), corpus.size, corpus.size
    return Results(corpus, _NOTE, *counts, False, kept, scores, places, similarities, topic_scores)


def _similarities(found: list[NodeWithScore]) -> Floats:
    """Higher is better, and NaN where there is no score."""
    scores = np.array([hit.score for hit in found], np.float64)
    # Retrievers list their best hit first, so scores that only rise are distances, as FAISS gives for L2.
    if 0 <= scores[0] < scores[-1] and (scores[:-1] <= scores[1:]).all():
        return np.asarray(from_squared_l2(scores))
    return scores


def _closeness(similarities: Floats) -> Floats:
    scored = np.isfinite(similarities)
    if not scored.any():  # The order that they came in may mean something, so it counts a little.
        return -0.3 * np.log1p(np.arange(len(similarities)))
    return _CLOSENESS_WEIGHT * in_spreads(np.where(scored, similarities, similarities[scored].min()))


def _passages(
    corpus: Corpus, nodes: list[BaseNode]
) -> tuple[Vocabulary, Ragged | None, Ragged, Ragged, Rows]:
    """A vocabulary, the guests' words, and words and topics in which the nodes have the given rows."""
    rows = corpus.rows_of_nodes(nodes)
    known = rows >= 0
    if known.all():
        return corpus.vocabulary, None, corpus.passages.words, corpus.topics, rows
    vocabulary = Overlay(corpus.vocabulary, corpus.num_words)
    guests = Passages.read((nodes[place] for place in np.flatnonzero(~known)), vocabulary).words
    words = corpus.passages.words.take(rows[known]).extended(guests)
    topics = corpus.topics.take(rows[known]).extended(corpus.model.infer(guests))
    return vocabulary, guests, words, topics, np.argsort(np.argsort(~known, kind="stable"))
