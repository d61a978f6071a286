"""What each topic of a corpus is about, how much of the corpus it covers, and whether it hangs together."""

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
    topic_index: TopicIndex, num_words: int = 10, num_passages: int = 3
) -> list[TopicSummary]:
    """Every topic of the first chain that has words, the largest first."""
    counts = sparse.csc_array(topic_index.counts)
    if not counts.nnz:
        return []
    theta, phi, node_ids = topic_index.doc_topic, topic_index.topic_word, topic_index.node_ids
    vocabulary = topic_index.words
    column_of = {word: column for column, word in enumerate(vocabulary)}
    lengths = counts.sum(axis=1)
    shares = lengths @ theta / lengths.sum()
    overall = shares @ phi
    # A heading of three words is all about one topic, but does not show it.
    substance = np.minimum(lengths, max(np.median(lengths), 1))

    summaries = []
    for number, commonest in enumerate(topic_index.top_words(5 * num_words)):
        if not commonest:
            continue
        # A word's term of KL(topic ‖ corpus) is small if every topic has the word.
        columns = [column_of[word] for word in commonest]
        telling = phi[number, columns] * np.log(phi[number, columns] / overall[columns])
        order = np.lexsort((-telling, list(map(_is_symbol, commonest))))
        columns = [columns[place] for place in order[:num_words]]
        typical = np.argsort(-theta[:, number] * substance, kind="stable")[:num_passages]
        summaries.append(
            TopicSummary(
                number=number,
                share=float(shares[number]),
                words=[vocabulary[column] for column in columns],
                probabilities=phi[number, columns].tolist(),
                npmi=npmi(counts[:, columns]),
                typical_ids=[node_ids[row] for row in typical],
            )
        )
    return sorted(summaries, key=lambda summary: -summary.share)


def _is_symbol(word: str) -> bool:
    """Numbers and lone letters help a search, but tell a person nothing about a topic."""
    return word.isascii() and (len(word) == 1 or not any(map(str.isalpha, word)))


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
