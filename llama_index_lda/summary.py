"""What each topic of a corpus is about, how much of the corpus it covers, and whether it hangs together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

if TYPE_CHECKING:
    from llama_index_lda.topic_index import TopicIndex


@dataclass(frozen=True)
class TopicSummary:
    """`share` is of the corpus's words. `probabilities` are those of `words` in the topic.

    `npmi` runs from -1, where the words never meet in a passage, through 0, where they meet by chance, to 1.
    `typical_ids` name the passages that show the topic best, the best first.
    """

    number: int
    share: float
    words: list[str]
    probabilities: list[float]
    npmi: float
    typical_ids: list[str]


def summarize_topics(
    topic_index: "TopicIndex", num_words: int = 10, num_passages: int = 3
) -> list[TopicSummary]:
    """Every topic of the first chain, the largest first."""
    theta, phi, node_ids = topic_index.doc_topic, topic_index.topic_word, topic_index.node_ids
    counts = sparse.csc_array(topic_index.counts)
    column_of = {word: column for column, word in enumerate(topic_index.words)}
    lengths = counts.sum(axis=1)
    shares = lengths @ theta / max(lengths.sum(), 1)
    # A heading of three words is all about one topic, but does not show it.
    substance = np.minimum(lengths, max(np.median(lengths), 1))

    summaries = []
    for number, words in enumerate(topic_index.top_words(num_words)):
        columns = [column_of[word] for word in words]
        typical = np.argsort(-theta[:, number] * substance, kind="stable")[:num_passages]
        summaries.append(
            TopicSummary(
                number=number,
                share=float(shares[number]),
                words=words,
                probabilities=phi[number, columns].tolist(),
                npmi=npmi(counts[:, columns]),
                typical_ids=[node_ids[row] for row in typical],
            )
        )
    return sorted(summaries, key=lambda summary: -summary.share)


def npmi(counts: sparse.csc_array) -> float:
    """Mean normalised pointwise mutual information over the pairs of columns of a passage-word matrix."""
    passages, words = counts.shape
    if words < 2:
        return 0.0
    present = (counts > 0).astype(np.float64)
    joint: NDArray[np.float64] = (present.T @ present).toarray() / passages
    first, second = np.triu_indices(words, k=1)
    together, by_chance = joint[first, second], joint[first, first] * joint[second, second]
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log(together / by_chance) / -np.log(together)
    return float(np.select([together == 0, together == 1], [-1.0, 1.0], scores).mean())
