"""What a search did, in terms that a person can check."""

from dataclasses import dataclass

from llama_index.core.schema import BaseNode


@dataclass(frozen=True)
class Topic:
    """One of the question's topics, and its share of the question."""

    number: int
    share: float
    words: list[str]


@dataclass(frozen=True)
class Hit:
    """A result, with the two scores that ranked it.

    `topic_score` is the θ-cosine under `method="cosine"`, and otherwise the evidence of words and topics.
    `dense_rank` is its place, from 1, among the searched nodes by `similarity` alone.
    """

    node: BaseNode
    score: float
    similarity: float
    topic_score: float
    dense_rank: int


@dataclass(frozen=True)
class Explanation:
    """`searched` of `total` nodes were scored by the store; `note` says by which route."""

    question: str
    method: str
    topics: list[Topic]
    candidates: int
    searched: int
    total: int
    pruned: bool
    note: str
    hits: list[Hit]

    def _repr_html_(self) -> str:
        from llama_index_lda.display import explanation_html

        return explanation_html(self)
