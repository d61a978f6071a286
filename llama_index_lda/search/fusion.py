"""One order from the store's similarities and the evidence of words and topics."""

import math

import numpy as np

from llama_index_lda.options import RankOptions
from llama_index_lda.topic_index import kernels
from llama_index_lda.topic_index.arrays import Floats, Ragged, Rows
from llama_index_lda.topic_index.question import Question

EVIDENCE_WEIGHT = 0.46
FEEDBACK_WEIGHT = 4.4  # Times `topic_weight`.
FLOOR_SHARE = 0.6


def in_spreads(similarities: Floats) -> Floats:
    """Similarities in units of their own spread, which frees the fusion from any embedder's scale."""
    spread = similarities.std()
    only_rounding = spread <= 1e-6 * abs(similarities[0])
    return np.zeros(len(similarities)) if only_rounding else similarities / spread


def fuse(
    question: Question, words: Ragged, topics: Ragged, rows: Rows, closeness: Floats, options: RankOptions
) -> tuple[Floats, Floats]:
    """The rows' merit, which orders them, and their evidence."""
    evidence = question.evidence(words, topics, rows)
    if not len(question.words):
        return closeness, evidence
    # Below the floor, fewer shared words cost nothing more, so a paraphrase can still win on similarity.
    floor = np.sort(evidence)[-1 - int(FLOOR_SHARE * len(rows))]
    weight = EVIDENCE_WEIGHT * options.lexical_weight / math.sqrt(question.length)
    merit = closeness + weight * np.maximum(evidence, floor)
    if options.topic_weight:
        trust = np.exp(1.5 * (merit - merit.max()))
        agreement, centre = np.empty(len(rows)), np.zeros(question.corpus.model.all_topics)
        kernels.topical_agreement(rows, trust / trust.sum(), *topics.arrays, centre, agreement)
        merit += FEEDBACK_WEIGHT * options.topic_weight * agreement
    return merit, evidence
