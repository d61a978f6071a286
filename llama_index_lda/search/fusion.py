"""One order from the store's similarities and the evidence of words and topics."""

import math

import numpy as np

from llama_index_lda.options import RankOptions
from llama_index_lda.topic_index import kernels
from llama_index_lda.topic_index.arrays import Floats, Ragged, Rows
from llama_index_lda.topic_index.question import Question

EVIDENCE_WEIGHT = 1.1
FEEDBACK_WEIGHT = 4.8  # Times `topic_weight`.
FLOOR_SHARE = 0.55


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
    evidence = question.evidence(words, topics, rows)
    if not len(question.words):
        return closeness, evidence
    # Below the floor, fewer shared words cost nothing more, so a paraphrase can still win on similarity.
    floor = np.sort(evidence)[-1 - int(FLOOR_SHARE * len(rows))]
    # Unknown words are a sign that the question is not put in the corpus's terms.
    weight = EVIDENCE_WEIGHT * options.lexical_weight * math.sqrt(question.known_share) / question.length
    merit = closeness + weight * np.maximum(evidence, floor)
    if options.topic_weight:
        agreement, spread_out = np.empty(len(rows)), np.zeros(question.corpus.model.all_topics)
        kernels.topical_cosines(rows, int(merit.argmax()), *topics.arrays, spread_out, agreement)
        merit += FEEDBACK_WEIGHT * options.topic_weight * agreement
    return merit, evidence
