"""One order from the store's similarities and the evidence of words and topics."""

import math

import numpy as np

from llama_index_lda.options import RankOptions
from llama_index_lda.topic_index import kernels
from llama_index_lda.topic_index.arrays import Floats, Ragged, Rows
from llama_index_lda.topic_index.question import Question

EVIDENCE_WEIGHT, WORDS_ADDED, MOST_UNKNOWN = 3.6, 10, 3
COVERAGE_POWER, FLOOR_SHARE = 0.3, 0.5
LOOK_UP_WEIGHT = 1.5
FEEDBACK_WEIGHT = 2.4  # For each leader, times `topic_weight`.


def in_spreads(similarities: Floats) -> Floats:
    """Similarities in units of their own spread, which frees the fusion from any embedder's scale."""
    spread = similarities.std()
    only_rounding = spread <= 1e-6 * abs(similarities[0])
    caution = 1 + 3 / len(similarities)  # Among a handful of nodes, any difference is a whole spread.
    return np.zeros(len(similarities)) if only_rounding else similarities / (spread * caution)


def fuse(
    question: Question, words: Ragged, topics: Ragged, rows: Rows, closeness: Floats, options: RankOptions
) -> tuple[Floats, Floats]:
    """The rows' merit, which orders them, and their evidence."""
    evidence, coverage = question.evidence(words, topics, rows)
    if not len(question.words):
        return closeness, evidence
    merit = closeness + options.lexical_weight * _lexical_merit(question, evidence, coverage)
    if options.topic_weight:
        # Among equal similarities, there is no second leader.
        for leader in int(merit.argmax()), int(np.lexsort((-merit, -closeness))[0]):
            agreement, spread_out = np.empty(len(rows)), np.zeros(question.corpus.model.all_topics)
            kernels.topical_cosines(rows, leader, *topics.arrays, spread_out, agreement)
            merit += FEEDBACK_WEIGHT * options.topic_weight * agreement
    return merit, evidence


def falling(similarities: Floats) -> list[float]:
    """Scores for results in rank order: each one's similarity, or the best below it if that is higher.

    So a cut-off never drops a result that is similar enough, and drops them all if none is.
    """
    return np.fmax.accumulate(similarities[::-1])[::-1].tolist()


def _lexical_merit(question: Question, evidence: Floats, coverage: Floats) -> Floats:
    # Below the floor, fewer shared words cost nothing more, so a paraphrase can still win on similarity.
    floor = np.sort(evidence)[-1 - int(FLOOR_SHARE * len(evidence))]
    # In a short question, or one with unknown words, a match is more often an accident.
    known = len(question.words)
    length = min(question.length, known + MOST_UNKNOWN)
    weight = EVIDENCE_WEIGHT * math.sqrt(known / length) / (length + WORDS_ADDED)
    merit = weight * np.maximum(evidence - floor, 0) * coverage**COVERAGE_POWER
    if question.is_one_term:  # Such as an error code, to which the embedder may be blind.
        holders = coverage > 0.9999
        merit += holders * LOOK_UP_WEIGHT * question.idf.mean() / math.sqrt(max(int(holders.sum()), 1))
    return np.asarray(merit)
