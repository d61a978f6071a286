"""What a search found, and the two forms in which users get it."""

import math
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from llama_index.core.schema import BaseNode, NodeWithScore

from llama_index_lda.explanation import Explanation, Hit, Topic
from llama_index_lda.topic_index.arrays import Floats
from llama_index_lda.topic_index.corpus import Corpus, text_of

_TOPICS_SHOWN, _WORDS_SHOWN = 5, 8


@dataclass(frozen=True)
class Results:
    """`nodes` are best first. `places` says where each is in `similarities` and `topic_scores`."""

    corpus: Corpus
    note: str
    candidates: int = 0
    searched: int = 0
    total: int = 0
    pruned: bool = True
    nodes: list[BaseNode] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    similarities: Floats = field(default_factory=lambda: np.empty(0))
    topic_scores: Floats = field(default_factory=lambda: np.empty(0))

    def scored_nodes(self) -> list[NodeWithScore]:
        return [
            NodeWithScore(node=node, score=None if math.isnan(score) else score)
            for node, score in zip(self.nodes, self.scores, strict=True)
        ]

    def explained(self, question: str, method: str, restricted: bool) -> Explanation:
        hits = [
            Hit(
                node,
                score,
                float(self.similarities[place]),
                float(self.topic_scores[place]),
                1 + int(np.count_nonzero(self.similarities > self.similarities[place])),
            )
            for node, score, place in zip(self.nodes, self.scores, self.places, strict=True)
        ]
        counts = self.candidates, self.searched, self.total
        return Explanation(
            question, method, self._topics(question, restricted), *counts, self.pruned, self.note, hits
        )

    def _topics(self, question: str, restricted: bool) -> list[Topic]:
        corpus, vocabulary = self.corpus, self.corpus.vocabulary
        theta = corpus.theta(question)
        if theta is None:
            return []
        # A topic's words come from every tenant's nodes, so under a filter only those in sight are shown.
        texts = [question, *map(text_of, self.nodes)] if restricted else []
        in_sight = {
            vocabulary.number(word.stem): word.spelling
            for word in chain.from_iterable(map(vocabulary.analyzer.words, texts))
        }

        def words_of(topic: int) -> list[str]:
            words = corpus.words_of_topic(topic).tolist()
            if restricted:
                return [in_sight[word] for word in words if word in in_sight][:_WORDS_SHOWN]
            return [vocabulary.spellings[word] for word in words[:_WORDS_SHOWN]]

        largest = np.argsort(-theta, kind="stable")[:_TOPICS_SHOWN].tolist()
        return [Topic(k, float(theta[k]), words_of(k)) for k in largest if theta[k] >= theta.max() / 5]
